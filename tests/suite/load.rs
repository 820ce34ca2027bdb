//! Many readers at once. `TFR_TEST_SECONDS=600` makes this the long form.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use fastrand::Rng;
use nix::sys::signal::Signal;

use crate::support::mounted::*;
use crate::support::*;

const READERS: u64 = 64;
const RECORDS: usize = 300;

fn dataset() -> Scratch {
    let scratch = Scratch::new();
    let record = |n: usize| {
        let mut features = detection(&[([0.1, 0.1, 0.9, 0.9], n as i64 % 5, "thing")]);
        features.extend([
            ("raw".into(), strings([noise(n as u64, 1000 + 131 * n)])),
            ("n".into(), ints(0..n as i64 % 9)),
        ]);
        example(features)
    };
    scratch.write("data/d0", framed((0..RECORDS / 2).map(record)));
    scratch.write("data/d1", gzip(&framed((RECORDS / 2..RECORDS).map(record))));
    scratch
}

fn mapped(file: &File, length: usize, range: std::ops::Range<usize>) -> Vec<u8> {
    // SAFETY: the mapping is of a read-only file of this length, and is copied before it is unmapped.
    unsafe {
        let map =
            libc::mmap(std::ptr::null_mut(), length, libc::PROT_READ, libc::MAP_SHARED, file.as_raw_fd(), 0);
        assert_ne!(map, libc::MAP_FAILED);
        let bytes = std::slice::from_raw_parts(map.cast::<u8>(), length)[range].to_vec();
        libc::munmap(map, length);
        bytes
    }
}

/// The name after the first `skipped`, as found by reading on and as found after seeking back to it.
fn names_around_a_seek(folder: &Path, skipped: usize) -> [Vec<u8>; 2] {
    let path = std::ffi::CString::new(folder.as_os_str().as_bytes()).unwrap();
    // SAFETY: the stream is checked, used by this thread alone and closed once; each name is copied at once.
    unsafe {
        let stream = libc::opendir(path.as_ptr());
        assert!(!stream.is_null());
        let next = || {
            std::ffi::CStr::from_ptr(libc::readdir(stream).as_ref().unwrap().d_name.as_ptr())
                .to_bytes()
                .to_vec()
        };
        (0..skipped).for_each(|_| drop(next()));
        let (position, first) = (libc::telldir(stream), next());
        libc::rewinddir(stream);
        libc::seekdir(stream, position);
        let second = next();
        libc::closedir(stream);
        [first, second]
    }
}

/// Without this the kernel would soon answer everything itself.
fn forget_pages(file: &File) {
    // SAFETY: no memory is involved.
    unsafe { libc::posix_fadvise(file.as_raw_fd(), 0, 0, libc::POSIX_FADV_DONTNEED) };
}

fn one_operation(rng: &mut Rng, scratch: &Scratch, expected: &[(String, Vec<u8>)]) {
    let (path, bytes) = &expected[rng.usize(..expected.len())];
    let path = scratch.path("mnt").join(path);
    let file = File::open(&path).unwrap();
    let start = rng.usize(..bytes.len());
    let range = start..bytes.len().min(start + rng.usize(1..300_000));
    forget_pages(&file);
    match rng.u8(..40) {
        0 => assert!(scratch.command("cat").arg(&path).output().unwrap().stdout == *bytes),
        1 => {
            let mut reader = scratch
                .command("cat")
                .arg(scratch.path("mnt/arrays/image/encoded.npy"))
                .stdout(Stdio::null())
                .spawn()
                .unwrap();
            std::thread::sleep(Duration::from_millis(rng.u64(..20)));
            reader.kill().and_then(|()| reader.wait()).unwrap();
        }
        2..5 => assert_eq!(fs::read_dir(scratch.path("mnt/files/image/encoded")).unwrap().count(), RECORDS),
        5..8 => {
            let number = rng.usize(..RECORDS);
            assert_eq!(
                names_around_a_seek(&scratch.path("mnt/records"), 2 + number),
                [0; 2].map(|_| format!("{number:08}").into_bytes())
            );
        }
        8..16 => assert!(mapped(&file, bytes.len(), range.clone()) == bytes[range]),
        _ => {
            let mut part = vec![0; range.len()];
            file.read_exact_at(&mut part, start as u64).unwrap();
            assert!(part == bytes[range], "{}", path.display());
        }
    }
}

/// What a mount has used by the end of one half of a soak.
#[derive(Debug)]
struct Usage {
    descriptors: usize,
    peak_mib: u64,
}

/// Has all readers repeat an operation, and checks that the mount's usage is level and within its bound.
fn soak(mount: &Mounted, cache_mib: u64, operate: impl Fn(&mut Rng) + Sync) {
    let operations = AtomicU64::new(0);
    let half = |first_seed: u64| {
        let deadline = Instant::now() + test_time() / 2;
        let read = |mut rng: Rng| {
            while Instant::now() < deadline {
                operate(&mut rng);
                operations.fetch_add(1, Relaxed);
            }
        };
        std::thread::scope(|scope| {
            for seed in first_seed..first_seed + READERS {
                scope.spawn(move || read(Rng::with_seed(seed)));
            }
        });
        eventually("no request is left waiting", || mount.meter("requests_waiting") == 0);
        Usage { descriptors: mount.descriptors(), peak_mib: mount.peak_mib() }
    };
    let halfway = half(0);
    let end = half(READERS);
    let operations = operations.into_inner();
    println!("cache {cache_mib} MiB: {operations} operations; {halfway:?} halfway, {end:?} at the end");
    assert!(end.descriptors <= halfway.descriptors + 2, "descriptors leak");
    assert!(end.peak_mib <= halfway.peak_mib + 32, "memory grows");
    assert!(end.peak_mib <= cache_mib + 64, "more than the cache plus 64 MiB");
}

#[test]
fn many_readers_get_the_right_bytes_and_leak_nothing() {
    needs_fuse!();
    let scratch = dataset();
    let tree = scratch.tree();
    let is_read = |path: &String| {
        ["records/", "arrays/", "export/coco/", "summary/"].iter().any(|view| path.starts_with(view))
    };
    let files: BTreeMap<_, _> =
        tree.files("").into_keys().filter(is_read).map(|path| (path.clone(), tree.bytes(&path))).collect();
    assert!(files["arrays/raw.values.npy"] == scratch.tfr("cat data -p arrays/raw.values.npy").ok().bytes);
    // Large files count for more, or the many small ones would be all that is read.
    let weighted = files
        .into_iter()
        .filter(|file| !file.1.is_empty())
        .flat_map(|file| vec![file.clone(); if file.1.len() > 1 << 20 { 4 } else { 1 }]);
    let expected: Vec<_> = weighted.collect();
    let mount = scratch.mount("data --cache-size 4M");
    soak(&mount, 4, |rng| one_operation(rng, &scratch, &expected));
    eventually("idle threads end", || {
        mount.process("Threads") < 24 + 2 * std::thread::available_parallelism().unwrap().get() as u64
    });
    // This warning comes only if some reader has drawn that file.
    for problem in mount.status()["problems"].as_array().unwrap() {
        assert_says(problem.as_str().unwrap(), &["table.csv leaves out"]);
    }
    mount.stop(Signal::SIGTERM);
}

#[test]
#[ignore = "long"]
fn many_readers_of_more_than_the_default_cache_holds() {
    needs_fuse!();
    const SHARDS: u64 = 48;
    const RECORDS_IN_A_SHARD: u64 = 500;
    const SIDE: u32 = 64;
    const RAW_BYTES: usize = 20_000;
    const NPY_HEADER_BYTES: u64 = 128;
    let pictures: Vec<_> = (0..=u8::MAX).map(|shade| png(SIDE, SIDE, shade)).collect();
    let picture = |n: u64| &pictures[usize::from(n as u8)];
    let record = |n: u64| {
        let label = ints([n as i64 % 100]);
        example([("image", strings([picture(n)])), ("label", label), ("raw", strings([noise(n, RAW_BYTES)]))])
    };
    let scratch = Scratch::new();
    for shard in 0..SHARDS {
        let first = shard * RECORDS_IN_A_SHARD;
        let plain = framed((first..first + RECORDS_IN_A_SHARD).map(record));
        let file = if shard % 4 == 0 { gzip(&plain) } else { plain };
        scratch.write(&format!("data/d-{shard:05}-of-{SHARDS:05}"), file);
    }
    let mount = scratch.mount("data");
    let root = scratch.path("mnt");
    let expect = |path: &str, offset: u64, expected: &[u8]| {
        let file = File::open(root.join(path)).unwrap();
        forget_pages(&file);
        let mut found = vec![0; expected.len()];
        file.read_exact_at(&mut found, offset).unwrap();
        assert!(found == expected, "{path} at {offset}");
    };
    soak(&mount, 256, |rng| {
        let n = rng.u64(..SHARDS * RECORDS_IN_A_SHARD);
        let expect_row = |path, row: &[u8]| expect(path, NPY_HEADER_BYTES + n * row.len() as u64, row);
        let decoded = || pixels(SIDE, SIDE, n as u8).into_raw();
        match rng.u8(..5) {
            0 => expect_row("arrays/raw.bytes.npy", &noise(n, RAW_BYTES)),
            1 => expect_row("arrays/image.npy", &decoded()),
            2 => expect(&format!("files/image/{n:08}.png"), 0, picture(n)),
            3 => expect(&format!("records/{n}/image.npy"), NPY_HEADER_BYTES, &decoded()),
            _ => expect(&format!("by/label/{}/{n:08}/raw.bin", n % 100), 0, &noise(n, RAW_BYTES)),
        }
    });
}
