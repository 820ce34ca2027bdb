//! Memory stays within the cache plus 64 MiB, whatever the number of datasets, keys, classes or readers.

use std::fs;

use crate::support::mounted::*;
use crate::support::*;

const ALLOWANCE_MIB: u64 = 64;

#[track_caller]
fn assert_within_bound(mount: &Mounted, cache_mib: u64) {
    let peak = mount.peak_mib();
    assert!(peak <= cache_mib + ALLOWANCE_MIB, "{peak} MiB with a cache of {cache_mib}");
}

#[test]
fn the_keys_of_many_datasets() {
    needs_fuse!();
    const DATASETS: usize = 100;
    const KEYS: usize = 400;
    let scratch = Scratch::new();
    let record = |n: i64| example((0..KEYS).map(|key| (format!("key{key}"), ints([n]))));
    let file = framed((0..10).map(record));
    for dataset in 0..DATASETS {
        scratch.write(&format!("data/set{dataset}/d.tfrecord"), &file);
    }
    let mount = scratch.mount("data --cache-size 8M");
    for dataset in 0..DATASETS {
        for view in ["arrays", "by"] {
            assert_eq!(fs::read_dir(mount.join(format!("set{dataset}/{view}"))).unwrap().count(), KEYS);
        }
        assert!(fs::metadata(mount.join(format!("set{dataset}/summary/schema.json"))).unwrap().len() > 0);
    }
    assert_within_bound(&mount, 8);

    // The first dataset's plans are long gone, and its paths still lead to the same things.
    assert_eq!(Npy::parse(&mount.read("set0/arrays/key7.npy")), Npy::ints(&[10], 0..10));
    assert_eq!(mount.read("set0/by/key7/3/00000003/key9.json"), b"[3]\n");
}

#[test]
fn readers_of_large_drawn_pictures() {
    needs_fuse!();
    let mut features = detection(&[([0.1, 0.1, 0.9, 0.9], 1, "thing")]);
    features.retain(|(key, _)| key != "image/encoded");
    let picture = encoded(&pixels(1500, 1200, 0), image::ImageFormat::Jpeg);
    features.push(("image/encoded".into(), strings([picture])));
    let scratch = Scratch::with(vec![example(features); 16]);
    let mount = scratch.mount("data --cache-size 32M");
    scratch
        .shell("for n in $(seq 0 15); do head -c 1000 mnt/records/$n/annotated.png | wc -c & done; wait")
        .ok();
    assert_within_bound(&mount, 32);
}

#[test]
fn guessing_at_records_that_inflate() {
    needs_fuse!();
    let inner = zlib(&example([("raw", strings([[0, 9].repeat(3 << 20)]))]));
    let scratch = Scratch::with(vec![example([("inner", strings([inner]))]); 32]);
    let mount = scratch.mount("data --cache-size 32M");
    assert!(mount.join("records/0/inner/raw.guess.npy").exists());
    assert_within_bound(&mount, 32);
}

#[test]
fn a_tree_that_is_dropped_closes_its_files() {
    let scratch = Scratch::with([example([("n", ints([1])), ("raw", strings([[1, 0, 2, 0]]))])]);
    let open_files = || {
        let targets =
            fs::read_dir("/proc/self/fd").unwrap().filter_map(|fd| fs::read_link(fd.ok()?.path()).ok());
        targets.filter(|target| target.starts_with(scratch.path(""))).count()
    };
    let tree = scratch.tree();
    for path in tree.files("").keys().filter(|path| !path.starts_with("by/")) {
        tree.bytes(path);
    }
    assert!(open_files() > 0);
    drop(tree);
    eventually("the files are closed", || open_files() == 0);
}

fn label_map(classes: usize) -> String {
    (1..=classes).map(|id| format!("item {{ id: {id} name: 'class {id}' }}\n")).collect()
}

#[test]
fn a_label_map_at_its_limit() {
    needs_fuse!();
    let scratch = Scratch::with([example(detection(&[([0.1, 0.1, 0.9, 0.9], 1, "class 1")]))]);
    scratch.write("data/map.pbtxt", label_map(100_000));
    let mount = scratch.mount("data --cache-size 32M");
    for file in ["summary/labels.json", "export/coco/annotations.json"] {
        assert!(String::from_utf8(mount.read(file)).unwrap().contains("\"class 100000\""), "{file}");
    }
    assert_within_bound(&mount, 32);
}

#[test]
fn a_label_map_past_its_limit_is_refused_in_every_form() {
    let scratch = Scratch::with([example([("label", ints([1]))])]);
    scratch.write("text.pbtxt", label_map(100_001));
    scratch.write("binary.pb", field(1, []).repeat(100_001));
    for map in ["text.pbtxt", "binary.pb"] {
        scratch.tfr(&format!("schema data --label-map {map}")).refuses(&[map, "100,000"]);
    }
}

#[test]
fn classes_past_the_limit_get_a_note() {
    let tree = Scratch::with((0..32_769).map(|id| example([("label", ints([id]))]))).into_tree();
    let labels = tree.json("summary/labels.json");
    assert_says(labels["label"]["note"].as_str().unwrap(), &["too many", "32,768"]);
}
