//! A record's folder.

use image::ImageFormat;
use serde_json::json;
use tfr_mount::Derived;

use crate::support::*;

#[test]
fn json_is_exact() {
    let numbers = [
        ("f", floats([0.1, 1e-40, f32::NAN, f32::INFINITY, f32::NEG_INFINITY])),
        ("i", ints([i64::MIN, i64::MAX])),
    ];
    let others = [
        ("long", strings(["x", &"y".repeat(65537)])),
        ("none", Feature::default()),
        ("raw", strings([b"\0"])),
    ];
    let tree = Scratch::with([example(numbers.into_iter().chain(others))]).into_tree();
    assert_says(
        &tree.text("records/0/record.json"),
        &[
            r#"{"features": {"f": [0.1, 1e-40, "NaN", "Infinity", "-Infinity"], "i": [-9223372036854775808, 9223372036854775807]"#,
        ],
    );
    assert_eq!(tree.json("records/0/long.json"), json!(["x", {"file": "long/0001.bin", "bytes": 65537}]));
    assert_eq!(tree.bytes("records/0/long/0001.bin").len(), 65537);
    assert_eq!(
        tree.json("records/0/record.json")["features"]["raw"],
        json!([{"file": "raw.bin", "bytes": 1}])
    );
    assert_eq!(tree.text("records/0/none.json"), "null\n");
}

#[test]
fn unlisted_names_open() {
    let payloads = [example([("picture", strings([png(2, 2, 0)])), ("text", strings(["a"]))]), vec![]];
    let tree = Scratch::with(&payloads).into_tree();
    assert_eq!(tree.ls("records/0"), "picture.npy picture.png record.json record.txt text.txt");
    for (name, bytes) in [
        ("record.pb", payloads[0].clone()),
        ("picture.bin", png(2, 2, 0)),
        ("picture/0000.bin", png(2, 2, 0)),
        ("text.bin", b"a".into()),
    ] {
        assert_eq!(tree.bytes(&format!("records/0/{name}")), bytes);
    }
    assert_eq!(
        [tree.bytes("records/0/record.tfrecord"), tree.bytes("records/00000001/record.tfrecord")].concat(),
        framed(&payloads)
    );
    assert_eq!(tree.ls("records"), "00000000 00000001");
    for missing in ["2", "00000002", "01", "+1", "000000001", "0/text/0001.bin", "99999999999999999999"] {
        assert!(tree.find(&format!("records/{missing}")).is_err(), "{missing}");
    }
}

#[test]
fn content_decides_a_pictures_name_and_hiding_unlists_its_pixels() {
    let formats = [
        ImageFormat::Jpeg,
        ImageFormat::Png,
        ImageFormat::Gif,
        ImageFormat::WebP,
        ImageFormat::Bmp,
        ImageFormat::Tiff,
    ];
    let files = formats.map(|format| encoded(&pixels(9, 5, 7), format));
    let scratch = Scratch::with(
        files.iter().map(|file| example([("img", strings([file])), ("format", strings(["jpeg"]))])),
    );
    let tree = scratch.tree_with(|options| options.derived = Some(Derived::Hide));
    for (number, extension) in ["jpg", "png", "gif", "webp", "bmp", "tiff"].into_iter().enumerate() {
        assert_eq!(
            tree.ls(&format!("records/{number}")),
            format!("format.txt img.{extension} record.json record.txt")
        );
        assert_eq!(tree.bytes(&format!("records/{number}/img.{extension}")), files[number]);
        let array = tree.npy(&format!("records/{number}/img.npy"));
        assert_eq!(array.shape, [5, 9, 3][..if extension == "gif" { 2 } else { 3 }]);
        assert!(matches!(extension, "jpg" | "gif") || array.data == pixels(9, 5, 7).into_raw());
    }
}

#[test]
fn a_picture_that_does_not_decode_keeps_its_file() {
    let jpeg = encoded(&image::RgbImage::from_raw(64, 64, noise(1, 64 * 64 * 3)).unwrap(), ImageFormat::Jpeg);
    let tree = Scratch::with([jpeg.len() * 2 / 3, 24].map(|cut| example([("a", strings([&jpeg[..cut]]))])))
        .into_tree();
    assert_eq!(tree.bytes("records/0/a.jpg"), jpeg[..jpeg.len() * 2 / 3]);
    assert_eq!(tree.node("records/0/a.npy").read(0, 4096).unwrap_err().kind(), tfr_mount::ErrorKind::Damaged);
    assert_eq!(tree.ls("records/1"), "a.jpg record.json record.txt");
}

#[test]
fn several_values_are_a_folder_and_pictures_of_one_size_stack() {
    let video = |frames: u8| example([("v", strings((0..frames).map(|frame| png(3, 2, frame))))]);
    let scratch = Scratch::with([
        video(24),
        video(1),
        video(0),
        example([("v", strings([png(3, 2, 0), png(1, 1, 0)]))]),
    ]);
    let tree = scratch.tree();
    assert_eq!(
        tree.npy("records/0/v.npy"),
        Npy::new(
            "|u1",
            &[24, 2, 3, 3],
            (0..24).flat_map(|frame| pixels(3, 2, frame).into_raw()).collect::<Vec<_>>()
        )
    );
    assert_eq!(tree.bytes("records/0/v/0023.png"), png(3, 2, 23));
    assert_eq!(tree.ls("records/1"), "record.json record.txt v.npy v.png");
    assert_eq!(tree.text("records/2/v.txt"), "");
    assert_eq!(tree.ls("records/3/v"), "0000.npy 0000.png 0001.npy 0001.png");
    assert_eq!(scratch.hinted(&["v=list"]).ls("records/1/v"), "0000.png");
}

#[test]
fn feature_lists_lie_beside_the_context() {
    let lists = [
        ("even", vec![floats([1.0, 2.0]), floats([3.0, 4.0]), floats([5.0, 6.0])]),
        ("ragged", vec![ints([1, 2]), Feature::default(), ints([3])]),
        ("words", vec![strings(["a"]), strings(["b", "c"])]),
        ("opaque", vec![strings([b"\0\x01"]), strings([b"ok"])]),
        ("nested", vec![strings([b"\0", b"\x01"]), strings([b"\x02"])]),
    ];
    let tree = Scratch::with([sequence([("id", ints([7]))], lists)]).into_tree();
    assert_eq!(
        tree.ls("records/0"),
        "even.json even.npy id.json id.npy nested opaque.bytes.npy opaque.guess.npy ragged.json ragged.offsets.npy ragged.values.npy record.json record.txt words.json"
    );
    assert_eq!(tree.npy("records/0/even.npy"), Npy::floats(&[3, 2], [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]));
    assert_eq!(tree.npy("records/0/ragged.offsets.npy"), Npy::ints(&[4], [0, 2, 2, 3]));
    assert_eq!(tree.npy("records/0/opaque.bytes.npy"), Npy::new("|u1", &[2, 2], b"\0\x01ok"));
    assert_eq!(
        (tree.bytes("records/0/opaque/0001.bin"), tree.bytes("records/0/nested/0000/0001.bin")),
        (b"ok".into(), vec![1])
    );
    assert_eq!(tree.json("records/0/record.json")["feature_lists"]["ragged"], json!([[1, 2], [], [3]]));
    assert_eq!(tree.json("records/0/words.json"), json!([["a"], ["b", "c"]]));
}

#[test]
fn every_awkward_key_is_reachable_and_harmless() {
    let (long, deep) = ("k".repeat(300), "d/".repeat(3000));
    let keys = [
        "a", "a/b", "a.json/c", "a.json", "..", "../../up", "/root", "", "nul\0", "\x1b[2J", "a:b?", "50%",
        "record", &long, &deep,
    ];
    let scratch = Scratch::with([example(keys.iter().zip(0..).map(|(key, value)| (*key, ints([value]))))]);
    let tree = scratch.tree();
    let files = tree.files("records/0");
    let mut values: Vec<i64> = files
        .keys()
        .filter(|path| path.ends_with(".npy"))
        .map(|path| tree.npy(path).data[0].into())
        .collect();
    values.sort_unstable();
    assert_eq!(values, (0..keys.len() as i64).collect::<Vec<_>>());
    for (path, value) in [
        ("%2E%2E.json", 4),
        ("%/root.json", 6),
        ("nul%00.json", 8),
        ("a%3Ab%3F.json", 10),
        ("50%25.json", 11),
        ("record~2.json", 12),
    ] {
        assert_eq!(tree.json(&format!("records/0/{path}")), json!([value]));
    }
    scratch.tfr("extract data deep/out -p /").ok();
    assert_eq!(scratch.shell("ls -A . deep").ok().out, ".:\ncache\ndata\ndeep\n\ndeep:\nout\n");
    for command in [
        "show data",
        "dump data",
        "schema data",
        "schema data --json",
        "ls data -R",
        "cat data -p README.txt",
        "cat data -p summary/table.csv",
    ] {
        assert!(!scratch.tfr(command).ok().out.contains(['\x1b', '\0']), "{command}");
    }
}

#[test]
fn other_records_show_their_content() {
    let custom = [
        field(1, [vec![0x08, 5], field(4, field(2, png(2, 2, 0)))].concat()),
        field(3, [0x08, 1]),
        field(3, [0x08, 2]),
    ]
    .concat();
    let tree = Scratch::with([custom, b"just text".into(), png(2, 2, 0), vec![0; 8]]).into_tree();
    assert_eq!(tree.ls("records/0"), "1 3 record.json record.pb record.txt");
    assert_eq!(
        (tree.bytes("records/0/1/4/2.png"), tree.json("records/0/3/1.json")),
        (png(2, 2, 0), json!([[1], [2]]))
    );
    assert_eq!(
        (tree.text("records/1/value.txt"), tree.bytes("records/2/value.png")),
        ("just text\n".into(), png(2, 2, 0))
    );
    assert_eq!(tree.ls("records/3"), "record.json record.pb record.txt value.bin");
}

#[test]
fn a_proto_file_gives_names_and_types() {
    let entry = [field(1, "k"), vec![0x10, 9]].concat();
    let scratch = Scratch::with([[
        vec![0x08, 3],
        field(2, field(1, 1.5f64.to_le_bytes())),
        field(3, entry),
        vec![0x48, 1],
    ]
    .concat()]);
    scratch.write(
        "p/lib/inner.proto",
        "syntax = 'proto3'; package p; message Inner { repeated double xs = 1; }",
    );
    scratch.write("p/lib/m.proto", "\u{feff}syntax = 'proto3';\r\npackage p; import 'lib/inner.proto';\r\nmessage M { sint32 a = 1; repeated Inner b = 2; map<string, uint64> c = 3; bool d = 4; }");
    let dumped = scratch.tfr("dump data --proto p/lib/m.proto --message M").ok().json();
    assert_eq!(dumped["features"], json!({"9": [1], "a": [-2], "b/0/xs": [1.5], "c/k": [9], "d": [false]}));
    assert_eq!(dumped["feature_lists"], json!({"b/xs": [[1.5]]}));
    scratch.tfr("dump data --proto p/lib/m.proto --message N").refuses(&["m.proto", "p.M"]);
    scratch.write("bad.proto", "syntax = 'proto3';\nmessage {");
    scratch.tfr("dump data --proto bad.proto --message N").refuses(&["bad.proto:2"]);
}

#[test]
fn record_txt_fits_a_screen_however_long_the_lists() {
    let record = example([
        ("n", ints(0..100_000)),
        ("t", strings(["x".repeat(100_000)])),
        ("v", strings(vec![b"\0\0\0"; 5000])),
    ]);
    let text = Scratch::with([record]).into_tree().text("records/0/record.txt");
    assert!(text.lines().count() <= 24 && text.lines().all(|line| line.len() <= 100), "{text}");
    assert_says(&text, &["d.tfrecord", "100,000", "0, 1, 2", "n.npy"]);
}
