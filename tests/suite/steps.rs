//! Episodes by step.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use tfr_mount::{ErrorKind, PictureForm, Samples, TypedValue};

use crate::samples::{Opening, bytes_of, names, spelt_row, spelt_rows};
use crate::support::*;

/// As RLDS stores it. Each value is made of its step's number in the whole dataset.
fn episode(steps: std::ops::Range<i64>) -> Vec<u8> {
    example([
        ("id", ints([steps.start])),
        ("steps/action", floats(steps.clone().flat_map(|step| [step as f32, 0.5]))),
        ("steps/count", ints(steps.clone().map(|step| step * 1000 - 1))),
        ("steps/word", strings(steps.map(|step| format!("w{step}")))),
        ("steps_taken", ints([1])),
    ])
}

fn spelt_step(step: i64) -> String {
    format!("[2]({step} 0.5) | {} | 'w{step}'", step * 1000 - 1)
}

fn steps_of(scratch: &Scratch) -> Samples {
    Opening::default().open(scratch).steps(None)
}

#[track_caller]
fn assert_refused(steps: &Samples, kind: ErrorKind, words: &[&str]) {
    let error = steps.len().unwrap_err();
    assert_eq!(error.kind(), kind);
    assert_says(&error.to_string(), words);
}

#[test]
fn the_rows_are_the_steps_of_all_episodes_in_plain_and_compressed_files() {
    // The last episode is longer than two pages of descriptions.
    let file = framed([episode(0..3), episode(3..3), example([("id", ints([9]))]), episode(3..4)]);
    for pack in [<[u8]>::to_vec, gzip, zlib] {
        let scratch = Scratch::new();
        scratch.write("data/d.tfrecord-00000-of-00002", pack(&file));
        scratch.write("data/d.tfrecord-00001-of-00002", pack(&framed([episode(4..2100)])));
        let steps = steps_of(&scratch);
        assert_eq!(names(&steps), ["steps/action", "steps/count", "steps/word"]);
        assert_eq!(spelt_row(&steps, 1028), spelt_step(1028));
        assert_eq!(spelt_rows(&steps), (0..2100).map(spelt_step).collect::<Vec<_>>());

        let places = [2, 3, 4, 2099].map(|row| steps.locate(row).unwrap());
        assert_eq!(places.map(|place| [place.episode, place.step]), [[0, 2], [3, 0], [4, 0], [4, 2095]]);
        let error = steps.read(2100).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::NotFound);
        assert_says(&error.to_string(), &["no step 2100", "2,100 steps"]);
    }
}

#[test]
fn the_columns_describe_one_step() {
    let scratch = Scratch::with([episode(0..3), episode(3..3), episode(3..5)]);
    let steps = steps_of(&scratch);
    let [action, count, word] = steps.columns().unwrap() else { panic!("there are three columns") };
    assert_eq!(action.shape().unwrap(), [Some(2)]);
    assert_eq!(count.shape().unwrap(), []);
    assert_eq!([action, count, word].map(|column| column.is_scalar()), [false, true, true]);
    // The empty episode has no step that could lack them.
    assert_eq!([action, count, word].map(|column| column.is_optional()), [false; 3]);
}

#[test]
fn leaving_out_keys_does_not_renumber_the_steps() {
    let scratch = Scratch::with([episode(0..2), example([("steps/count", ints([5]))])]);
    let steps = Opening::with_keys(&["steps/action"]).open(&scratch).steps(Some("steps/"));
    assert_eq!(spelt_rows(&steps), ["[2](0 0.5)", "[2](1 0.5)", "-"]);
    assert!(steps.columns().unwrap()[0].is_optional());

    let both = sequence([], [("a", vec![ints([1])]), ("b", vec![ints([2])])]);
    let scratch = Scratch::with([sequence([], [("b", vec![ints([3]), ints([4])])]), both]);
    assert_eq!(spelt_rows(&Opening::with_keys(&["a"]).open(&scratch).steps(None)), ["-", "-", "1"]);
}

#[test]
fn a_feature_list_has_one_form_in_all_episodes() {
    let none = Feature::default;
    let even = [("boxes", vec![floats([1.0])]), ("n", vec![ints([7])]), ("tags", vec![strings(["a"])])];
    let uneven = [
        ("boxes", vec![floats([]), floats([2.0, 3.0]), none()]),
        ("n", vec![ints([8]), ints([9]), ints([-1])]),
        ("tags", vec![strings(["b", "c"]), none(), strings(["d"])]),
    ];
    let partial = [("n", vec![ints([10])]), ("tags", vec![])];
    let context = || [("id", ints([1]))];
    let scratch = Scratch::with([
        sequence(context(), even),
        sequence(context(), []),
        sequence(context(), uneven),
        sequence(context(), partial),
    ]);
    let expected = [
        "[1](1) | 7 | <'a'>",
        "[0]() | 8 | <'b' 'c'>",
        "[2](2 3) | 9 | <>",
        "[0]() | -1 | <'d'>",
        "- | 10 | -",
    ];
    assert_eq!(spelt_rows(&steps_of(&scratch)), expected);
}

#[test]
fn steps_of_several_kinds_keep_their_places() {
    let list = vec![Feature::default(), ints([1]), strings([[0xff]]), floats([2.0, 3.0])];
    let scratch = Scratch::with([sequence([], [("x", list)])]);
    assert_eq!(spelt_rows(&steps_of(&scratch)), ["<>", "[1](1)", "<b[255]>", "[2](2 3)"]);
}

#[test]
fn a_stated_shape_has_the_steps_on_its_first_axis() {
    let raw: Vec<u8> = [5i64, 6, 7, 8].into_iter().flat_map(i64::to_le_bytes).collect();
    let scratch = Scratch::with([example([("steps/grid", ints(0..8)), ("steps/raw", strings([raw]))])]);
    let mut opening = Opening::default();
    opening.options.hints = vec!["steps/grid=int64[-1,2,2]".into(), "steps/raw=int64[-1,2]".into()];
    let expected = ["[2, 2](0 1 2 3) | [2](5 6)", "[2, 2](4 5 6 7) | [2](7 8)"];
    assert_eq!(spelt_rows(&opening.open(&scratch).steps(None)), expected);
}

#[test]
fn a_sequence_within_each_step_is_cut_by_its_row_lengths() {
    let nested = |lengths: [i64; 3]| {
        example([("steps/x/ragged_flat_values", ints(1..5)), ("steps/x/ragged_row_lengths_0", ints(lengths))])
    };
    let scratch = Scratch::with([nested([1, 0, 3]), nested([2, 2, 2]), nested([5, -1, 0])]);
    let steps = steps_of(&scratch);
    assert_eq!([0, 1, 2].map(|row| spelt_row(&steps, row)), ["[1](1) | 1", "[0]() | 0", "[3](2 3 4) | 3"]);
    for row in [3, 6] {
        let error = steps.read(row).err().unwrap().to_string();
        assert_says(&error, &[&format!("record {}", row / 3), "steps/x/ragged_row_lengths_0 states"]);
    }
}

#[test]
fn numbered_keys_are_steps_in_the_order_of_their_numbers() {
    for prefix in ["", "move/"] {
        let numbered = |length: i64| {
            let mut features = vec![("id".to_owned(), ints([0])), (format!("{prefix}1/rare"), ints([9]))];
            features.extend((0..length).map(|step| (format!("{prefix}{step}/at"), ints([step, length]))));
            example(features)
        };
        let scratch = Scratch::with([numbered(12), numbered(2)]);
        let steps = Opening::default().open(&scratch).steps(prefix.strip_suffix('/'));
        assert_eq!(names(&steps), [format!("{prefix}at"), format!("{prefix}rare")]);
        let optional: Vec<bool> =
            steps.columns().unwrap().iter().map(|column| column.is_optional()).collect();
        assert_eq!(optional, [false, true]);
        let expected = ["[2](10 12) | -", "[2](11 12) | -", "[2](0 2) | -", "[2](1 2) | 9"];
        assert_eq!(spelt_rows(&steps)[10..], expected);
    }
    let scratch = Scratch::with([example([("1/x", ints([1])), ("01/x", ints([2]))])]);
    assert_refused(&steps_of(&scratch), ErrorKind::Input, &["01/x and 1/x", "same step"]);
}

#[test]
fn pictures_are_decoded_stored_or_resized() {
    let files = [png(40, 30, 1), png(20, 10, 2)];
    let scratch = Scratch::with([example([("steps/camera", strings(&files))])]);
    let second_step = |pictures| {
        let mut opening = Opening::default();
        opening.samples.pictures = pictures;
        let steps = opening.open(&scratch).steps(None);
        bytes_of(&steps, &steps.read(1).unwrap())
    };
    assert_eq!(second_step(PictureForm::Decoded), pixels(20, 10, 2).into_raw());
    assert_eq!(second_step(PictureForm::Stored), files[1]);
    let resized = second_step(PictureForm::Resized { height: 3, width: 4 });
    assert_eq!(resized.into_iter().step_by(3).collect::<Vec<_>>(), [2; 12]);
}

#[test]
fn a_whole_column_of_numbers_has_every_step() {
    let scratch = Scratch::with([episode(0..3), episode(3..3), episode(3..900)]);
    let actions = steps_of(&scratch).only("steps/action").unwrap();
    let first = actions.read(0).unwrap();
    let Some(TypedValue::Array(like)) = actions.values(&first).unwrap().columns.remove(0) else {
        panic!("an action is an array")
    };
    let mut out = vec![0xaa; 900 * 8];
    assert!(actions.fill_column(&like, &mut out).unwrap());
    let expected = (0..900).flat_map(|step| [step as f32, 0.5]).flat_map(f32::to_le_bytes);
    assert_eq!(out, expected.collect::<Vec<_>>());
}

#[test]
fn keys_that_disagree_are_named_and_can_be_left_out() {
    let misfit = example([("steps/action", floats([0.0; 7])), ("steps/count", ints(0..3))]);
    let scratch = Scratch::with([episode(0..2), misfit]);
    let words = ["d.tfrecord: record 1", "steps/action has 7 values", "steps/count has 3 values", "keys="];
    assert_refused(&steps_of(&scratch), ErrorKind::Input, &words);
    assert_eq!(Opening::with_keys(&["steps/count"]).open(&scratch).steps(None).len().unwrap(), 5);

    // Four steps are not two steps of two values each.
    let scratch = Scratch::with([sequence([], [("a", vec![ints([1]); 4]), ("b", vec![ints([1]); 2])])]);
    assert_refused(&steps_of(&scratch), ErrorKind::Input, &["a", "has 4 steps", "has 2 steps"]);
    assert_eq!(Opening::with_keys(&["a"]).open(&scratch).steps(None).len().unwrap(), 4);
    assert_eq!(Opening::default().open(&scratch).steps(Some("b")).len().unwrap(), 2);
}

#[test]
fn one_value_for_each_episode_is_one_step_only_if_a_hint_says_so() {
    let scratch = Scratch::with([example([("steps/goal", ints([1])), ("steps/x", ints([2, 3]))])]);
    assert_refused(&steps_of(&scratch), ErrorKind::Input, &["steps/goal has one value for each episode"]);
    assert_eq!(spelt_rows(&Opening::with_keys(&["steps/x"]).open(&scratch).steps(None)), ["2", "3"]);
    let mut opening = Opening::default();
    opening.options.hints = vec!["steps/goal=list".into()];
    assert_eq!(spelt_rows(&opening.open(&scratch).steps(None)), ["1 | [2](2 3)"]);
}

#[test]
fn data_without_such_steps_is_refused() {
    let scratch = Scratch::with(numbered(0..2));
    assert_refused(&steps_of(&scratch), ErrorKind::NotFound, &["no feature lists", "\"n\", \"text\""]);

    let scratch = Scratch::with([example([("1/1", ints([1])), ("2/1", ints([2]))])]);
    assert_refused(&steps_of(&scratch), ErrorKind::NotFound, &["no feature lists"]);

    let scratch = Scratch::with([episode(0..2)]);
    let episodes = Opening::default().open(&scratch);
    assert_refused(&episodes.steps(Some("step")), ErrorKind::NotFound, &["under \"step\"", "\"steps\""]);
    assert_eq!(episodes.locate(0).unwrap_err().kind(), ErrorKind::Input);
    let steps = Opening::with_keys(&["id"]).open(&scratch).steps(None);
    assert_refused(&steps, ErrorKind::NotFound, &["leaves out every key", "steps/action"]);

    let scratch = Scratch::with([example([("steps/x", ints(vec![0; 2_000_001]))])]);
    assert_refused(&steps_of(&scratch), ErrorKind::Input, &["record 0", "limit of 2,000,000"]);
}

#[test]
fn a_damaged_episode_is_refused_or_skipped() {
    let mut file = framed([episode(0..2), episode(50..53), episode(2..4)]);
    file[framed([episode(0..2)]).len() + 20] ^= 1;
    let scratch = Scratch::new();
    scratch.write("data/d.tfrecord", file);
    assert_refused(&steps_of(&scratch), ErrorKind::Damaged, &["d.tfrecord: record 1", "skip_damaged"]);

    let mut opening = Opening::default();
    opening.options.skip_damaged = true;
    assert_eq!(spelt_rows(&opening.open(&scratch).steps(None)), [0, 1, 2, 3].map(spelt_step));
}

const FRAME_BYTES: usize = 20_000;
const FRAMES_IN_AN_EPISODE: u64 = 50;

fn frame(row: u64) -> Vec<u8> {
    noise(row, FRAME_BYTES)
}

fn two_films() -> Scratch {
    Scratch::with([0, FRAMES_IN_AN_EPISODE].map(|first| {
        let rows = first..first + FRAMES_IN_AN_EPISODE;
        example([
            ("steps/frame", strings(rows.clone().map(frame))),
            ("steps/n", ints(rows.map(|row| row as i64))),
        ])
    }))
}

/// As a failing disk does, which leaves the file's time as it was.
fn flip_a_bit_of_frame(scratch: &Scratch, row: u64) {
    let path = scratch.path("data/d.tfrecord");
    let start = &frame(row)[..16];
    let offset = fs::read(&path).unwrap().windows(16).position(|bytes| bytes == start).unwrap();
    let file = File::options().write(true).open(path).unwrap();
    let modified = file.metadata().unwrap().modified().unwrap();
    file.write_all_at(&[start[0] ^ 1], offset as u64).unwrap();
    file.set_modified(modified).unwrap();
}

#[test]
fn a_bit_that_flips_after_the_scan_or_after_verification_is_never_served() {
    let scratch = two_films();
    let steps = steps_of(&scratch);
    steps.read(0).unwrap();
    flip_a_bit_of_frame(&scratch, 7);
    flip_a_bit_of_frame(&scratch, 57);
    // The second episode had not been verified, so all of it is lost.
    for row in [7, 57, 58] {
        assert_says(&steps.read(row).err().unwrap().to_string(), &["d.tfrecord"]);
    }
    assert_eq!(bytes_of(&steps, &steps.read(8).unwrap()), frame(8));
}

/// What this thread has read from any file, so the scratch file counts as well as the source.
#[cfg(target_os = "linux")]
fn bytes_read_by(work: impl FnOnce()) -> usize {
    let so_far = || -> usize {
        let counters = fs::read_to_string("/proc/thread-self/io").unwrap();
        counters.lines().find_map(|line| line.strip_prefix("rchar: ")).unwrap().parse().unwrap()
    };
    let before = so_far();
    work();
    so_far() - before
}

#[test]
#[cfg(target_os = "linux")]
fn a_step_of_a_verified_episode_reads_about_its_own_bytes() {
    const OVERHEAD_BYTES: usize = 300;
    let scratch = two_films();
    let mut opening = Opening::default();
    // No episode fits, so the cache cannot be what spares the reads.
    opening.options.cache_size = 1 << 19;
    let steps = opening.open(&scratch).steps(None);
    let numbers = steps.only("steps/n").unwrap();
    let episode_bytes = FRAME_BYTES * FRAMES_IN_AN_EPISODE as usize;
    for row in [0, FRAMES_IN_AN_EPISODE] {
        let read = bytes_read_by(|| drop(steps.read(row).unwrap()));
        assert!((episode_bytes..episode_bytes + 2 * FRAME_BYTES).contains(&read), "{read}");
    }

    let mut rows: Vec<u64> = (0..2 * FRAMES_IN_AN_EPISODE).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut rows);
    for row in rows {
        let read = bytes_read_by(|| assert_eq!(bytes_of(&steps, &steps.read(row).unwrap()), frame(row)));
        assert!((FRAME_BYTES..FRAME_BYTES + OVERHEAD_BYTES).contains(&read), "{read}");
        let read = bytes_read_by(|| assert_eq!(spelt_row(&numbers, row), row.to_string()));
        assert!(read < OVERHEAD_BYTES, "{read}");
    }
}
