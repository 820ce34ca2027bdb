//! The views of a whole dataset.

use serde_json::json;

use crate::support::*;

#[test]
fn each_feature_gets_the_arrays_that_fit_it() {
    let record = |n: i64| {
        let always = [
            ("one", ints([n])),
            ("pair", floats([n as f32, 0.5])),
            ("ragged", ints(0..n)),
            ("raw", strings([[0, n as u8]])),
        ];
        let texts = [("line", strings([format!("é{n}")])), ("words", strings(vec!["w"; n as usize]))];
        example(
            always
                .into_iter()
                .chain(texts)
                .chain([("some", if n == 1 { Feature::default() } else { floats([n as f32]) })]),
        )
    };
    let tree = Scratch::with((0..3).map(record)).into_tree();
    assert_eq!(
        tree.ls("arrays"),
        "line.txt one.npy pair.npy ragged.offsets.npy ragged.values.npy raw.bytes.npy raw.guess.npy some.filled.npy some.present.npy words.jsonl"
    );
    for (name, expected) in [
        ("one", Npy::ints(&[3], 0..3)),
        ("pair", Npy::floats(&[3, 2], [0.0, 0.5, 1.0, 0.5, 2.0, 0.5])),
        ("pair.offsets", Npy::ints(&[4], [0, 2, 4, 6])),
        ("ragged.values", Npy::ints(&[3], [0, 0, 1])),
        ("ragged.offsets", Npy::ints(&[4], [0, 0, 1, 3])),
        ("raw.bytes", Npy::new("|u1", &[3, 2], [0, 0, 0, 1, 0, 2])),
        ("some.filled", Npy::floats(&[3], [0.0, f32::NAN, 2.0])),
        ("some.present", Npy::new("|b1", &[3], [1, 0, 1])),
        ("some.offsets", Npy::ints(&[4], [0, 1, 1, 2])),
    ] {
        assert_eq!(tree.npy(&format!("arrays/{name}.npy")), expected, "{name}");
    }
    assert_eq!(
        [tree.text("arrays/line.txt"), tree.text("arrays/words.jsonl")],
        ["é0\né1\né2\n", "[]\n[\"w\"]\n[\"w\", \"w\"]\n"]
    );
    let schema = tree.json("summary/schema.json");
    assert_eq!(
        [&schema["records"], &schema["features"]["some"]["present"], &schema["features"]["ragged"]["empty"]],
        [3, 2, 1]
    );
    assert_eq!(schema["features"]["ragged"]["length"], json!({"min": 0, "max": 2}));
    assert_eq!(schema["features"]["pair"]["range"], json!({"min": 0.0, "max": 2.0}));
}

#[test]
fn the_scans_short_cut_for_plain_records_changes_nothing() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut record = || {
        let (n, text) = (
            rng.i64(..) >> rng.u8(..64),
            ["a", "b", "two\nlines", "", "%PDF-1.4 and %%EOF"][rng.usize(..5) / rng.usize(1..4)],
        );
        let features = [
            ("n", ints([n])),
            ("f", floats(vec![1.0 / (n % 9) as f32; rng.usize(..9) / 4])),
            ("t", strings([text])),
        ];
        example(features.into_iter().filter(|_| rng.u8(..) > 20))
    };
    let scratch = Scratch::with((0..500).map(|_| record()));
    // Any hint makes the scan interpret every record.
    let (quick, thorough) = (scratch.tree(), scratch.hinted(&["other=text"]));
    for path in ["summary", "arrays"].into_iter().flat_map(|view| thorough.files(view).into_keys()) {
        assert_eq!(quick.bytes(&path), thorough.bytes(&path), "{path}");
    }
}

#[test]
fn steps_are_rows_and_ragged_steps_have_offsets_of_their_own() {
    let record = |steps: i64| {
        let each = |make: fn(i64) -> Feature| (0..steps).map(make).collect();
        sequence(
            [],
            [
                ("even", each(|n| ints([n, n]))),
                ("ragged", each(|n| ints(0..n))),
                ("raw", each(|n| strings([[0, n as u8]]))),
            ],
        )
    };
    let tree = Scratch::with([3, 0, 2].map(record)).into_tree();
    for (name, expected) in [
        ("even.values", Npy::ints(&[5, 2], [0, 0, 1, 1, 2, 2, 0, 0, 1, 1])),
        ("even.offsets", Npy::ints(&[4], [0, 3, 3, 5])),
        ("ragged.values", Npy::ints(&[4], [0, 0, 1, 0])),
        ("ragged.offsets", Npy::ints(&[4], [0, 3, 3, 5])),
        ("ragged.step_offsets", Npy::ints(&[6], [0, 0, 1, 3, 3, 4])),
        ("raw.values", Npy::new("|u1", &[5, 2], [0, 0, 0, 1, 0, 2, 0, 0, 0, 1])),
    ] {
        assert_eq!(tree.npy(&format!("arrays/{name}.npy")), expected, "{name}");
    }
}

#[test]
fn any_range_of_an_array_over_many_blocks_and_shards_is_right() {
    let scratch = Scratch::new();
    for shard in 0..3 {
        let records = (5000 * shard..5000 * (shard + 1))
            .map(|n| example([("wide", ints(n..n + n % 50)), ("n", ints([n]))]));
        scratch.write(&format!("data/d{shard}"), framed(records));
    }
    let (tree, mut rng) =
        (scratch.tree_with(|options| options.cache_size = 1 << 20), fastrand::Rng::with_seed(2));
    let expected = Npy::ints(&[300 * 1225], (0..15_000).flat_map(|n| n..n + n % 50));
    for start in (0..20).map(|_| rng.usize(..expected.data.len() - 200_000)) {
        assert!(
            tree.node("arrays/wide.values.npy").read(128 + start as u64, 200_000).unwrap()
                == expected.data[start..][..200_000]
        );
    }
    assert!(tree.npy("arrays/wide.values.npy") == expected);
    assert!(tree.npy("arrays/n.npy") == Npy::ints(&[15_000], 0..15_000));
    assert_eq!(
        tree.ls("by/wide/5001").split(' ').count(),
        (0..15_000).filter(|n| (*n..n + n % 50).contains(&5001)).count()
    );
    assert_eq!(tree.ls("by/n").split(' ').count(), 15_000);
}

#[test]
fn pictures_stack_resize_and_lie_side_by_side() {
    let flat = |width, colour: [u8; 3]| {
        encoded(&image::RgbImage::from_pixel(width, 2, colour.into()), image::ImageFormat::Png)
    };
    let record = |n: u8| {
        let pictures = [
            ("image", flat(2 + u32::from(n), [n, 9, 9])),
            ("image/same", png(2, 1, n)),
            ("image/mask", png(2, 1, n)),
        ];
        example(
            pictures
                .map(|(key, file)| (key, strings([file])))
                .into_iter()
                .chain([("clip", strings([png(1, 1, n), png(1, 1, 5)]))]),
        )
    };
    let tree = Scratch::with([0, 1].map(record)).into_tree();
    assert_eq!(
        tree.npy("arrays/image/same.npy"),
        Npy::new("|u1", &[2, 1, 2, 3], [0, 0, 0, 0, 1, 0, 1, 0, 0, 1, 1, 0])
    );
    assert_eq!(
        tree.npy("arrays/image.3x1.npy"),
        Npy::new("|u1", &[2, 1, 3, 3], [[0, 9, 9].repeat(3), [1, 9, 9].repeat(3)].concat())
    );
    assert_eq!(tree.npy("arrays/image/mask.4x1.npy").data[..12], [0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0]);
    assert_eq!(tree.npy("arrays/image.shapes.npy"), Npy::ints(&[2, 3], [2, 2, 3, 2, 3, 3]));
    assert!(
        ["image.npy", "image.0x1.npy", "image.60000x60000.npy"]
            .iter()
            .all(|name| tree.find(&format!("arrays/{name}")).is_err())
    );
    assert_eq!(
        [tree.ls("files/image"), tree.ls("files/clip/00000001")],
        ["mask same 00000000.png 00000001.png", "0000.png 0001.png"]
    );
    assert_eq!(
        [tree.bytes("files/image/same/00000001.png"), tree.bytes("files/clip/00000001/0001.png")],
        [png(2, 1, 1), png(1, 1, 5)]
    );
}

#[test]
fn grey_among_colour_has_shapes_and_an_always_empty_list_is_readable() {
    let grey = example([("p", strings([[0; 2]])), ("p_shape", ints([1, 2])), ("k", strings([""; 0]))]);
    let scratch = Scratch::with([grey, example([("p", strings([[0; 3]])), ("p_shape", ints([1, 1, 3]))])]);
    let tree = scratch.hinted(&["k=float32[4]"]);
    assert_eq!(tree.npy("arrays/p.shapes.npy"), Npy::ints(&[2, 3], [1, 2, 1, 1, 1, 3]));
    assert_eq!(tree.text("arrays/k.jsonl"), "[]\n[]\n");
}

#[test]
fn by_links_to_the_records_with_a_value() {
    let record = |id: &str, labels: &[i64]| {
        example([("video/id", strings([id])), ("labels", ints(labels.to_vec())), ("f", floats([1.0]))])
    };
    let scratch = Scratch::with([record("a/b", &[1, -2, 1]), record("..", &[-2]), record("", &[])]);
    let tree = scratch.tree();
    assert_eq!(
        [tree.ls("by"), tree.ls("by/video/id"), tree.ls("by/labels/-2"), tree.ls("by/labels/1")],
        ["labels video", "% %2E%2E a%2Fb", "00000000 00000001", "00000000"]
    );
    assert_eq!(
        tree.node("by/video/id/a%2Fb").lookup("00000000").unwrap().read(0, 99).unwrap(),
        b"../../../../records/00000000"
    );
    assert!(tree.find("by/labels/1/00000001").is_err() && tree.find("by/labels/3").is_err());
    assert_eq!(
        scratch.shell("tfr extract data out -p by/labels/-2 -q; cat out/*/video/id.txt").ok().out,
        "a/b\n..\n"
    );
}

#[test]
fn the_table_keeps_text_text() {
    let payloads = ["=1+1", "a,\"b\"\nc", "-5"]
        .map(|text| example([("@t", strings([text])), ("n", ints([1, 2])), ("long", ints(0..99))]));
    let (table, sizes) =
        (Scratch::with(&payloads).tree().text("summary/table.csv"), payloads.map(|payload| payload.len()));
    let expected = [
        "_record,_shard,_offset,_bytes,'@t,n\n".into(),
        format!("0,d.tfrecord,0,{},'=1+1,\"[1, 2]\"\n", sizes[0]),
        format!("1,d.tfrecord,{},{},\"a,\"\"b\"\"\nc\",\"[1, 2]\"\n", sizes[0] + 16, sizes[1]),
        format!("2,d.tfrecord,{},{},-5,\"[1, 2]\"\n", sizes[0] + sizes[1] + 32, sizes[2]),
    ];
    assert_eq!(table, expected.concat());
}

#[test]
fn labels_have_their_names_counts_and_origin() {
    let scratch = Scratch::with([example(detection(&[([0.0; 4], 2, "dog"), ([0.0; 4], 2, "dog")]))]);
    let labels = || scratch.tree().json("summary/labels.json")["image/object/class/label"].clone();
    assert_eq!(
        labels(),
        json!({"names_from": "the records", "classes": [{"id": 2, "name": "dog", "count": 2}]})
    );
    scratch
        .write("data/m.pbtxt", "item { id: 1 name: 'cat' } item { id: 2 name: 'dog' display_name: 'Dog' }");
    assert_eq!(
        labels(),
        json!({"names_from": "m.pbtxt", "classes": [{"id": 1, "name": "cat", "count": 0}, {"id": 2, "name": "Dog", "count": 2}]})
    );
}
