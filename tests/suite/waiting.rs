//! Requests that wait for a slow source must leave the mount's serving threads free.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::support::mounted::*;
use crate::support::server::Server;
use crate::support::*;

/// More than the serving threads of a mount on any machine.
const WAITERS: usize = 16;
/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

fn value() -> Vec<u8> {
    vec![0; 20_000]
}

/// `slow/0` to `slow/15` and `ready`, each a dataset of one record.
fn datasets() -> Server {
    let file = framed([example([("n", ints([7])), ("value", strings([value()]))])]);
    let mut objects = vec![("ready/d.tfrecord".to_owned(), file.clone())];
    for number in 0..WAITERS {
        objects.push((format!("slow/{number}/d.tfrecord"), file.clone()));
    }
    Server::new(objects)
}

/// Holds the server while `request` waits on every slow dataset, and uses the mount meanwhile.
///
/// Each waiter has a dataset of its own, because the kernel joins requests for the same thing.
fn check_others_are_served(scratch: &Scratch, server: &Server, request: fn(&Path)) {
    server.state().held = Some("slow/");
    let mount = &scratch.adopt(server.run(scratch, TFR_MOUNT, "s3://bucket/ mnt"));

    thread::scope(|scope| {
        let mut waiters = Vec::new();
        for number in 0..WAITERS {
            let dataset = mount.join(format!("slow/{number}"));
            waiters.push(scope.spawn(move || request(&dataset)));
        }

        // A request that a held thread has taken cannot be given up, so another thread makes ours.
        let (served, was_served) = mpsc::channel();
        scope.spawn(move || {
            eventually("all of them wait", || mount.meter("requests_waiting") >= WAITERS as u64);
            // Nothing has asked for these before, so the kernel cannot answer from its cache.
            assert_eq!(fs::read_dir(mount.join("ready/records")).unwrap().count(), 1);
            assert_eq!(mount.read("ready/records/00000000/n.json"), b"[7]\n");
            assert_eq!(Npy::parse(&mount.read("ready/arrays/n.npy")), Npy::ints(&[1], [7]));
            served.send(()).unwrap();
        });
        let outcome = was_served.recv_timeout(PATIENCE);
        let ended_early = waiters.iter().filter(|waiter| waiter.is_finished()).count();

        server.state().held = None;
        assert_eq!(outcome, Ok(()), "the mount did not answer while slow requests waited");
        assert_eq!(ended_early, 0, "some requests did not wait for the server");
    });
}

#[test]
fn lookups_that_wait_for_an_index_hold_no_serving_thread() {
    needs_fuse!();
    check_others_are_served(&Scratch::new(), &datasets(), |dataset| {
        assert!(fs::metadata(dataset.join("records/00000000")).unwrap().is_dir());
    });
}

#[test]
fn listings_that_wait_for_an_index_hold_no_serving_thread() {
    needs_fuse!();
    check_others_are_served(&Scratch::new(), &datasets(), |dataset| {
        assert_eq!(fs::read_dir(dataset.join("records")).unwrap().count(), 1);
    });
}

#[test]
fn lookups_that_wait_for_a_scan_hold_no_serving_thread() {
    needs_fuse!();
    check_others_are_served(&Scratch::new(), &datasets(), |dataset| {
        assert!(fs::metadata(dataset.join("arrays/n.npy")).unwrap().is_file());
    });
}

#[test]
fn listings_that_wait_for_a_scan_hold_no_serving_thread() {
    needs_fuse!();
    check_others_are_served(&Scratch::new(), &datasets(), |dataset| {
        assert_eq!(fs::read_dir(dataset.join("arrays")).unwrap().count(), 2);
    });
}

#[test]
fn lookups_that_wait_for_a_record_hold_no_serving_thread() {
    needs_fuse!();
    let scratch = Scratch::new();
    let server = datasets();
    server.run(&scratch, TFR, "index s3://bucket/slow/").ok();
    check_others_are_served(&scratch, &server, |dataset| {
        assert_eq!(fs::read(dataset.join("records/00000000/value.bin")).unwrap(), value());
    });
}

#[test]
fn reads_that_wait_for_a_record_hold_no_serving_thread() {
    needs_fuse!();
    let scratch = Scratch::new();
    let server = datasets();
    // With the scan saved, the array opens at once and only reading it needs the server.
    server.run(&scratch, TFR, "index s3://bucket/slow/").ok();
    check_others_are_served(&scratch, &server, |dataset| {
        let file = fs::read(dataset.join("arrays/value.bytes.npy")).unwrap();
        assert_eq!(Npy::parse(&file).data, value());
    });
}

#[test]
fn a_second_waiter_for_a_file_whose_name_is_known_can_be_killed() {
    needs_fuse!();
    let scratch = Scratch::new();
    let server = datasets();
    server.state().held = Some("slow/");
    let mount = scratch.adopt(server.run(&scratch, TFR_MOUNT, "s3://bucket/ mnt"));
    let start_reader = || {
        let mut command = scratch.command("cat");
        command.arg("mnt/slow/0/summary/table.csv").stdout(Stdio::piped()).spawn().unwrap()
    };
    let first = start_reader();
    let mut second = start_reader();
    // A waiter that the kernel has queued behind the other never reaches the mount.
    eventually("both wait", || mount.meter("requests_waiting") == 2);
    second.kill().unwrap();
    eventually("the second ends", || second.try_wait().unwrap().is_some());

    server.state().held = None;
    assert!(first.wait_with_output().unwrap().stdout.ends_with(b",7\n"));
}

/// Such a reader never asks for the size, which the kernel does not know yet.
#[test]
fn a_file_is_whole_for_a_reader_that_only_reads() {
    needs_fuse!();
    let scratch = Scratch::with(numbered(0..5000));
    let mount = scratch.mount("data");
    let mut file = fs::File::open(mount.join("summary/table.csv")).unwrap();
    let mut table = Vec::new();
    let mut chunk = [0; 1000];
    while let length @ 1.. = file.read(&mut chunk).unwrap() {
        table.extend_from_slice(&chunk[..length]);
    }
    assert!(table.ends_with(b",4999,record 4999\n"));
    assert_eq!(file.metadata().unwrap().len(), table.len() as u64);
}
