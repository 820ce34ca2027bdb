//! `tfr check`

use image::ImageFormat;

use crate::support::*;

const BOX: [f32; 4] = [0.1, 0.1, 0.5, 1.0];

/// Each kind of problem with the records that have it.
fn problems(scratch: &Scratch, options: &str) -> Vec<String> {
    let report = scratch.tfr(&format!("check data --json{options}")).exits(1).json();
    let records = |problem: &serde_json::Value| {
        problem["first"].as_array().unwrap().iter().map(|it| format!(" {}", it["record"])).collect::<String>()
    };
    report["problems"]
        .as_array()
        .unwrap()
        .iter()
        .map(|problem| format!("{}{}", problem["kind"].as_str().unwrap(), records(problem)))
        .collect()
}

#[test]
fn a_healthy_dataset_has_none_and_an_optional_key_is_none() {
    let scratch = Scratch::with([
        example([("a", ints([1])), ("b", strings([png(1, 1, 0)]))]),
        example([("a", Feature::default())]),
    ]);
    assert_eq!(scratch.tfr("check data --deep").ok().out, "No problems in 2 records of 1 file.\n");
    assert_eq!(scratch.tree().text("summary/problems.txt"), "");
    assert_says(&scratch.tfr(&format!("check {SAMPLE} --deep")).ok().out, &["84 records"]);
}

#[test]
fn each_fault_is_found_in_its_record() {
    let with = |key: &str, feature| {
        example(detection(&[(BOX, 1, "cat")]).into_iter().chain([(key.into(), feature)]))
    };
    let scratch = Scratch::with([
        with("x", floats([1.0])),
        with("x", floats([f32::NAN])),
        with("x", ints([1])),
        with("image/format", strings(["JPG"])),
        with("image/width", ints([100])),
        with("image/encoded", strings([&png(9, 9, 0)[..20]])),
        with("image/object/bbox/xmin", floats([0.1, 0.2])),
        example(detection(&[([0.5, 0.1, 0.1, 0.5], 1, "cat"), ([20.0, 10.0, 100.0, 50.0], 1, "cat")])),
        example(detection(&[(BOX, 0, ""), (BOX, 3, "cow"), (BOX, 2, "dgo")])),
    ]);
    scratch.write("data/label_map.pbtxt", "item { id: 1 name: 'cat' } item { id: 2 name: 'dog' }");
    let expected = [
        "kind_changes 2",
        "meaning_changes 5",
        "broken_picture 5",
        "wrong_format 3",
        "wrong_size 4",
        "inverted_box 7",
        "box_out_of_range 7",
        "uneven_boxes 6",
        "unknown_class 8 8",
        "wrong_class_name 8",
        "not_finite 1",
    ];
    assert_eq!(problems(&scratch, ""), expected);
    assert!(scratch.tfr("check data").out.starts_with(&scratch.tree().text("summary/problems.txt")));
}

#[test]
fn deep_decodes_pictures_and_compares_records_across_splits() {
    let (scratch, file) = (
        Scratch::new(),
        encoded(&image::RgbImage::from_raw(30, 30, noise(1, 2700)).unwrap(), ImageFormat::Png),
    );
    let [a, b] = [("a", 1), ("b", 2)].map(|(key, value)| example([(key, ints([value]))]));
    scratch.write(
        "data/test/d.tfrecord",
        framed([example([("p", strings([&file[..1000]]))]), [&a[..], &b].concat()]),
    );
    scratch.write("data/train/d.tfrecord", framed([a.clone(), [&b[..], &a].concat(), a]));
    scratch.tfr("check data").ok();
    assert_eq!(problems(&scratch, " --deep"), ["undecodable_picture 0", "duplicate 1 2"]);
    assert_says(&scratch.tfr("check data --deep").out, &["identical to record 1 of d.tfrecord, in test"]);
}
