//! Guesses at raw bytes and flat lists. `bench/guess.py` measures how often they are right.

use image::ImageFormat;

use crate::support::*;

const HEIGHT: usize = 30;
const WIDTH: usize = 44;

/// A smooth picture with some grain, row by row, from 0 to 1.
fn scene(seed: u64, height: usize, width: usize, channels: usize) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let phase = rng.f32() * 6.0;
    let mut values = Vec::new();
    for y in 0..height {
        for x in 0..width {
            for channel in 0..channels {
                let wave = (x as f32 / 9.0 + phase + channel as f32).sin() * (y as f32 / 7.0 + phase).cos();
                values.push(0.5 + 0.4 * wave + 0.02 * rng.f32());
            }
        }
    }
    values
}

fn as_bytes(values: &[f32]) -> Vec<u8> {
    values.iter().map(|value| (value * 255.0) as u8).collect()
}

fn photo(seed: u64) -> Vec<u8> {
    as_bytes(&scene(seed, HEIGHT, WIDTH, 3))
}

fn photos(count: u64) -> Scratch {
    Scratch::with((0..count).map(|n| example([("x", strings([photo(n)])), ("n", ints([n as i64]))])))
}

/// What `tfr guess` says of the key `x`, in eight records.
fn guessed(feature: impl Fn(u64) -> Feature) -> Option<String> {
    let scratch = Scratch::with((0..8).map(|seed| example([("x", feature(seed))])));
    let printed = scratch.tfr("guess data").ok().out;
    printed.lines().find_map(|line| Some(line.strip_prefix("\"x\" = ")?.trim_matches('"').into()))
}

#[test]
fn a_raw_picture_is_shown_in_every_view() {
    let tree = photos(4).into_tree();
    assert_eq!(tree.ls("records/2"), "n.json n.npy record.json record.txt x.bin x.guess.npy x.guess.png");
    assert_eq!(tree.npy("records/2/x.guess.npy"), Npy::new("|u1", &[HEIGHT, WIDTH, 3], photo(2)));
    let file = tree.bytes("records/2/x.guess.png");
    let picture = image::load_from_memory_with_format(&file, ImageFormat::Png).unwrap();
    assert_eq!((picture.width(), picture.into_bytes()), (WIDTH as u32, photo(2)));

    let all: Vec<u8> = (0..4).flat_map(photo).collect();
    assert_eq!(tree.npy("arrays/x.guess.npy"), Npy::new("|u1", &[4, HEIGHT, WIDTH, 3], all));
    assert_eq!(tree.ls("files/x.guess"), "00000000.png 00000001.png 00000002.png 00000003.png");
    assert_eq!(tree.bytes("files/x.guess/00000002.png"), file);
}

#[test]
fn a_guess_changes_nothing_until_it_is_taken() {
    let scratch = photos(4);
    let tree = scratch.tree();
    assert_eq!(tree.bytes("records/1/x.bin"), photo(1));
    assert!(tree.find("records/1/x.npy").is_err() && tree.find("arrays/x.npy").is_err());

    let taken = scratch.tree_with(|options| options.guess = true);
    assert_eq!(taken.bytes("arrays/x.npy"), tree.bytes("arrays/x.guess.npy"));
    assert_eq!(taken.bytes("files/x/00000001.png"), tree.bytes("records/1/x.guess.png"));
    assert!(taken.files("").keys().all(|path| !path.contains(".guess")));

    let hinted = scratch.hinted(&["x=int16[-1]"]);
    assert_eq!(hinted.ls("records/1"), "n.json n.npy record.json record.txt x.npy");
}

#[test]
fn a_hint_wins_over_a_guess_for_its_stack() {
    let steps = (0..3).map(|step| (format!("{step}/x"), strings([photo(step)])));
    let scratch = Scratch::with([example(steps)]);
    let shape = |step: u8, options: &str| {
        Npy::parse(&scratch.tfr(&format!("cat data -p records/0/{step}/x.npy {options}")).ok().bytes).shape
    };
    let hint = "--as 1/x=float32[-1]";
    assert_eq!(shape(1, &format!("--guess {hint}")), [HEIGHT * WIDTH * 3 / 4]);
    scratch.write("data/tfr.toml", scratch.tfr(&format!("guess data {hint}")).ok().out);
    assert_eq!(shape(1, "-q"), [HEIGHT * WIDTH * 3 / 4]);
    assert_eq!(shape(2, "-q"), [HEIGHT, WIDTH, 3]);
}

#[test]
fn a_stray_plain_value_does_not_make_messages_plain() {
    let message = |seed| [vec![0x08, 1], field(2, photo(seed))].concat();
    let scratch = Scratch::with([message(0), photo(1), message(2)]);
    let tree = scratch.tree_with(|options| options.guess = true);
    assert_eq!(tree.npy("records/2/2.npy"), Npy::new("|u1", &[HEIGHT, WIDTH, 3], photo(2)));
}

#[test]
fn every_command_takes_guesses() {
    let scratch = photos(4);
    for command in ["index", "check", "check --deep", "count", "dump", "guess"] {
        assert_eq!(scratch.tfr(&format!("{command} data --guess -q")).ok().err, "");
    }
    assert_says(&scratch.tfr("show data --guess").ok().out, &["from a guess"]);
    assert_says(&scratch.tfr("schema data --guess").ok().out, &["from a guess"]);
}

#[test]
fn show_gives_the_guess_first_with_its_evidence() {
    let shown = photos(2).tfr("show data").ok().out;
    let (before_the_keys, _) = shown.split_once("KEY ").unwrap();
    assert_says(
        before_the_keys,
        &["x.guess.png", "--as 'x=uint8[30,44,3]'", "alike every 132", "less likely"],
    );
}

#[test]
fn each_type_is_told_from_its_bytes() {
    type Convert = fn(f32) -> Vec<u8>;
    let types: [(&str, Convert); 9] = [
        ("uint8", |value| vec![(value * 255.0) as u8]),
        ("bool", |value| vec![u8::from(value > 0.6)]),
        ("uint16", |value| ((value * 65_535.0) as u16).to_le_bytes().into()),
        ("int16", |value| ((value * 3000.0 - 1500.0) as i16).to_le_bytes().into()),
        ("int32", |value| ((value * 90_000.0) as i32).to_le_bytes().into()),
        ("int64", |value| ((value * 500.0) as i64).to_le_bytes().into()),
        ("float16", |value| half::f16::from_f32(value - 0.5).to_le_bytes().into()),
        ("float32", |value| value.to_le_bytes().into()),
        ("float64", |value| f64::from(value).sqrt().to_le_bytes().into()),
    ];
    for (name, convert) in types {
        let raw = |seed| scene(seed, HEIGHT, WIDTH, 1).into_iter().flat_map(convert).collect::<Vec<_>>();
        assert_eq!(guessed(|seed| strings([raw(seed)])), Some(format!("{name}[30,44]")));
        assert_eq!(guessed(|seed| strings([zlib(&raw(seed))])), Some(format!("zlib:{name}[30,44]")));
    }
}

#[test]
fn whole_values_decide_and_not_their_starts() {
    let zeros_first = |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let values = (0..1000).map(|index| if index < 900 { 0.0 } else { rng.f64() });
        strings([values.flat_map(f64::to_le_bytes).collect::<Vec<_>>()])
    };
    assert_eq!(guessed(zeros_first).unwrap(), "float64[-1]");

    let small = |seed| strings([noise(seed, 1024).iter().map(|byte| byte % 5).collect::<Vec<_>>()]);
    assert_eq!(guessed(small).unwrap(), "uint8[-1]");

    let times = |seed: u64| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let milliseconds = (0..500).map(|step| 1_600_000_000_000 + 9000 * step + rng.i64(0..9000));
        strings([milliseconds.flat_map(i64::to_le_bytes).collect::<Vec<_>>()])
    };
    assert_eq!(guessed(times).unwrap(), "int64[-1]");
}

#[test]
fn flat_lists_get_a_shape_only_on_evidence() {
    let random = |seed, count| {
        let mut rng = fastrand::Rng::with_seed(seed);
        floats((0..count).map(move |_| rng.f32()))
    };
    assert_eq!(guessed(|seed| floats(scene(seed, HEIGHT, WIDTH, 1))).unwrap(), "float32[30,44]");
    assert_eq!(guessed(|seed| random(seed, 3 * (50 + 7 * seed))).unwrap(), "float32[-1,3]");
    assert_eq!(guessed(|seed| random(seed, 4096)), None);

    let note = |seed| floats((0..16_000).map(move |time| (time as f32 * 0.1728 + seed as f32).sin()));
    assert_eq!(guessed(note), None);
}

#[test]
fn an_even_band_has_the_shape_of_the_others() {
    let band = |seed| floats(scene(seed, HEIGHT, WIDTH, 1));
    let even = || floats([0.0; HEIGHT * WIDTH]);
    let records = (0..4).map(|n| example([("red", band(n)), ("blue", band(n + 9)), ("cloud", even())]));
    assert_eq!(Scratch::with(records).into_tree().npy("arrays/cloud.guess.npy").shape, [4, HEIGHT, WIDTH]);
}

#[test]
fn sizes_that_follow_siblings_give_each_record_its_own_shape() {
    let planes = [[20, 31], [37, 22], [25, 25], [41, 30]];
    let picture = |[rows, columns]: [usize; 2]| as_bytes(&scene(7, rows, columns, 3));
    let record = |plane: [usize; 2]| {
        let [rows, columns] = plane.map(|side| ints([side as i64]));
        example([("x", strings([picture(plane)])), ("size_b", rows), ("size_a", columns)])
    };
    let tree = Scratch::with(planes.map(record)).into_tree();
    assert_eq!(tree.npy("records/1/x.guess.npy"), Npy::new("|u1", &[37, 22, 3], picture(planes[1])));
    assert_eq!(tree.npy("arrays/x.guess.values.npy").data, planes.map(picture).concat());
    let shapes = planes.iter().flat_map(|&[rows, columns]| [rows as i64, columns as i64, 3]);
    assert_eq!(tree.npy("arrays/x.guess.shapes.npy"), Npy::ints(&[4, 3], shapes));
    assert_eq!(tree.bytes("files/x.guess/00000003.png"), tree.bytes("records/3/x.guess.png"));
}

#[test]
fn a_later_record_that_the_guess_does_not_fit_has_none() {
    let mut values: Vec<Vec<u8>> = (0..40).map(photo).collect();
    values[39].truncate(1001);
    let tree = Scratch::with(values.iter().map(|value| example([("x", strings([value]))]))).into_tree();
    assert_eq!(tree.npy("records/38/x.guess.npy").shape, [HEIGHT, WIDTH, 3]);
    assert_eq!(tree.ls("records/39"), "record.json record.txt x.bin");
    assert_eq!(tree.node("files/x.guess").entries().count(), 39);
}

#[test]
fn embeddings_one_below_the_other_are_no_picture() {
    let steps = (0..20).map(|step| strings([noise(step, 128)])).collect();
    let tree = Scratch::with([sequence([], [("rgb", steps)])]).into_tree();
    assert_eq!(tree.npy("records/0/rgb.guess.npy").shape, [20, 128]);
    assert!(tree.find("records/0/rgb.guess.png").is_err() && tree.find("files/rgb.guess").is_err());
}

#[test]
fn nobody_waits_for_a_guess_that_is_not_asked_for() {
    let has_guessed = |scratch: &Scratch, command: &str| {
        scratch.tfr(&format!("{command} -vv")).ok().err.contains("have a guess")
    };
    let scratch = photos(4);
    assert!(has_guessed(&scratch, "ls data -p arrays"));
    assert!(!has_guessed(&scratch, "cat data -p arrays/n.npy"));
    assert!(!has_guessed(&scratch, "cat data -p records/0/x.bin"));
    assert!(!has_guessed(&Scratch::with(numbered(0..4)), "ls data -R"));
}

#[test]
fn a_hint_may_give_a_shape_alone_or_name_the_key_that_holds_it() {
    let raw: Vec<u8> = (0..6u8).flat_map(|n| f32::from(n).to_le_bytes()).collect();
    let features = [
        ("flat", floats([1.0; 6])),
        ("counts", ints(0..6)),
        ("subreads/encoded", strings([&raw])),
        ("subreads/size", ints([3, 2, 1])),
    ];
    let scratch = Scratch::with([example(features)]);
    let tree = scratch.hinted(&["flat=[2,3]", "counts=[-1,2]", "subreads/encoded=float32[subreads/size]"]);
    assert_eq!(tree.npy("arrays/flat.npy"), Npy::floats(&[1, 2, 3], [1.0; 6]));
    assert_eq!(tree.npy("records/0/counts.npy"), Npy::ints(&[3, 2], 0..6));
    assert_eq!(tree.npy("records/0/subreads/encoded.npy"), Npy::new("<f4", &[3, 2, 1], raw));
}

#[test]
fn compressed_values_of_many_sizes_have_guessed_arrays() {
    let pictures: Vec<Vec<u8>> = (0..4).map(|n| as_bytes(&scene(n, HEIGHT + n as usize, WIDTH, 3))).collect();
    let tree = Scratch::with(pictures.iter().map(|it| example([("x", strings([zlib(it)]))]))).into_tree();
    let values = tree.npy("arrays/x.guess.values.npy");
    assert_eq!(values.descr, "|u1");
    assert_eq!(values.data, pictures.concat());
    assert_eq!(tree.npy("arrays/x.guess.offsets.npy").shape, [5]);
}
