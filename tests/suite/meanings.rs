//! What bytes mean. TensorFlow's own tensors and TFDS folders are in the conformance tests.

use image::ImageFormat;

use crate::support::*;

fn raw(size: usize, siblings: &[(&str, &[i64])]) -> Vec<u8> {
    example(
        siblings
            .iter()
            .map(|(key, values)| (*key, ints(values.to_vec())))
            .chain([("image/raw", strings([vec![1; size]]))]),
    )
}

#[test]
fn sibling_dimensions_shape_raw_pixels_and_nothing_else_is_guessed() {
    let plane: &[(&str, &[i64])] = &[("height", &[4]), ("width", &[5])];
    let cases: [(_, Option<&[usize]>); 7] = [
        (raw(20, plane), Some(&[4, 5])),
        (raw(60, plane), Some(&[4, 5, 3])),
        (raw(80, &[("image/rows", &[4]), ("image/cols", &[5]), ("image/depth", &[4])]), Some(&[4, 5, 4])),
        (raw(1320, &[("image/shape", &[10, 22, 6])]), Some(&[10, 22, 6])),
        (raw(80, plane), None),
        (raw(61, plane), None),
        (raw(60, &[]), None),
    ];
    let tree = Scratch::with(cases.iter().map(|case| &case.0)).into_tree();
    for (number, (_, shape)) in cases.iter().enumerate() {
        let path = format!("records/{number}/image/raw.npy");
        assert_eq!(tree.find(&path).ok().map(|_| tree.npy(&path).shape).as_deref(), *shape, "{path}");
    }
    let picture =
        image::load_from_memory_with_format(&tree.bytes("records/1/image/raw.png"), ImageFormat::Png)
            .unwrap();
    assert_eq!((picture.width(), picture.into_bytes()), (5, vec![1; 60]));
    assert_says(&tree.text("records/1/record.txt"), &["sibling"]);
}

#[test]
fn the_guess_of_record_txt_can_be_pasted() {
    let values: Vec<u8> = (0..60).flat_map(|n| (n as f32 / 7.0).to_le_bytes()).collect();
    let scratch =
        Scratch::with([example([("it's", strings([&values])), ("height", ints([4])), ("width", ints([5]))])]);
    let text = scratch.tfr("show data").ok().out;
    let offer = text.lines().find(|line| line.trim_start().starts_with("--as")).unwrap();
    let array = scratch.shell(&format!("tfr cat data -p \"records/0/it's.npy\" {offer}")).ok().bytes;
    assert_eq!(Npy::parse(&array), Npy::new("<f4", &[4, 5, 3], values));
}

#[test]
fn hints_reshape_convert_and_decode() {
    let features = [
        ("n", ints(0..6)),
        ("side", ints([3])),
        ("packed", strings([zlib(&[1, 0, 2, 0])])),
        ("coded", strings(["-_8"])),
        ("each/1", strings([[1, 0], [2, 0]])),
        ("word", strings(["abcd"])),
        ("sound", floats([0.0, 0.5, -1.0])),
    ];
    let scratch = Scratch::with([example(features)]);
    let hints = [
        "n=uint8[-1,side]",
        "packed=zlib:int16[2]",
        "coded=base64:uint8[-1]",
        "each/*=uint16[]",
        "word=bytes",
        "sound=audio:8000",
    ];
    let tree = scratch.hinted(&hints);
    assert_eq!(tree.npy("records/0/n.npy"), Npy::new("|u1", &[2, 3], [0, 1, 2, 3, 4, 5]));
    assert_eq!(tree.npy("arrays/packed.npy"), Npy::new("<i2", &[1, 2], [1, 0, 2, 0]));
    assert_eq!(tree.npy("records/0/coded.npy").data, [0xfb, 0xff]);
    assert_eq!(tree.npy("records/0/each/1.npy"), Npy::new("<u2", &[2], [1, 0, 2, 0]));
    assert!(tree.ls("records/0").contains("word.bin"));
    let wav = tree.bytes("files/sound/00000000.wav");
    assert_eq!((&wav[24..28], &wav[44..]), (&8000u32.to_le_bytes()[..], &[0, 0, 0, 0x40, 0, 0x80][..]));
}

#[test]
fn a_hint_that_does_not_fit_changes_nothing_and_is_told() {
    let scratch = Scratch::with([example([("n", ints([300])), ("raw", strings([[0; 6]]))])]);
    let tree = scratch.hinted(&["n=uint8[]", "raw=int32[-1]"]);
    assert_eq!(
        (tree.npy("records/0/n.npy"), tree.bytes("records/0/raw.bin")),
        (Npy::ints(&[1], [300]), vec![0; 6])
    );
    assert_says(&tree.text("summary/problems.txt"), &["300 is no uint8", "no whole number of int32"]);
    assert_says(&scratch.tfr("show data --as rwa=text").ok().err, &["rwa matches no key", "raw"]);
    scratch.tfr("show data --as raw=uint9[2]").refuses(&["uint9", "image_raw=uint8["]);
}

#[test]
fn past_a_limit_the_stored_bytes_are_served_with_the_reason() {
    let side = [&[0x08][..], &[0x80, 0x80, 0x40]].concat();
    let tensor =
        [vec![0x08, 1], field(2, [field(2, &side), field(2, &side)].concat()), field(5, [0; 4])].concat();
    let mut jpeg = encoded(&pixels(8, 8, 0), ImageFormat::Jpeg);
    let frame = jpeg.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    jpeg[frame + 5..frame + 9].fill(0xff);
    let nested = (0..200).fold(vec![0x08, 1], |inner, _| field(2, inner));
    let tree =
        Scratch::with([example([("picture", strings([&jpeg])), ("tensor", strings([&tensor]))]), nested])
            .into_tree();
    assert_eq!(tree.ls("records/0"), "picture.jpg record.json record.txt tensor.bin");
    assert_says(&tree.text("records/0/record.txt"), &["limit of 268,435,456 pixels", "limit of 1.0 GiB"]);
    assert!(tree.files("records/1").keys().any(|path| path.ends_with("/2.bin")));
}

#[test]
fn sidecars_read_alike_however_they_were_saved() {
    let features = r#"{"featuresDict": {"features": {
        "label": {"classLabel": {}}, "x": {"tensor": {"shape": {"dimensions": ["2"]}, "dtype": "int8"}}}}}"#;
    let utf16 =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let windows = |text: &str| format!("\u{feff}\r\n{}\r\n", text.replace('\n', "\r\n\r\n")).into_bytes();
    let savers: [fn(&str) -> Vec<u8>; 3] = [|text| text.into(), utf16, windows];
    for (save, name) in savers.into_iter().zip([str::to_owned, str::to_owned, str::to_uppercase]) {
        let scratch = Scratch::with([example([("label", ints([1])), ("x", ints([1, 2]))])]);
        scratch.write(&format!("data/{}", name("features.json")), save(features));
        scratch.write(&format!("data/{}", name("label.labels.txt")), save("cat\ndög\n"));
        assert_says(&scratch.tree().text("records/0/record.txt"), &["1 (dög)", "int8 (2,)"]);
        scratch.write(&format!("data/{}", name("map.pbtxt")), save("item {\n id: 1,\n name: 'bïrd',\n},\n"));
        assert_says(&scratch.tree().text("records/0/record.txt"), &["1 (bïrd)"]);
    }
}

#[test]
fn an_unreadable_sidecar_is_a_warning_with_its_line() {
    let scratch = Scratch::with(numbered(0..1));
    scratch.write("data/label_map.pbtxt", "item {\n name: cat\n}");
    scratch.write("data/features.json", "{\n\n,");
    scratch.write("data/schema.pbtxt", "feature { name: 'n' }");
    let run = scratch.tfr("count data").ok();
    assert_says(
        &run.err,
        &["label_map.pbtxt: line 2: expected a name in quotes", "features.json: not valid JSON", "line 3"],
    );
    assert_eq!((&*run.out, run.err.lines().count()), ("1\n", 2));
    scratch.tfr("count data --label-map data/label_map.pbtxt").refuses(&["line 2"]);
}

#[test]
fn a_label_map_in_utf16_without_a_mark_is_a_warning_whatever_its_name() {
    let little_endian = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let big_endian = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<u8>>();
    for save in [little_endian, big_endian] {
        let scratch = Scratch::with(numbered(0..1));
        scratch.write("data/map.pbtxt", save("# Pets\nitem { id: 1 name: 'cat' }"));
        scratch.write("data/schema.pbtxt", save("feature { name: 'n' }"));
        let run = scratch.tfr("count data").ok();
        assert_says(&run.err, &["map.pbtxt: the text looks like UTF-16 without a byte-order mark"]);
        assert_eq!(run.err.lines().count(), 1);
    }
}

#[test]
fn mesh_metadata_and_the_mixer_give_shapes() {
    let scratch = Scratch::with([example([
        ("cells", strings([[1; 48]])),
        ("band", floats([0.0; 6])),
        ("wide", floats([0.0; 20])),
    ])]);
    scratch.write(
        "data/meta.json",
        r#"{"features": {"cells": {"dtype": "<dtype: 'int32'>", "shape": [1, -1, 3], "type": "static"}}}"#,
    );
    scratch.write("data/x-mixer.json", r#"{"patchDimensions": [3, 2]}"#);
    let shapes =
        ["cells", "band", "wide"].map(|key| scratch.tree().npy(&format!("records/0/{key}.npy")).shape);
    assert_eq!(shapes, [&[1, 4, 3][..], &[2, 3], &[4, 5]]);
}

#[test]
fn boxes_and_masks_are_drawn_where_they_are() {
    let mask = image::RgbImage::from_fn(200, 100, |x, y| [255 * u8::from(x >= 160 && y >= 70); 3].into());
    let mut masked = detection(&[([0.6, 0.5, 1.0, 1.0], 1, "a")]);
    masked.push(("image/object/mask".into(), strings([encoded(&mask, ImageFormat::Png)])));
    let tree = Scratch::with([
        example(detection(&[([0.6, 0.5, 0.9, 0.9], 1, "a")])),
        example(masked),
        example(detection(&[])),
    ])
    .into_tree();
    let [boxed, masked] = [0, 1].map(|number| {
        image::load_from_memory(&tree.bytes(&format!("records/{number}/annotated.png"))).unwrap().into_rgb8()
    });
    let is_drawn = |picture: &image::RgbImage, x, y| picture[(x, y)] != pixels(200, 100, 0)[(x, y)];
    assert!([(120, 70), (179, 70), (160, 50), (160, 89)].iter().all(|&(x, y)| is_drawn(&boxed, x, y)));
    assert!(
        ![(150, 70), (110, 70), (185, 70), (160, 95), (50, 60)].iter().any(|&(x, y)| is_drawn(&boxed, x, y))
    );
    assert!(is_drawn(&masked, 170, 80) && !is_drawn(&masked, 150, 80));
    assert_eq!(boxed[(120, 70)], masked[(120, 70)]);
    assert_eq!(tree.ls("files/annotated"), "00000000.png 00000001.png");
}
