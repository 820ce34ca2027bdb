//! `export/`. The real readers of these layouts are in the conformance tests.

use serde_json::json;

use crate::support::*;

const BOX: [f32; 4] = [0.25, 0.5, 0.75, 1.0];

fn splits(keep: fn(&str) -> bool) -> Scratch {
    let scratch = Scratch::new();
    let record = |boxes: &[_]| example(detection(boxes).into_iter().filter(|(key, _)| keep(key)));
    scratch.write(
        "data/train/d.tfrecord",
        framed([record(&[(BOX, 3, "ant"), (BOX, 7, "bee \"b\"")]), record(&[])]),
    );
    scratch.write("data/valid/d.tfrecord", framed([record(&[(BOX, 7, "bee \"b\"")])]));
    scratch.write("data/test/d.tfrecord", framed([record(&[([0.75, 0.5, 0.25, 1.5], 9, "cow")])]));
    scratch
}

#[test]
fn yolo_ids_agree_across_splits_with_ids_or_only_text() {
    for scratch in [splits(|_| true), splits(|key| !key.ends_with("label"))] {
        let tree = scratch.tree();
        let names = "nc: 3\nnames: [\"ant\", \"bee \\\"b\\\"\", \"cow\"]\n";
        assert_eq!(
            tree.text("valid/export/yolo/data.yaml"),
            format!("train: \"images\"\nval: \"images\"\n{names}")
        );
        let paths = "train: \"train/export/yolo/images\"\nval: \"valid/export/yolo/images\"\ntest: \"test/export/yolo/images\"\n";
        assert_eq!(
            (tree.ls(""), tree.text("data.yaml")),
            ("test train valid README.txt data.yaml".into(), format!("{paths}{names}"))
        );
        assert_eq!(tree.text("valid/export/yolo/labels/00000000.txt"), "1 0.5 0.75 0.5 0.5\n");
        assert_eq!(tree.text("test/export/yolo/labels/00000000.txt"), "2 0.5 1 -0.5 1\n");
        assert_eq!(
            (
                tree.text("train/export/yolo/labels/00000001.txt"),
                tree.bytes("train/export/yolo/images/00000001.png")
            ),
            ("".into(), png(200, 100, 0))
        );
    }
}

#[test]
fn a_label_map_gives_the_ranks_and_coco_keeps_the_stored_ids() {
    let scratch = splits(|_| true);
    let map = scratch
        .write("m.pbtxt", "item { id: 1 name: 'x' } item { id: 3 name: 'ant' } item { id: 7 name: 'bee' }");
    let tree = scratch.tree_with(|options| options.label_map = Some(map));
    assert!(tree.text("valid/export/yolo/labels/00000000.txt").starts_with("2 "));
    assert!(tree.text("test/export/yolo/labels/00000000.txt").starts_with("3 "));
    assert_says(&tree.text("data.yaml"), &["nc: 4"]);
    let coco = tree.json("train/export/coco/annotations.json");
    assert_eq!(coco["images"][1], json!({"id": 1, "file_name": "00000001.png", "width": 200, "height": 100}));
    let second = json!({"id": 2, "image_id": 0, "category_id": 7, "bbox": [50.0, 50.0, 100.0, 50.0], "area": 5000.0, "iscrowd": 0, "segmentation": []});
    assert_eq!((&coco["annotations"][1], &coco["categories"][2]["name"]), (&second, &json!("bee")));
    scratch.tfr("extract data out -p train/export/coco --label-map m.pbtxt").ok();
    assert_eq!(
        std::fs::read(scratch.path("out/annotations.json")).unwrap(),
        tree.bytes("train/export/coco/annotations.json")
    );
}

#[test]
fn class_folders_are_the_same_in_every_split() {
    let scratch = Scratch::new();
    let record = |class: &str| {
        example([
            ("a", strings([[1; 4]])),
            ("b", strings([png(1, 1, 0)])),
            ("kind", strings([class])),
            ("height", ints([2])),
            ("width", ints([2])),
        ])
    };
    scratch.write("data/train.tfrecord", framed(["../up", "cat", "../up"].map(record)));
    scratch.write("data/test.tfrecord", framed([record("cat")]));
    assert_eq!(scratch.tree().ls("test/export"), "README.txt table.parquet");
    assert_says(&scratch.tree().text("test/export/README.txt"), &["imagefolder/ is absent", "--image-key"]);
    let tree = scratch.tree_with(|options| {
        (options.image_key, options.class_key) = (Some("a".into()), Some("kind".into()))
    });
    assert_eq!(
        [tree.ls("test/export/imagefolder"), tree.ls("train/export/imagefolder/%2E.%2Fup")],
        ["%2E.%2Fup cat", "00000000.png 00000002.png"]
    );
    assert_eq!(
        image::load_from_memory(&tree.bytes("test/export/imagefolder/cat/00000000.png"))
            .unwrap()
            .into_bytes(),
        [1; 4]
    );
    assert!(tree.find("train/export/imagefolder/cat/00000000.png").is_err());
}

#[test]
fn a_class_that_the_label_map_lacks_has_its_folder_in_every_split() {
    let (scratch, record) =
        (Scratch::new(), |label| example([("image", strings([png(1, 1, 0)])), ("label", ints([label]))]));
    scratch.write("data/train.tfrecord", framed([1].map(record)));
    scratch.write("data/test.tfrecord", framed([1, 7].map(record)));
    scratch.write("data/m.pbtxt", "item { id: 1 name: 'cat' }");
    assert_eq!(scratch.tree().ls("train/export/imagefolder"), "7 cat");
}

#[test]
fn boxes_that_cannot_be_paired_are_left_out_with_a_word() {
    let uneven =
        detection(&[(BOX, 1, "a")]).into_iter().chain([("image/object/bbox/xmin".into(), floats([]))]);
    let tree = Scratch::with([example(uneven), example(detection(&[(BOX, 1, "a")]))]).into_tree();
    assert_eq!(tree.ls("export/coco/images"), "00000001.png");
    assert_says(&tree.text("export/README.txt"), &["Left out: 1 record whose box lists are uneven"]);
}
