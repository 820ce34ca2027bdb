//! Metadata files: known by their content, found in the folder above, and applied only where they fit.

use serde_json::{Value, json};

use crate::support::*;

const MIXER: &str = r#"{"patchDimensions": [16, 16], "patchesPerRow": 2, "totalPatches": 4}"#;
const TFDS_FEATURES: &str = r#"{"featuresDict": {"features": {
    "m": {"tensor": {"shape": {"dimensions": ["2", "2"]}, "dtype": "float32"}, "description": "A small\n  matrix."},
    "label": {"classLabel": {"numClasses": "2"}}}}}"#;

fn raw_floats(values: impl IntoIterator<Item = u16>) -> Vec<u8> {
    values.into_iter().flat_map(|value| f32::from(value).to_le_bytes()).collect()
}

fn patch(side: usize) -> Vec<u8> {
    example([("B2", floats(vec![0.5; side * side]))])
}

fn matrix(label: i64) -> Vec<u8> {
    example([("m", floats([1.0, 2.0, 3.0, 4.0])), ("label", ints([label]))])
}

/// Three steps of six particles in two dimensions.
fn trajectory() -> Vec<u8> {
    let types = [5i64; 6].map(i64::to_le_bytes).concat();
    let steps = (0..3).map(|step| strings([raw_floats(12 * step..12 * step + 12)])).collect();
    let contexts = (0..3).map(|step| strings([raw_floats([step])])).collect();
    sequence([("particle_type", strings([types]))], [("position", steps), ("step_context", contexts)])
}

fn simulation(dim: u64, sequence_length: u64) -> String {
    json!({"bounds": [], "vel_mean": [], "context_mean": [0.5], "dim": dim, "sequence_length": sequence_length})
        .to_string()
}

fn genome(sequence_bytes: usize) -> Vec<u8> {
    example([("sequence", strings([vec![1; sequence_bytes]])), ("target", strings([[0, 0x3c].repeat(6)]))])
}

fn statistics(is_numbered: bool, targets: u64) -> String {
    json!({"seq_length": 8, "seq_1hot": is_numbered, "pool_width": 4, "target_length": 2, "num_targets": targets})
        .to_string()
}

fn graph(prefix: &str) -> Vec<u8> {
    let features = [
        ("context/year", ints([1999])),
        ("nodes/paper.#size", ints([4])),
        ("nodes/paper.feat", floats([0.5; 24])),
        ("nodes/paper.seen", ints([0, 1, 1, 0])),
        ("nodes/paper.words", floats([0.5; 10])),
        ("nodes/paper.words.d1", ints([1, 1, 3, 0])),
    ];
    example(features.map(|(key, feature)| (format!("{prefix}{key}"), feature)))
}

fn graph_schema(width: u64) -> String {
    format!(
        "# A schema\ncontext {{ features {{ key: 'year' value {{ dtype: DT_INT32 }} }} }}
        node_sets {{ value {{
          features {{ key: 'feat' value {{ description: 'Its ' 'topics' dtype: DT_FLOAT [a.b] {{ c: 1 }}
            shape {{ dim {{ size: {width} }} }} }} }}
          features: [{{ key: 'seen' value {{ dtype: DT_BOOL }} }},
            {{ key: 'words' value <dtype: DT_FLOAT shape {{ dim {{ size: -1 }} dim {{ size: 2 }} }}> }}]
          metadata {{ filename: 'papers.csv' }} }} key: 'paper' }}
        edge_sets {{ key: 'cites' value {{ source: 'paper' target: 'paper' }} }}"
    )
}

fn birds(names: Value) -> String {
    json!({"__class__": "DatasetSpecification", "images_per_class": {}, "class_names": names}).to_string()
}

/// `{"obs": TensorSpec(shape, dtype)}` as TensorFlow serializes it.
fn agents_spec(dtype: u8, shape: &[u8]) -> Vec<u8> {
    let dims: Vec<u8> = shape.iter().flat_map(|&size| field(2, [0x08, size])).collect();
    let tensor = field(33, [field(2, dims), vec![0x18, dtype]].concat());
    framed([field(53, field(1, [field(1, "obs"), field(2, tensor)].concat()))])
}

fn type_of(scratch: &Scratch, source: &str, key: &str) -> String {
    let array = scratch.open(source, |_| {}).unwrap().npy(&format!("records/0/{key}.npy"));
    format!("{} {:?}", array.descr, array.shape)
}

#[track_caller]
fn assert_quiet(scratch: &Scratch, source: &str) {
    assert_eq!(scratch.tfr(&format!("check {source}")).ok().err, "");
}

#[test]
fn each_kind_is_known_under_any_name_beside_the_data_or_above_it() {
    let cells = r#"{"features": {"cells": {"dtype": "int32", "shape": [1, -1, 3]}}}"#;
    let observation = example([("obs", strings([[1; 12]]))]);
    let cases = [
        (patch(16), "json", Vec::from(MIXER), "B2", "<f4 [16, 16]"),
        (example([("QA", strings([[9; 256]]))]), "json", MIXER.into(), "QA", "|u1 [16, 16]"),
        (matrix(0), "json", TFDS_FEATURES.into(), "m", "<f4 [2, 2]"),
        (example([("cells", strings([[1; 48]]))]), "json", cells.into(), "cells", "<i4 [1, 4, 3]"),
        (trajectory(), "json", simulation(2, 2).into(), "position", "<f4 [3, 6, 2]"),
        (genome(8), "json", statistics(true, 3).into(), "target", "<f2 [2, 3]"),
        (genome(32), "JSON", statistics(false, 3).into(), "sequence", "|u1 [8, 4]"),
        (graph(""), "pbtxt", graph_schema(6).into(), "nodes/paper.feat", "<f4 [4, 6]"),
        (graph("g/"), "textproto", graph_schema(6).into(), "g/nodes/paper.feat", "<f4 [4, 6]"),
        (observation, "spec", agents_spec(5, &[2, 3]), "obs", "<i2 [2, 3]"),
    ];
    for (record, extension, sidecar, key, expected) in cases {
        for folder in ["data/", ""] {
            let scratch = Scratch::with([&record]);
            scratch.write(&format!("{folder}about.{extension}"), &sidecar);
            for source in ["data", "data/d.tfrecord", "data/*.tfrecord"] {
                assert_eq!(type_of(&scratch, source, key), expected, "{folder} {source}");
            }
            assert_quiet(&scratch, "data");
            assert_says(&scratch.shell("cd data; tfr cat d.tfrecord -p README.txt").ok().out, &["about."]);
            let scans = scratch.shell("tfr index data/d.tfrecord; tfr index data; ls cache/*/*.scan | wc -l");
            assert!(scans.ok().out.ends_with("\n1\n"), "one scan serves a file and its folder");
        }
    }
}

#[test]
fn a_graph_schema_with_a_list_for_a_type_is_passed_over_with_its_cause() {
    for list in ["['DT_FLOAT']", "["] {
        let scratch = Scratch::with([graph("")]);
        scratch.write("data/graph_schema.pbtxt", graph_schema(6).replacen("DT_FLOAT", list, 1));
        assert_says(&scratch.shell("timeout 60 tfr show data").ok().err, &["expected a type"]);
    }
}

#[test]
fn a_repaired_copy_no_longer_states_the_number_of_patches() {
    let mut file = framed([patch(16), patch(16)]);
    *file.last_mut().unwrap() ^= 1;
    let scratch = Scratch::new();
    scratch.write("data/d.tfrecord", file);
    scratch.write("data/mixer.json", r#"{"patchDimensions": [16, 16], "totalPatches": 2}"#);
    scratch.tfr("write data out --skip-damaged").exits(1);
    let kept = scratch.shell("cat out/*.json").ok().out;
    assert!(kept.contains("patchDimensions") && !kept.contains("totalPatches"), "{kept}");
}

#[test]
fn the_values_are_the_stored_ones() {
    let scratch = Scratch::with([trajectory()]);
    scratch.write("data/metadata.json", format!("\u{feff}{}\r\n", simulation(2, 2)));
    let tree = scratch.tree();
    assert_eq!(tree.npy("records/0/position.npy"), Npy::new("<f4", &[3, 6, 2], raw_floats(0..36)));
    assert_eq!(tree.npy("records/0/particle_type.npy"), Npy::ints(&[6], [5; 6]));
    assert_eq!(tree.npy("records/0/step_context.npy"), Npy::floats(&[3, 1], [0.0, 1.0, 2.0]));

    let scratch = Scratch::with([graph("")]);
    scratch.write("data/graph_schema.pbtxt", graph_schema(6));
    let tree = scratch.tree();
    assert_eq!(tree.npy("records/0/nodes/paper.seen.npy"), Npy::new("|b1", &[4], [0, 1, 1, 0]));
    assert_eq!(tree.npy("records/0/nodes/paper.words.npy").shape, [5, 2]);
    assert_eq!(tree.npy("arrays/context/year.npy"), Npy::new("<i4", &[1], 1999i32.to_le_bytes()));
    assert_says(&tree.text("README.txt"), &["Its topics"]);
}

#[test]
fn what_does_not_fit_is_not_applied_and_that_is_said() {
    let observation = example([("obs", floats([0.0; 5]))]);
    let cases: [(Vec<u8>, &str, Vec<u8>, &str); 9] = [
        (patch(15), "d.json", MIXER.into(), "225 values have no one shape"),
        (patch(15), "d-mixer.json", MIXER.into(), "225 values have no one shape"),
        (trajectory(), "metadata.json", simulation(3, 2).into(), "12 values for 6 particles, and dim is 3"),
        (trajectory(), "metadata.json", simulation(2, 9).into(), "3 steps, and sequence_length is 9"),
        (
            genome(8),
            "../statistics.json",
            statistics(true, 4).into(),
            "6 values cannot have the shape (2, 4)",
        ),
        (graph(""), "graph_schema.pbtxt", graph_schema(8).into(), "24 values, and not 4 of the shape (8,)"),
        (observation, "d.tfrecord.spec", agents_spec(1, &[4]), "5 values cannot have the shape (4,)"),
        (matrix(2), "dataset_spec.json", birds(json!({"0": "a"})).into(), "class 2 is not among"),
        (matrix(2), "label.labels.txt", "cat\ndog\n".into(), "class 2, and label.labels.txt has 2 names"),
    ];
    for (record, name, sidecar, reason) in cases {
        let scratch = Scratch::with([record]);
        let plain = scratch.tree().text("records/0/record.txt");
        scratch.write(&format!("data/{name}"), sidecar);
        assert_eq!(scratch.tree().text("records/0/record.txt"), plain);
        let words = [name.trim_start_matches("../"), "is not applied", reason];
        assert_says(&scratch.tfr("check data").ok().err, &words);
        assert_says(&scratch.tree().text("README.txt"), &words);
    }

    let scratch = Scratch::with(numbered(0..1));
    scratch.write("statistics.json", statistics(true, 3));
    assert_quiet(&scratch, "data");
    scratch.write("data/statistics.json", statistics(true, 3));
    assert_says(&scratch.tfr("check data").ok().err, &["statistics.json is not applied", "Basenji"]);
}

#[test]
fn an_odd_or_damaged_first_record_does_not_cost_the_others_their_metadata() {
    let scratch = Scratch::new();
    let mut file = framed([genome(8), genome(7), genome(8), genome(8)]);
    file[20] ^= 1;
    scratch.write("data/d-0.tfr", zlib(b""));
    scratch.write("data/d-1.tfr", zlib(&file));
    scratch.write("statistics.json", statistics(true, 3));
    assert_eq!(scratch.tree().npy("records/2/sequence.npy"), Npy::new("|u1", &[8], [1; 8]));
    assert_says(&scratch.tfr("check data").exits(1).out, &["7 values cannot have the shape (8,)"]);
}

#[test]
fn unrelated_files_cause_no_warning_and_broken_sidecars_do() {
    let contents = [
        "",
        "[1, 2]",
        "{\"a\": 1}\n{\"a\": 2}\n",
        r#"{"type": "FeatureCollection", "features": [{"type": "Feature"}], "text": {"a": 1}}"#,
        r#"{"dim": 512, "sequence_length": 128, "class_names": ["a"], "seq_length": 4}"#,
        r#"{"features": {"x": {"dtype": "int32", "shape": [2]}}, "splits": {"train": {}}}"#,
    ];
    for content in contents {
        let scratch = Scratch::with(numbered(0..1));
        let mut names = vec!["meta.json", "metadata.json", "statistics.json", "dataset_spec.json", "d.json"];
        names.extend(["build.spec", "config.pbtxt", "words.labels.txt"]);
        if serde_json::from_str::<Value>(content).is_ok() {
            names.extend(["features.json", "dataset_info.json", "audio_mixer.json"]);
        }
        for name in names {
            scratch.write(&format!("data/{name}"), content);
            scratch.write(name, content);
        }
        assert_quiet(&scratch, "data");
    }

    let scratch = Scratch::with([trajectory()]);
    scratch.write("data/metadata.json", &simulation(2, 2)[..30]);
    scratch.write("data/graph_schema.pbtxt", "node_sets {\n key: paper }");
    let words = ["metadata.json: not valid JSON", "graph_schema.pbtxt: line 2: expected a name in quotes"];
    assert_says(&scratch.tfr("check data").exits(1).out, &words);
}

#[test]
fn each_export_in_a_folder_gets_the_file_that_is_named_after_it() {
    let scratch = Scratch::new();
    for (name, sidecar, [width, height]) in [("a", "a-mixer.json", [3, 2]), ("a-b", "a-b.json", [2, 3])] {
        scratch.write(&format!("data/{name}-00000.tfrecord"), framed([example([("B2", floats([0.0; 6]))])]));
        scratch.write(&format!("data/{sidecar}"), json!({"patchDimensions": [width, height]}).to_string());
    }
    let shape = |dataset: &str| scratch.tree().npy(&format!("{dataset}/records/0/B2.npy")).shape;
    assert_eq!([shape("a-00000"), shape("a-b-00000")], [[2, 3], [3, 2]]);
    assert_quiet(&scratch, "data");

    scratch.write("data/a-mixer.json", "{}");
    scratch.write("data/x.json", r#"{"patchDimensions": [3, 2]}"#);
    assert_eq!(shape("a-00000"), [6]);
    assert_says(&scratch.tfr("count data").ok().err, &["x.json is not applied: it contradicts a-b.json"]);
}

#[test]
fn class_names_reach_down_only_to_their_own_files() {
    let scratch = Scratch::new();
    let name_in = |source: &str| {
        let classes =
            scratch.open(source, |_| {}).unwrap().json("summary/labels.json")["label"]["classes"].take();
        classes.as_array().unwrap().iter().find(|class| class["id"] == 1).unwrap()["name"].clone()
    };
    for file in ["birds/1.tfrecords", "birds/some/1.tfrecords", "birds/other/d.tfrecords"] {
        scratch.write(file, framed([matrix(1)]));
    }
    scratch.write("birds/dataset_spec.json", birds(json!({"0": "heron", "1": "kite"})));
    assert_eq!([name_in("birds/1.tfrecords"), name_in("birds/some")], ["kite", "kite"]);
    assert_eq!(name_in("birds/other"), Value::Null);

    for file in ["toy/train/toy-train.tfrecord-00000-of-00001", "toy/other/d.tfrecord"] {
        scratch.write(file, framed([matrix(1)]));
    }
    scratch.write("toy/label.labels.txt", "cat\ndog\n");
    assert_eq!(name_in("toy/train"), Value::Null);
    scratch.write("toy/dataset_info.json", r#"{"name": "toy", "splits": [{"name": "train"}]}"#);
    assert_eq!([name_in("toy/train"), name_in("toy/other")], [json!("dog"), Value::Null]);
    scratch.write("toy/features.json", TFDS_FEATURES);
    assert_eq!([name_in("toy/train"), name_in("toy/other")], [json!("dog"), Value::Null]);
}

#[test]
fn a_template_of_tfds_may_put_shards_in_folders() {
    for folder in ["{SPLIT}", "files/{DATASET}/{SPLIT}"] {
        let scratch = Scratch::new();
        let template = format!("{folder}/{{DATASET}}.{{FILEFORMAT}}-{{SHARD_X_OF_Y}}");
        let split = |name| json!({"name": name, "shardLengths": ["1"], "filepathTemplate": template});
        let info = json!({"name": "toy", "splits": [split("train"), split("test")]});
        scratch.write("data/dataset_info.json", info.to_string());
        scratch.write("data/features.json", TFDS_FEATURES);
        let folder = format!("data/{}", folder.replace("{DATASET}", "toy").replace("{SPLIT}", "test"));
        scratch.write(&format!("{folder}/toy.tfrecord-00000-of-00001"), framed([matrix(0), matrix(1)]));
        for source in ["data", &folder] {
            assert_eq!(type_of(&scratch, source, "m"), "<f4 [2, 2]");
        }
        assert_says(&scratch.tfr("check data").exits(1).out, &["2 records, but dataset_info.json says 1"]);
    }
}

#[test]
fn older_tfds_states_classes_pictures_and_shapes_in_several_files() {
    let grey = image::GrayImage::from_pixel(4, 2, [7].into());
    let mut picture = std::io::Cursor::new(Vec::new());
    grey.write_to(&mut picture, image::ImageFormat::Png).unwrap();
    let scratch = Scratch::with([example([
        ("image", strings([picture.into_inner()])),
        ("image/kind", ints([0])),
        ("m", floats([0.0; 6])),
        ("objects/bbox", floats([0.0, 0.25, 0.5, 0.75])),
        ("objects/label", ints([1])),
    ])]);
    scratch.write("data/image.image.json", r#"{"encoding_format": "png", "shape": [-1, -1, 3]}"#);
    scratch.write("data/image.kind.labels.txt", "day\nnight\n");
    scratch.write("data/objects-label.labels.txt", "cat\ndog\n");
    let schema = json!({"feature": [{"name": "m", "shape": {"dim": [{"size": "-1"}, {"size": "3"}]}}]});
    scratch.write("data/dataset_info.json", json!({"splits": [], "schema": schema}).to_string());
    let tree = scratch.tree();
    assert_eq!(tree.npy("records/0/image.npy"), Npy::new("|u1", &[2, 4, 3], [7; 24]));
    assert_eq!(tree.npy("records/0/m.npy").shape, [2, 3]);
    assert_eq!(tree.ls("export/imagefolder").split(' ').next(), Some("day"));
    assert_eq!(tree.text("export/yolo/labels/00000000.txt"), "1 0.5 0.25 0.5 0.5\n");
    assert_quiet(&scratch, "data");
}

#[test]
fn descriptions_are_shown() {
    let scratch = Scratch::with([matrix(0)]);
    scratch.write("data/features.json", TFDS_FEATURES);
    let info = json!({
        "name": "toy", "version": "1.0.0", "description": "Toys.\n\nAll \u{1b}of them.", "citation": "@misc{toy}",
        "location": {"urls": ["https://example.org/toy"]},
    });
    scratch.write("data/dataset_info.json", info.to_string());
    let tree = scratch.tree();
    let readme = tree.text("README.txt");
    assert_says(
        &readme,
        &["toy 1.0.0", "  Toys.\n\n  All ", "example.org/toy", "@misc{toy}", "A small matrix."],
    );
    assert!(!readme.contains('\u{1b}'));
    assert_says(&tree.text("summary/schema.txt"), &["A small matrix."]);
    let schema = tree.json("summary/schema.json");
    assert_eq!(schema["description"], info["description"]);
    assert_eq!(schema["features"]["m"]["description"], "A small\n  matrix.");
}

#[test]
fn few_of_many_files_are_looked_into() {
    let scratch = Scratch::with([patch(16)]);
    for number in 0..2000 {
        scratch.write(&format!("data/a{number}.json"), "{}");
    }
    scratch.write("data/coco.json", " ".repeat(1 << 20) + "{}");
    scratch.write("data/scene.json", MIXER);
    assert_eq!(type_of(&scratch, "data", "B2"), "<f4 [16, 16]");
    let trace = scratch.tfr("count data/d.tfrecord -vv").ok().err;
    assert!((1..20).contains(&trace.matches(".json: read").count()) && !trace.contains("coco"), "{trace}");
}

#[cfg(feature = "remote")]
mod in_buckets {
    use super::*;
    use crate::support::server::Server;

    #[test]
    fn the_folder_above_costs_one_listing_and_may_be_closed() {
        let scratch = Scratch::new();
        let objects = [
            ("set/tfrecords/d.tfrecord", framed([genome(8)])),
            ("set/statistics.json", statistics(true, 3).into()),
        ];
        let others = (0..3000).map(|number| (format!("set/z{number}.json"), b"{}".into()));
        let server =
            Server::new(objects.map(|(key, bytes)| (key.to_owned(), bytes)).into_iter().chain(others));
        let show = || server.run(&scratch, TFR, "show s3://bucket/set/tfrecords/").ok();
        assert_says(&show().out, &["float16 (2, 3)"]);
        assert!(server.state().requests <= 8, "{}", server.state().requests);

        server.rewrite(|request, answer| {
            if request.query.contains("list-type") && !request.query.contains("tfrecords") {
                answer.status = 403;
            }
        });
        let closed = show();
        assert_eq!(closed.err, "");
        assert!(!closed.out.contains("float16 (2, 3)"));
    }

    #[test]
    fn the_same_unrelated_file_in_every_folder_is_soon_left_alone() {
        let folder = |number| {
            [
                (format!("{number}/d.tfrecord"), framed(numbered(0..1))),
                (format!("{number}/metadata.json"), b"{}".into()),
            ]
        };
        let server = Server::new((0..100).flat_map(folder));
        server.run(&Scratch::new(), TFR, "ls s3://bucket/").ok();
        assert_eq!(server.state().log.iter().filter(|request| request.path.ends_with(".json")).count(), 4);
    }
}
