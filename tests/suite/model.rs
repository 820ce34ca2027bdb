//! Generated records against a simple model of the layout, on the tree and through a mount.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};
use tfr_mount::Node;

use crate::support::*;

const KEYS: [&str; 7] = ["a", "a/b", "a/b/c", "größe", "with blank", "x/v0", "x/v1"];

enum Expected {
    Bytes(Vec<u8>),
    Json(Value),
    Array(Npy),
    Anything,
}

type Files = BTreeMap<String, Expected>;

fn feature(rng: &mut Rng, key: &str, files: &mut Files) -> Feature {
    let length = [0, 1, 1, 2, 40][rng.usize(..5)];
    let mut expect = |suffix: &str, expected| drop(files.insert(format!("{key}{suffix}"), expected));
    match rng.u8(..6) {
        0 => {
            let values: Vec<i64> = (0..length).map(|_| rng.i64(..) >> rng.u8(..64)).collect();
            expect(".json", Expected::Json(json!(values)));
            expect(".npy", Expected::Array(Npy::ints(&[length], values.clone())));
            ints(values)
        }
        1 => {
            let values: Vec<f32> = (0..length).map(|_| f32::from(rng.i8(..)) / 8.0).collect();
            expect(".json", Expected::Json(json!(values)));
            expect(".npy", Expected::Array(Npy::floats(&[length], values.clone())));
            floats(values)
        }
        2 => {
            let values: Vec<String> =
                (0..length).map(|_| ["", "é\"\\", "two\nlines", "word"][rng.usize(..4)].into()).collect();
            expect(
                ".txt",
                Expected::Bytes(values.iter().flat_map(|value| format!("{value}\n").into_bytes()).collect()),
            );
            strings(values)
        }
        3 => {
            let (width, height, shade) = (rng.u32(1..40), rng.u32(1..40), rng.u8(..));
            expect(".png", Expected::Bytes(png(width, height, shade)));
            expect(
                ".npy",
                Expected::Array(Npy::new(
                    "|u1",
                    &[height as usize, width as usize, 3],
                    pixels(width, height, shade).into_raw(),
                )),
            );
            strings([png(width, height, shade)])
        }
        4 => {
            let values: Vec<Vec<u8>> = (0..length.max(1))
                .map(|_| [vec![0], noise(rng.u64(..), rng.usize(..9000))].concat())
                .collect();
            for (index, value) in values.iter().enumerate() {
                expect(
                    &if values.len() == 1 { ".bin".into() } else { format!("/{index:04}.bin") },
                    Expected::Bytes(value.clone()),
                );
            }
            strings(values)
        }
        _ => {
            expect(".json", Expected::Json(Value::Null));
            Feature::default()
        }
    }
}

/// A dataset, and all that its `records/` must list.
fn generate(seed: u64) -> (Scratch, Files) {
    let (rng, scratch, mut all) = (&mut Rng::with_seed(seed), Scratch::new(), Files::new());
    let mut payloads = Vec::new();
    for number in 0..rng.usize(1..10) {
        let mut files = Files::from([
            ("record.txt".into(), Expected::Anything),
            ("record.json".into(), Expected::Anything),
        ]);
        let keys = rng.choose_multiple(KEYS, seed as usize % 8);
        payloads.push(example(keys.into_iter().map(|key| (key, feature(rng, key, &mut files)))));
        all.extend(
            files.into_iter().map(|(path, expected)| (format!("records/{number:08}/{path}"), expected)),
        );
    }
    let (first, second) = payloads.split_at(rng.usize(..=payloads.len()));
    scratch.write("data/d-00000-of-00002", framed(first));
    scratch.write("data/d-00001-of-00002", [gzip, zlib][seed as usize % 2](&framed(second)));
    (scratch, all)
}

fn check(path: &str, bytes: &[u8], expected: &Expected) {
    match expected {
        Expected::Bytes(expected) => assert_eq!(bytes, expected, "{path}"),
        Expected::Json(expected) => {
            assert_eq!(serde_json::from_slice::<Value>(bytes).unwrap(), *expected, "{path}")
        }
        Expected::Array(expected) => assert_eq!(Npy::parse(bytes), *expected, "{path}"),
        Expected::Anything => assert!(!bytes.is_empty(), "{path}"),
    }
}

/// The keys change their meaning at random, so some have a majority and odd records.
fn has_an_odd_row(path: &str, file: &Node) -> bool {
    let Err(error) = file.read(0, usize::MAX) else { return false };
    assert!(path.contains("arrays/"), "{path}: {error}");
    assert_says(&error.to_string(), &["something else than in most records"]);
    true
}

#[test]
fn the_tree_is_the_model_and_any_range_is_that_slice() {
    for seed in 0..60 {
        let (scratch, expected) = generate(seed);
        let (tree, mut rng) =
            (scratch.tree_with(|options| options.cache_size = (seed % 3) << 16), Rng::with_seed(seed));
        assert_eq!(
            tree.files("records").keys().filter(|path| !path.contains(".guess.")).collect::<Vec<_>>(),
            expected.keys().collect::<Vec<_>>(),
            "seed {seed}"
        );
        expected.iter().for_each(|(path, expected)| check(path, &tree.bytes(path), expected));
        let without_odd_records = scratch.tree_with(|options| options.skip_damaged = true);
        let files = tree.files("").into_iter().filter(|(path, node)| !has_an_odd_row(path, node));
        for (path, node) in files.chain(without_odd_records.files("arrays")) {
            let whole = node.read(0, usize::MAX).unwrap();
            let (start, length) = (rng.usize(..=whole.len() + 2), rng.usize(..=whole.len() + 2));
            assert_eq!(node.size().unwrap(), whole.len() as u64, "seed {seed}: {path}");
            let slice = &whole[start.min(whole.len())..(start + length).min(whole.len())];
            assert_eq!(node.read(start as u64, length).unwrap(), slice, "seed {seed}: {path}");
        }
    }
}

#[test]
#[cfg(feature = "fuse")]
fn the_mount_is_the_model_and_the_tree() {
    use std::os::unix::fs::FileExt;

    mounted::needs_fuse!();
    for seed in 100..116 {
        let (scratch, expected) = generate(seed);
        let (mount, tree, mut rng) = (scratch.mount("data"), scratch.tree(), Rng::with_seed(seed));
        let found = scratch.shell("cd mnt; find * ! -type d | LC_ALL=C sort").ok().out;
        assert_eq!(
            found.lines().collect::<Vec<_>>(),
            tree.files("").keys().collect::<Vec<_>>(),
            "seed {seed}"
        );
        for (path, node) in
            tree.files("").into_iter().filter(|(_, node)| node.kind() == tfr_mount::NodeKind::File)
        {
            if has_an_odd_row(&path, &node) {
                assert_eq!(std::fs::read(mount.join(&path)).unwrap_err().raw_os_error(), Some(libc::EIO));
                continue;
            }
            let (file, whole) = (std::fs::File::open(mount.join(&path)).unwrap(), tree.bytes(&path));
            let start = rng.usize(..=whole.len());
            let mut part = vec![0; rng.usize(..=whole.len() - start)];
            file.read_exact_at(&mut part, start as u64).unwrap();
            assert_eq!(
                (file.metadata().unwrap().len(), &part[..]),
                (whole.len() as u64, &whole[start..][..part.len()]),
                "{path}"
            );
            assert_eq!(mount.read(&path), whole, "{path}");
        }
        expected.iter().for_each(|(path, expected)| check(path, &mount.read(path), expected));
    }
}
