//! What `-vv` tells about a mount's requests.

use std::fs;
use std::os::unix::fs::{FileExt, MetadataExt};

use crate::support::mounted::*;
use crate::support::*;

/// A line is written after its request is answered, so it may take a moment.
#[track_caller]
fn logged_line(scratch: &Scratch, parts: &[&str]) -> String {
    let find = || {
        let log = fs::read_to_string(scratch.path("log")).unwrap();
        log.lines().find(|line| parts.iter().all(|part| line.contains(part))).map(str::to_owned)
    };
    eventually(&format!("a line with {parts:?} is logged"), || find().is_some());
    find().unwrap()
}

/// As in `2026-01-02T03:04:05.678Z [main] ...`.
#[track_caller]
fn assert_has_time_and_thread(line: &str) {
    let (time, rest) = line.split_once(" [").expect(line);
    let shape = time.replace(|c: char| c.is_ascii_digit(), "0");
    assert_eq!(shape, "0000-00-00T00:00:00.000Z", "{line}");
    let (thread, _) = rest.split_once("] ").expect(line);
    assert_ne!(thread, "unnamed", "{line}");
}

#[test]
fn each_request_leaves_a_line() {
    needs_fuse!();
    let scratch = Scratch::with(numbered(0..3));
    let mount = scratch.mount("data -vv --log log");
    assert_eq!(mount.read("records/00000002/text.txt"), b"record 2\n");
    assert!(!mount.join("no\nsuch").exists());
    assert!(fs::read_dir(mount.join("arrays")).unwrap().count() > 0);

    let folder = fs::metadata(mount.join("records/00000002")).unwrap().ino();
    let file = fs::metadata(mount.join("records/00000002/text.txt")).unwrap().ino();
    logged_line(&scratch, &[&format!(r#"] lookup ino={folder} name="text.txt": ok found={file} us="#)]);
    logged_line(&scratch, &[&format!("] read ino={file} offset=0 size="), ": ok bytes=9 us="]);
    logged_line(&scratch, &[r#"] lookup ino=1 name="no\nsuch": missing us="#, " parked=no"]);
    logged_line(&scratch, &["] opendir ino=", ": ok us="]);
    // The arrays wait for the scan.
    logged_line(&scratch, &["] readdir", ": ok entries=1 us=", " parked=yes"]);

    let log = fs::read_to_string(scratch.path("log")).unwrap();
    assert_eq!(log.matches("text.txt").count(), 1, "{log}");
    for line in log.lines() {
        assert_has_time_and_thread(line);
    }
}

#[test]
fn a_large_array_is_read_past_the_page_cache_at_first() {
    needs_fuse!();
    let scratch = Scratch::with((0..20).map(|n| example([("x", floats(vec![n as f32; 1 << 18]))])));
    let mount = scratch.mount("data -vv --log log");
    let mut few_bytes = [0; 7];
    let array = fs::File::open(mount.join("arrays/x.npy")).unwrap();
    array.read_exact_at(&mut few_bytes, 1).unwrap();
    assert_eq!(&few_bytes[..5], b"NUMPY");
    // The page cache would ask for whole pages.
    logged_line(&scratch, &["] read ino=", " offset=1 size=7:"]);

    let values = (0..20).flat_map(|n| vec![n as f32; 1 << 18]);
    assert!(Npy::parse(&mount.read("arrays/x.npy")) == Npy::floats(&[20, 1 << 18], values));
}

#[test]
fn only_the_second_v_traces_and_only_the_third_adds_the_lines_of_fuser() {
    needs_fuse!();
    let scratch = Scratch::with(numbered(0..3));
    let in_foreground = |verbosity: &str| {
        let script = format!(
            "timeout 60 tfr-mount -f {verbosity} data mnt 2> log > /dev/null &
            until [ -e mnt/records ]; do sleep 0.02; done
            test -e mnt/README.txt; until tfr-mount -u mnt; do sleep 0.02; done; wait $!; cat log"
        );
        scratch.shell(&script).ok().out
    };
    assert_eq!(in_foreground("-v").matches("README.txt").count(), 0);
    assert_eq!(in_foreground("-vvv").matches("README.txt").count(), 2);

    let log = in_foreground("-vv");
    assert_eq!(log.matches("README.txt").count(), 1, "{log}");
    for line in log.lines() {
        assert_has_time_and_thread(line);
    }
}

#[test]
fn a_small_record_with_very_many_values_holds_no_serving_thread() {
    needs_fuse!();
    let scratch =
        Scratch::with([example([("few", strings([[0]]))]), example([("many", strings([[0]; 20_000]))])]);
    let mount = scratch.mount("data -vv --log log");
    // After this the file is open and indexed, and nothing else is left to wait for.
    assert_eq!(fs::read_dir(mount.join("records")).unwrap().count(), 2);
    assert!(mount.join("records/0/few.bin").exists());
    assert!(mount.join("records/1/many").exists());
    assert_says(&logged_line(&scratch, &[r#" name="many": ok"#]), &[" parked=yes"]);
}
