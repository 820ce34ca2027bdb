//! No reader ends up with other classes than the stored ones without being told.

use serde_json::json;

use crate::support::*;

const BOX: [f32; 4] = [0.25, 0.5, 0.75, 1.0];

fn classified(labels: impl IntoIterator<Item = Feature>) -> Scratch {
    Scratch::with(
        labels.into_iter().map(|label| example([("image", strings([png(1, 1, 0)])), ("label", label)])),
    )
}

fn with_ids(ids: impl IntoIterator<Item = i64>) -> Scratch {
    classified(ids.into_iter().map(|id| ints([id])))
}

/// The rows of the last table of ids in export/README.txt.
fn mapping(readme: &str) -> Vec<String> {
    let lines = readme.rsplit("NAME\n").next().unwrap().lines().take_while(|line| !line.is_empty());
    lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn numbered_class_folders_sort_as_numbers_and_their_plain_names_still_open() {
    let tree = with_ids(0..12).into_tree();
    assert_eq!(tree.ls("export/imagefolder"), "00 01 02 03 04 05 06 07 08 09 10 11");
    assert_eq!(tree.ls("export/imagefolder/2"), "00000002.png");
    assert_says(&tree.text("export/README.txt"), &["are the stored ones"]);
}

#[test]
fn ids_that_a_reader_renumbers_are_mapped_in_the_readme() {
    assert_eq!(
        mapping(&with_ids([10, 1, 5]).tree().text("export/README.txt")),
        ["0 1 01", "1 5 05", "2 10 10"]
    );
    let scratch = with_ids([0, 1]);
    scratch.write("data/m.pbtxt", "item { id: 0 name: 'zebra' } item { id: 1 name: 'ant' }");
    assert_eq!(mapping(&scratch.tree().text("export/README.txt")), ["0 1 ant", "1 0 zebra"]);
}

#[test]
fn minus_one_is_no_label_unless_the_other_class_is_plus_one() {
    let tree = with_ids([0, -1, 1, -1]).into_tree();
    assert_eq!(tree.ls("export/imagefolder"), "0 1");
    assert_says(&tree.text("export/README.txt"), &["are the stored ones", "2 records whose class is -1"]);
    let labels = &tree.json("summary/labels.json")["label"];
    assert_eq!((labels["classes"].as_array().unwrap().len(), &labels["unlabelled"]), (2, &json!(2)));

    let tree = with_ids([1, -1]).into_tree();
    assert_eq!(tree.ls("export/imagefolder"), "-1 1");
    assert_eq!(mapping(&tree.text("export/README.txt")), ["0 -1 -1", "1 1 1"]);
}

#[test]
fn a_background_and_a_box_without_a_label_shift_no_class() {
    let scratch = Scratch::with([example(detection(&[(BOX, 1, ""), (BOX, -1, ""), (BOX, 2, "")]))]);
    let items = "item { id: 0 name: 'background' } item { id: 1 name: 'cat' } item { id: 2 name: 'dog' }";
    scratch.write("data/m.pbtxt", items);
    let tree = scratch.tree();
    assert_says(&tree.text("export/yolo/data.yaml"), &["names: [\"cat\", \"dog\"]"]);
    assert_eq!(tree.text("export/yolo/labels/00000000.txt"), "0 0.5 0.75 0.5 0.5\n1 0.5 0.75 0.5 0.5\n");
    assert_eq!(mapping(&tree.text("export/README.txt")), ["0 1 cat", "1 2 dog"]);
    let coco = tree.json("export/coco/annotations.json");
    let ids = |list: &str, member: &str| -> Vec<_> {
        coco[list].as_array().unwrap().iter().map(|entry| entry[member].as_i64().unwrap()).collect()
    };
    assert_eq!([ids("categories", "id"), ids("annotations", "category_id")], [[1, 2], [1, 2]]);
}

#[test]
fn a_crowd_is_marked_in_coco_and_left_out_of_yolo() {
    let mut features = detection(&[(BOX, 1, "a"), ([0.0, 0.0, 1.0, 1.0], 1, "a")]);
    features.push(("image/object/is_crowd".into(), ints([0, 1])));
    let tree = Scratch::with([example(features)]).into_tree();
    assert_eq!(tree.text("export/yolo/labels/00000000.txt"), "0 0.5 0.75 0.5 0.5\n");
    assert_eq!(tree.json("export/coco/annotations.json")["annotations"][1]["iscrowd"], 1);
    assert_says(&tree.text("export/README.txt"), &["1 crowd region from yolo/"]);
}

#[test]
fn details_that_cannot_be_paired_with_boxes_cost_only_themselves() {
    let mut features = detection(&[(BOX, 1, "a")]);
    features.push(("image/object/area".into(), floats([36.1])));
    features.push(("image/object/mask".into(), strings([b"\xff"])));
    features.push(("image/object/keypoint/x".into(), floats([0.5])));
    let tree = Scratch::with([example(features)]).into_tree();
    let object = &tree.json("export/coco/annotations.json")["annotations"][0];
    assert_eq!((&object["area"], &object["segmentation"]), (&json!(36.1), &json!([])));
    assert_says(&tree.warnings().join("\n"), &["mask of it is no picture", "keypoints cannot be paired"]);
}

#[test]
fn whole_floats_are_classes_and_measurements_are_none() {
    let tree = classified([1.0, 2.0, 1.0].map(|label| floats([label]))).into_tree();
    assert_eq!([tree.ls("by/label"), tree.ls("export/imagefolder/1")], ["1 2", "00000000.png 00000002.png"]);

    let tree = classified([1.0, 2.5].map(|label| floats([label]))).into_tree();
    assert_eq!([tree.ls("by"), tree.ls("export")], ["", "README.txt table.parquet"]);
    assert_eq!(tree.json("summary/labels.json"), json!({}));

    let tree =
        Scratch::with((0..6u8).map(|row| example([("cover", floats([f32::from(row % 2)]))]))).into_tree();
    let classes = json!([{"id": 0, "name": null, "count": 3}, {"id": 1, "name": null, "count": 3}]);
    assert_eq!(tree.json("summary/labels.json")["cover"]["classes"], classes);
}

#[test]
fn a_class_is_found_by_its_name() {
    let scratch = with_ids([1, 2, 2]);
    scratch.write("data/m.pbtxt", "item { id: 1 name: 'cat' } item { id: 2 name: 'a/b' }");
    let tree = scratch.tree();
    assert_eq!([tree.ls("by/label"), tree.ls("by/label/a%2Fb")], ["1 2", "00000001 00000002"]);
}
