//! `--where`, `--rows` and `--sample`, and the files for reviewing boxes.

use crate::support::*;

const NAMES: [&str; 3] = ["cat", "dog", "tench, a fish"];

fn animal(n: i64) -> Vec<u8> {
    let mut features = vec![
        ("n", ints([n])),
        ("label", ints([n % 3 + 1])),
        ("score", floats([n as f32 / 10.0])),
        ("caption", strings([format!("animal {n}")])),
        ("tags", ints((0..n % 4).map(|tag| tag + n))),
        ("a=b", ints([n % 2])),
    ];
    if n % 5 == 0 {
        features.push(("rare", strings(["yes"])));
    }
    example(features)
}

fn animals() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("data/d-00000-of-00002.tfrecord", framed((0..12).map(animal)));
    scratch.write("data/d-00001-of-00002.tfrecord", gzip(&framed((12..30).map(animal))));
    let items = (1..).zip(NAMES).map(|(id, name)| format!("item {{ id: {id} name: '{name}' }}\n"));
    scratch.write("data/label_map.pbtxt", items.collect::<String>());
    scratch
}

#[track_caller]
fn chosen(scratch: &Scratch, options: &str) -> Vec<i64> {
    let out = scratch.shell(&format!("tfr dump data {options}")).ok().out;
    let number = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["features"]["n"][0].as_i64();
    out.lines().map(|line| number(line).unwrap()).collect()
}

#[test]
fn each_operator_chooses_what_it_says() {
    let scratch = animals();
    type Model = fn(i64) -> bool;
    let cases: [(&str, Model); 20] = [
        ("label=cat", |n| n % 3 == 0),
        ("label == 2", |n| n % 3 == 1),
        ("label=cat,2", |n| n % 3 < 2),
        ("label=tench, a fish", |n| n % 3 == 2),
        (r#"label="tench, a fish",dog"#, |n| n % 3 > 0),
        ("label!=cat,dog", |n| n % 3 == 2),
        ("label~fish", |n| n % 3 == 2),
        ("n<4", |n| n < 4),
        ("n<=4.5", |n| n <= 4),
        ("n>27", |n| n > 27),
        ("score>=2.7", |n| n >= 27),
        ("score=0.1", |n| n == 1),
        ("caption~al 2", |n| n == 2 || n >= 20),
        ("caption=animal 7,animal 13", |n| n == 7 || n == 13),
        ("tags=7", |n| (n..n + n % 4).contains(&7)),
        ("tags=[]", |n| n % 4 == 0),
        ("rare", |n| n % 5 == 0),
        ("!rare", |n| n % 5 != 0),
        ("rare!=no", |n| n % 5 == 0),
        ("a=b=1", |n| n % 2 == 1),
    ];
    for (condition, model) in cases {
        let expected: Vec<i64> = (0..30).filter(|&n| model(n)).collect();
        assert_eq!(chosen(&scratch, &format!("--where '{condition}'")), expected, "{condition}");
    }
    assert_eq!(chosen(&scratch, "--where rare --where label=cat"), [0, 15]);
}

#[test]
fn listed_rows_keep_their_order_and_can_be_traced() {
    let scratch = animals();
    scratch.write("rows.txt", "_record\r\n20\r\n10-13\r\n3\r\n20\r\n");
    assert_eq!(chosen(&scratch, "--rows rows.txt"), [20, 10, 11, 12, 13, 3, 20]);
    assert_eq!(chosen(&scratch, "--rows - --where 'n>=12' < rows.txt"), [20, 12, 13, 20]);
    let table = scratch.tfr("cat data --rows rows.txt -p summary/table.csv").ok().out;
    assert_says(
        &table,
        &["_record,_source_record,_shard,", "\n0,20,d-00001-of-00002.tfrecord,", "\n5,3,d-00000"],
    );
    assert_says(
        &scratch.tfr("show data --rows rows.txt").ok().out,
        &["Record 8 of d-00001-of-00002.tfrecord"],
    );
    let counts = scratch.tfr("count data --rows rows.txt -v").ok().out;
    assert_eq!(counts, "3\tdata/d-00000-of-00002.tfrecord\n4\tdata/d-00001-of-00002.tfrecord\n7\n");
}

#[test]
fn a_sample_is_fixed_by_its_seed() {
    let scratch = animals();
    let first = chosen(&scratch, "--sample 0.2");
    assert_eq!(first.len(), 6);
    assert!(first.is_sorted());
    assert_eq!(chosen(&scratch, "--sample 6 --seed 0"), first);
    assert_ne!(chosen(&scratch, "--sample 20% --seed 1"), first);
    assert_eq!(chosen(&scratch, "--sample 1.0").len(), 30);
    assert!(chosen(&scratch, "--sample 3 --where label=dog").iter().all(|n| n % 3 == 1));
    assert_says(&scratch.tfr("count data --sample 99").ok().err, &["only the 30 records"]);
}

#[test]
fn mistakes_are_named_with_the_nearest() {
    let scratch = animals();
    scratch.tfr("count data --where lable=cat").refuses(&["lable", "nearest are label"]);
    scratch.tfr("count data --where label=dgo").refuses(&["no class \"dgo\"", "nearest are dog"]);
    scratch.tfr("count data --where n=seven").refuses(&["is no number"]);
    scratch.tfr("count data --where n~7").refuses(&["holds numbers"]);
    scratch.write("far.txt", "1\n5-99999999999999\n");
    scratch.tfr("count data --rows far.txt").refuses(&["far.txt", "the data has 30 records"]);
    scratch.tfr("count data --rows absent.txt").refuses(&["absent.txt", "no such file"]);
    assert_says(&scratch.tfr("count data --sample 1.5").exits(2).err, &["a share above 0"]);
    assert_says(&scratch.tfr("count data --seed 1").ok().err, &["no effect"]);
}

#[test]
fn an_empty_subset_says_so_and_still_opens() {
    let scratch = animals();
    let run = scratch.tfr("ls data -lR --where rare=yse").ok();
    assert_says(&run.err, &["the subset is empty", "none of its 30 records", "the nearest is yes"]);
    assert_says(&run.out, &["export/table.parquet"]);
}

fn scene(n: i64) -> Vec<u8> {
    let boxes = [([0.1, 0.2, 0.6, 0.7], n % 3 + 1, NAMES[n as usize % 3]), ([0.5, 0.5, 1.5, 0.6], 7, "owl")];
    let mut features = detection(&boxes[..n as usize % 3]);
    features.push(("n".into(), ints([n])));
    features.push(("ragged".into(), floats(vec![n as f32; 300 + n as usize % 2 * 7])));
    features.push(("padding".into(), strings([noise(n as u64, 40_000 + n as usize)])));
    example(features)
}

/// The model is a file that holds just those records.
#[test]
fn a_subset_has_the_files_of_a_dataset_of_its_records() {
    let scratch = Scratch::with((0..150).map(scene));
    let label_map =
        "item { id: 2 name: 'dog' } item { id: 3 name: 'tench, a fish' } item { id: 7 name: 'owl' }";
    scratch.write("data/label_map.pbtxt", label_map);
    scratch.write("model/label_map.pbtxt", label_map);
    scratch.tree().text("summary/schema.txt");
    for rows in [vec![140, 2, 77, 2, 5], vec![1, 3, 5], vec![0, 3], (20..150).collect()] {
        scratch.write("model/d.tfrecord", framed(rows.iter().map(|&n| scene(n as i64))));
        let model = scratch.open("model", |_| {}).unwrap();
        let subset = scratch.tree_with(|options| options.rows = Some(rows.clone()));
        for view in ["arrays", "by", "export/yolo", "export/coco", "files/crops", "summary"] {
            let Ok(_) = model.find(view) else { continue };
            let files = model.files(view);
            assert_eq!(Vec::from_iter(subset.files(view).keys()), Vec::from_iter(files.keys()), "{rows:?}");
            for path in files.keys().filter(|path| !path.starts_with("by/")) {
                let names_its_files = ["table.csv", "problems.txt", "schema.txt", "schema.json"]
                    .iter()
                    .any(|name| path.ends_with(name));
                assert!(names_its_files || subset.bytes(path) == model.bytes(path), "{path} of {rows:?}");
            }
        }
    }
}

#[test]
fn a_subset_keeps_the_class_ids_of_its_source() {
    let scratch = Scratch::with((0..6).map(|n| example(detection(&[([0.1; 4], n + 1, &format!("c{n}"))]))));
    let subset = scratch.tree_with(|options| options.conditions = vec!["image/object/class/label=c4".into()]);
    assert!(subset.text("export/yolo/labels/00000000.txt").starts_with("4 "));
}

#[test]
#[cfg(feature = "fuse")]
fn narrow_keys_of_a_subset_read_no_picture() {
    mounted::needs_fuse!();
    let scratch = Scratch::with((0..150).map(scene));
    scratch.tfr("index data").ok();
    let mount = scratch.mount("data --where n>=10 --views arrays,export,summary");
    let before = mount.meter("source_bytes_read");
    assert_eq!(Npy::parse(&mount.read("arrays/n.npy")), Npy::ints(&[140], 10..150));
    mount.read("summary/boxes.csv");
    mount.read("export/coco/annotations.json");
    assert_eq!(mount.meter("source_bytes_read"), before);
    assert!(before < 100_000, "{before}");
}

#[test]
fn damage_in_a_subset_is_named_by_its_source() {
    let mut file = framed(numbered(0..6));
    let offset = framed(numbered(0..4)).len() + 15;
    file[offset] ^= 1;
    let scratch = Scratch::new();
    scratch.write("data/d.tfrecord", file);
    scratch.write("rows.txt", "4\n3");
    assert_says(
        &scratch.tfr("check data --rows rows.txt").exits(1).out,
        &["d.tfrecord, record 4 (0 of the dataset)"],
    );
    assert_eq!(scratch.tfr("count data --where n>2").exits(1).out, "2\n");
    let skipping = scratch.tfr("dump data --rows rows.txt --skip-damaged").exits(1).out;
    assert_says(&skipping, &["record 5", "record 3"]);
}

#[test]
fn each_box_has_a_row_and_a_crop() {
    let tree = Scratch::with((0..3).map(scene)).into_tree();
    let expected = "\
_record,box,class_id,class,xmin,ymin,xmax,ymax,width,height,picture_width,picture_height,is_crowd
1,0,2,dog,0.1,0.2,0.6,0.7,100.00,50.00,200,100,0
2,0,3,\"tench, a fish\",0.1,0.2,0.6,0.7,100.00,50.00,200,100,0
2,1,7,owl,0.5,0.5,1.5,0.6,200.00,10.00,200,100,0
";
    assert_eq!(tree.text("summary/boxes.csv"), expected);
    assert_eq!(tree.ls("files/crops"), "dog owl tench, a fish");
    assert_eq!(tree.ls("files/crops/owl"), "00000002-1.png");
    assert!(tree.find("files/crops/owl/00000002-0.png").is_err());
    for (path, [x, y, width, height]) in
        [("dog/00000001-0", [20, 20, 100, 50]), ("owl/00000002-1", [100, 50, 100, 10])]
    {
        let crop = image::load_from_memory(&tree.bytes(&format!("files/crops/{path}.png"))).unwrap();
        assert_eq!(
            crop.to_rgb8(),
            image::imageops::crop_imm(&pixels(200, 100, 0), x, y, width, height).to_image()
        );
    }
}

#[test]
fn pictures_that_splits_nearly_share_are_a_note() {
    let picture = |seed: u64, side: u32, format| {
        let coarse = image::RgbImage::from_raw(8, 8, noise(seed, 192)).unwrap();
        let smooth = image::imageops::resize(&coarse, side, side, image::imageops::FilterType::Triangle);
        example([("image", strings([encoded(&smooth, format)]))])
    };
    let scratch = Scratch::new();
    scratch.write(
        "data/test/d.tfrecord",
        framed((0..20).map(|seed| picture(seed, 96, image::ImageFormat::Png))),
    );
    scratch.write(
        "data/train/d.tfrecord",
        framed((17..40).map(|seed| picture(seed, 70, image::ImageFormat::Jpeg))),
    );
    let report = scratch.tfr("check data --deep --json").ok().json();
    let note = &report["notes"][0];
    assert_eq!(
        (&note["kind"], &note["dataset"], &note["count"]),
        (&"near_duplicate".into(), &"train".into(), &3.into())
    );
    assert_says(note["first"][0]["cause"].as_str().unwrap(), &["record 17 of d.tfrecord, in test"]);
}

#[test]
fn a_subset_of_single_lines_has_its_text_file_whatever_the_other_records_hold() {
    let text = |n: usize| format!("{n}{}", if n == 9 { "\nmore" } else { "" }).repeat(500);
    let scratch = Scratch::with((0..10).map(|n| example([("t", strings([text(n)]))])));
    scratch.tfr("index data").ok();
    let lines = scratch.shell("echo 0-1 | tfr cat data --rows - -p arrays/t.txt").ok().out;
    assert_eq!(lines, format!("{}\n{}\n", text(0), text(1)));
}
