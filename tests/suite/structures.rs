//! Messages inside values, repeated messages, numbered keys, one-byte values, and stacks of frames.

use std::io::Cursor;

use image::AnimationDecoder;
use image::codecs::gif::GifDecoder;
use serde_json::json;

use crate::support::*;

fn document(relevance: i64) -> Vec<u8> {
    example([("relevance", ints([relevance])), ("tokens", ints(0..=relevance))])
}

fn ranking_list(documents: i64) -> Vec<u8> {
    let mut list: Vec<u8> = (0..documents).flat_map(|relevance| field(1, document(relevance))).collect();
    list.extend(field(2, example([("query", ints([documents]))])));
    list
}

fn double(number: u8, value: f64) -> Vec<u8> {
    [&[number << 3 | 1][..], &value.to_le_bytes()].concat()
}

#[test]
fn a_message_inside_a_value_shows_its_fields() {
    let inner = document(2);
    let features = [
        ("plain", strings([&inner])),
        ("zipped", strings([zlib(&inner)])),
        ("gzipped", strings([gzip(&inner)])),
        ("several", strings([document(0), document(1)])),
    ];
    let tree = Scratch::with([example(features)]).into_tree();
    for key in ["plain", "zipped", "gzipped"] {
        assert_eq!(tree.npy(&format!("records/0/{key}/tokens.npy")), Npy::ints(&[3], 0..3), "{key}");
        assert_eq!(tree.npy(&format!("arrays/{key}/relevance.npy")), Npy::ints(&[1], [2]), "{key}");
    }
    assert_eq!(tree.json("records/0/several/tokens.json"), json!([[0], [0, 1]]));
    assert_eq!(tree.bytes("records/0/plain.bin"), inner);
    assert_eq!(tree.bytes("records/0/zipped.bin"), zlib(&inner));
    assert_eq!(tree.json("records/0/record.json")["features"].as_object().unwrap().len(), 4);
}

#[test]
fn hashes_and_small_numbers_are_no_messages() {
    let records = (0..5000).map(|seed| {
        let labels: Vec<u8> = noise(seed, 16).iter().map(|byte| byte % 20).collect();
        example([
            ("id", strings([noise(seed, 8)])),
            ("hash", strings([noise(seed, 32)])),
            ("y", strings([labels])),
        ])
    });
    let schema = Scratch::with(records).tfr("schema data").ok().out;
    assert!(!schema.contains("id/") && !schema.contains("hash/") && !schema.contains("y/"), "{schema}");
}

#[test]
fn a_hint_names_the_type_of_an_inner_message() {
    let variant = [vec![0x08, 3], field(2, "chr2")].concat();
    let scratch = Scratch::with([example([("v", strings([variant]))])]);
    scratch.write(
        "v.proto",
        "syntax = 'proto3'; package p; message Variant { sint32 start = 1; string name = 2; }",
    );
    let cat = |path: &str| format!("cat data --proto v.proto --as v=message:p.Variant -p {path}");
    assert_eq!(scratch.tfr(&cat("records/0/v/start.json")).ok().json(), json!([-2]));
    assert_eq!(scratch.tfr(&cat("arrays/v/name.txt")).ok().out, "chr2\n");
    scratch.tfr("show data --proto v.proto --as v=message:Other").refuses(&["Other", "p.Variant"]);
    scratch.tfr("show data --as v=message:Variant").refuses(&["--proto"]);

    scratch
        .write("empty.tfrecord", framed([example([("v", strings([""; 0]))]), example([("v", ints([1]))])]));
    let dumped = scratch.tfr("dump empty.tfrecord --proto v.proto --as v=message:p.Variant").ok().out;
    assert_eq!(dumped.lines().count(), 2);
}

#[test]
fn packed_numbers_of_an_unknown_message_are_guessed() {
    let floats: Vec<u8> = (1..200).flat_map(|n| (n as f32).sqrt().to_le_bytes()).collect();
    let mut varints = Vec::new();
    for n in 0..100 {
        prost::encoding::encode_varint(n * n * 7, &mut varints);
    }
    let tree = Scratch::with([[vec![0x08, 1], field(2, &floats), field(3, varints)].concat()]).into_tree();
    assert_eq!(tree.npy("records/0/2.guess.npy"), Npy::new("<f4", &[199], floats));
    assert_eq!(tree.npy("records/0/3.guess.npy"), Npy::ints(&[100], (0..100).map(|n| n * n * 7)));
}

#[test]
fn a_ranking_list_folds_and_keeps_its_positional_paths() {
    let tree = Scratch::with([ranking_list(3), ranking_list(2)]).into_tree();
    assert_eq!(
        tree.ls("records/0/examples"),
        "relevance.json relevance.npy tokens.json tokens.offsets.npy tokens.values.npy"
    );
    assert_eq!(tree.npy("records/0/examples/relevance.npy").data, Npy::ints(&[3], 0..3).data);
    assert_eq!(tree.npy("records/0/examples/tokens.offsets.npy"), Npy::ints(&[4], [0, 1, 3, 6]));
    assert_eq!(tree.npy("arrays/examples/relevance.offsets.npy"), Npy::ints(&[3], [0, 3, 5]));
    assert!(!tree.text("summary/schema.txt").contains("examples/0"));

    assert_eq!(tree.ls("records/0/examples/2"), "relevance.json relevance.npy tokens.json tokens.npy");
    assert_eq!(tree.npy("records/0/examples/2/tokens.npy"), Npy::ints(&[3], 0..3));
    assert_eq!(tree.json("records/0/record.json")["features"]["examples/1/relevance"], json!([1]));
    assert_eq!(tree.npy("arrays/examples/1/relevance.npy"), Npy::ints(&[2], [1, 1]));
    assert_eq!(tree.ls("by/examples/2/relevance/2"), "00000000");
}

#[test]
fn messages_repeated_within_repeated_ones_make_a_table() {
    let x = |track: u8, state: u8| f64::from(track) * 100.5 + f64::from(state) + 1.0;
    let track = |track: u8| {
        let states = (0..4).flat_map(|state| field(3, double(2, x(track, state))));
        field(2, [0x08, track + 1].into_iter().chain(states).collect::<Vec<_>>())
    };
    let tree = Scratch::with([(0..3).flat_map(track).collect::<Vec<_>>()]).into_tree();
    let expected = (0..12).flat_map(|index| x(index / 4, index % 4).to_le_bytes());
    assert_eq!(tree.npy("records/0/2/3/2.npy"), Npy::new("<f8", &[3, 4], expected.collect::<Vec<_>>()));
    assert_eq!(tree.json("records/0/2/1.json"), json!([[1], [2], [3]]));
}

#[test]
fn a_lone_item_is_a_step_where_other_records_have_more() {
    let item = |n: u8| example([("v", ints([n.into()])), ("picture", strings([png(3, 2, n)]))]);
    let numbered = |n: u8| field(2, [vec![0x08, n], field(2, png(3, 2, n))].concat());
    let records: [&[u8]; 4] = [&[1], &[2, 3], &[4], &[5, 6, 7]];
    let inner = records.map(|items| example([("m", strings(items.iter().copied().map(item)))]));
    let unknown = records.map(|items| items.iter().copied().flat_map(numbered).collect::<Vec<_>>());
    for (payloads, numbers, pictures) in [(inner, "m/v", "m/picture"), (unknown, "2/1", "2/2")] {
        let tree = Scratch::with(payloads).into_tree();
        assert_eq!(tree.npy(&format!("arrays/{numbers}.values.npy")).data, Npy::ints(&[7], 1..=7).data);
        assert_eq!(tree.npy(&format!("arrays/{numbers}.offsets.npy")), Npy::ints(&[5], [0, 1, 3, 4, 7]));
        let all_pixels: Vec<u8> = (1..=7).flat_map(|n| pixels(3, 2, n).into_raw()).collect();
        assert_eq!(tree.npy(&format!("arrays/{pictures}.values.npy")).data, all_pixels);
        assert_eq!(tree.bytes(&format!("files/{pictures}/00000002/0000.png")), png(3, 2, 4));
        for path in tree.files("").keys().filter(|path| !path.starts_with("by/")) {
            assert!(!path.contains('~'), "{path}");
            tree.bytes(path);
        }
    }
}

#[test]
fn a_long_schema_gives_like_fields_of_a_message_one_line() {
    let item = |message: u8| {
        let fields = (1..=12).flat_map(|number| double(number, f64::from(number) + 0.5));
        field(message, fields.collect::<Vec<_>>())
    };
    let schema = |messages: u8| {
        let record: Vec<u8> = (2..2 + messages).flat_map(|message| item(message).repeat(3)).collect();
        Scratch::with([record]).tfr("schema data").ok().out
    };
    assert_says(&schema(5), &["6/{1,2,3,4,5,6,7,8,9,10,11,12}", "1.5 to 12.5"]);
    assert_says(&schema(1), &["2/1 ", "2/12 "]);
}

#[test]
fn sizes_are_no_step_numbers() {
    let tree =
        Scratch::with([example([32, 64, 128].map(|side| (format!("x/{side}"), ints([side]))))]).into_tree();
    assert_eq!(tree.ls("records/0"), "record.json record.txt x");
}

#[test]
fn keys_with_a_step_number_stack_in_numeric_order() {
    let step = |n: u8| {
        let action = floats([f32::from(n), 0.5]);
        [(format!("{n}/action"), action), (format!("camera/{n}/image"), strings([png(9, 8, n)]))]
    };
    let scratch = Scratch::with([example((0..12).flat_map(step))]);
    let tree = scratch.tree();
    let actions = || (0..12u8).flat_map(|n| [f32::from(n), 0.5]);
    assert_eq!(tree.npy("records/0/action.npy"), Npy::floats(&[12, 2], actions()));
    assert_eq!(tree.npy("arrays/action.npy"), Npy::floats(&[1, 12, 2], actions()));
    assert_eq!(tree.bytes("records/0/camera/image/0010.png"), png(9, 8, 10));
    assert_eq!(tree.npy("records/0/10/action.npy"), Npy::floats(&[2], [10.0, 0.5]));

    let shown = tree.text("records/0/record.txt");
    assert!(shown.find("\n2/action").unwrap() < shown.find("\n10/action").unwrap(), "{shown}");
}

#[test]
fn one_byte_values_are_one_array() {
    let bytes = pixels(20, 16, 7).into_raw();
    let scratch = Scratch::with([example([("image", strings(bytes.chunks(1)))])]);
    assert_eq!(scratch.tree().npy("records/0/image.npy"), Npy::new("|u1", &[960], &*bytes));
    assert!(scratch.tree().files("records").len() < 10);
    assert_eq!(scratch.tree().bytes("records/0/image/0001.bin"), [bytes[1]]);

    let shaped = scratch.hinted(&["image=uint8[16,20,3]"]);
    assert_eq!(shaped.npy("arrays/image.npy"), Npy::new("|u1", &[1, 16, 20, 3], &*bytes));
    assert_eq!(
        image::load_from_memory(&shaped.bytes("files/image/00000000.png")).unwrap().into_bytes(),
        bytes
    );
}

#[test]
fn a_stack_of_frames_is_a_gif() {
    // More pixels than one run of codes holds, and few enough colours to be exact.
    let frame =
        |n: u8| image::RgbImage::from_fn(33, 20, |x, y| [n * 40, x as u8 / 8 * 50, y as u8 / 5 * 60].into());
    let files = (0..5).map(|n| encoded(&frame(n), image::ImageFormat::Png));
    let raw: Vec<u8> = (0..5).flat_map(|n| frame(n).into_raw()).collect();
    let scratch = Scratch::with([example([("files", strings(files)), ("raw", strings([raw]))])]);
    let tree = scratch.hinted(&["raw=uint8[5,20,33,3]"]);
    for path in ["records/0/files.gif", "records/0/raw.gif"] {
        let frames = GifDecoder::new(Cursor::new(tree.bytes(path))).unwrap().into_frames();
        let decoded = frames.map(|it| image::DynamicImage::from(it.unwrap().into_buffer()).into_rgb8());
        assert!(decoded.eq((0..5).map(frame)), "{path}");
    }
}
