//! Requests that wait for a slow source must leave the mount's serving threads free.

use std::fs;
use std::path::Path;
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
