//! Servers that are silent, throttle or fail: how long we wait, and what we say.

use std::time::{Duration, Instant};

use super::{HASTY, small_server};
use crate::support::server::{Answer, Fault, Server};
use crate::support::*;

const SHORT_STALL: (&str, &str) = ("TFR_STALL_SECONDS", "1");

#[test]
fn a_server_that_asks_for_a_wait_gets_it() {
    for (status, name, value) in [
        (429, "retry-after", "1"),
        (503, "retry-after", "Mon, 01 Jan 2024 00:00:01 GMT"),
        (429, "ratelimit", "\"resolvers\";r=0;t=1"),
    ] {
        let server = small_server();
        let mut first_request = None;
        server.rewrite(move |_, answer| {
            if first_request.get_or_insert_with(Instant::now).elapsed() < Duration::from_secs(1) {
                *answer =
                    Answer::new(status, "").with(name, value).with("date", "Mon, 01 Jan 2024 00:00:00 GMT");
            }
        });
        let run = server.run(&Scratch::new(), TFR, "count s3://bucket/").ok();
        assert_eq!(run.out, "2\n");
        assert_eq!(server.state().requests, 3, "{value}");
    }
}

#[test]
fn throttling_is_announced() {
    let server = small_server();
    let mut is_first = true;
    server.rewrite(move |_, answer| {
        if std::mem::take(&mut is_first) {
            *answer = Answer::error(503, "SlowDown").with("retry-after", "1");
        }
    });
    let run = server.tfr_with(&Scratch::new(), &[("TFR_STALL_SECONDS", "2")], "count s3://bucket/").ok();
    assert_says(&run.err, &["s3://bucket/", "(SlowDown) and asks for a wait of 1 s; still trying"]);
}

#[test]
fn a_wait_that_is_too_long_is_refused_at_once() {
    for seconds in ["86400", "18446744073709551615"] {
        let server = small_server();
        server.rewrite(move |_, answer| *answer = Answer::new(429, "").with("retry-after", seconds));
        let run = server.run(&Scratch::new(), TFR, "count s3://bucket/");
        run.refuses(&["429", &format!("a wait of {seconds} s"), "TFR_RETRY_SECONDS"]);
    }
}

#[test]
fn faults_are_retried_for_longer_than_a_second() {
    let server = small_server();
    let mut first_request = None;
    server.rewrite(move |_, answer| {
        if first_request.get_or_insert_with(Instant::now).elapsed() < Duration::from_millis(2500) {
            *answer = Answer::new(500, "");
        }
    });
    assert_eq!(server.run(&Scratch::new(), TFR, "count s3://bucket/").ok().out, "2\n");
}

#[test]
fn a_stall_is_announced_and_retried() {
    let server = small_server();
    server.state().faults = [Fault::Stall].into();
    let run = server.tfr_with(&Scratch::new(), &[SHORT_STALL], "cat s3://bucket/ -p arrays/n.npy").ok();
    assert_eq!(Npy::parse(&run.bytes), Npy::ints(&[2], 0..2));
    assert_says(&run.err, &["the server sent nothing for 0.5 s; still trying"]);
}

#[test]
fn a_server_that_stays_silent_leaves_no_count_and_no_verdict() {
    let server =
        Server::new([("d0.tfrecord", framed(numbered(0..2))), ("d1.tfrecord", framed(numbered(2..4)))]);
    server.state().held = Some("d1");
    for command in ["count", "check"] {
        let run = server.tfr_with(&Scratch::new(), &[HASTY, SHORT_STALL], &format!("{command} s3://bucket/"));
        let run = run.exits(2);
        assert_eq!(run.out, "");
        let error = run.err.lines().last().unwrap();
        assert_says(error, &["s3://bucket/d", "the server sent nothing for 1 s; try again later"]);
    }
}

#[test]
fn a_file_that_the_server_fails_to_show_is_not_left_out_of_a_count() {
    let server = Server::new([("d.tfrecord", framed(numbered(0..2))), ("plain", framed(numbered(2..4)))]);
    server.rewrite(|request, answer| {
        if request.key() == "plain" {
            *answer = Answer::new(502, "");
        }
    });
    let run = server.tfr_with(&Scratch::new(), &[HASTY], "count s3://bucket/").exits(2);
    assert_eq!(run.out, "");
    assert_says(&run.err, &["s3://bucket/plain", "502"]);
}

#[test]
fn a_server_that_is_down_is_not_waited_for_once_for_each_shard() {
    let shards = 1000;
    let server =
        Server::new((0..shards).map(|number| (format!("d{number}.tfrecord"), framed(numbered(0..1)))));
    server.state().faults = vec![Fault::Reset; 10 * shards].into();
    let run = server.tfr_with(&Scratch::new(), &[HASTY], "count s3://bucket/").exits(2);
    assert_says(&run.err, &["the connection broke", "the count is incomplete"]);
    assert!(server.state().requests < shards);
}

#[test]
fn a_time_that_is_no_number_is_refused() {
    let run = small_server().tfr_with(&Scratch::new(), &[("TFR_RETRY_SECONDS", "1m")], "count s3://bucket/");
    run.refuses(&["TFR_RETRY_SECONDS", "number of seconds"]);
}

#[test]
#[cfg(feature = "fuse")]
fn a_stalled_range_holds_up_no_record_that_has_arrived() {
    use crate::support::mounted::*;

    needs_fuse!();
    let records = super::large_records(400);
    let file = framed(&records);
    // The first four mebibytes hold 208 records, and a compressed file is inflated in spans of two.
    for (file, last_arrived) in [(gzip(&file), 100), (file, 206)] {
        let scratch = Scratch::new();
        let server = Server::new([("d.tfrecord", file)]);
        server.state().held = Some("d.tfrecord");
        server.state().held_from = 4 << 20;
        let mut mounting = server.command(&scratch, TFR_MOUNT);
        let mount =
            scratch.adopt(run(mounting.env("TFR_STALL_SECONDS", "600").args(["s3://bucket/", "mnt"])));

        let mut waiter = scratch.command("test").args(["-e", "mnt/records/00000399"]).spawn().unwrap();
        eventually("it waits", || mount.meter("requests_waiting") == 1);
        let mut reader = scratch.command("timeout");
        let read = run(reader.args(["60", "cat", &format!("mnt/records/{last_arrived}/record.pb")]));
        server.state().held = None;
        assert!(waiter.wait().unwrap().success());
        assert!(read.ok().bytes == records[last_arrived]);
    }
}

#[test]
fn class_names_that_the_server_fails_to_give_are_not_passed_over() {
    let features =
        serde_json::json!({"featuresDict": {"features": {"label": {"classLabel": {"numClasses": "2"}}}}});
    for with_features in [false, true] {
        let scratch = Scratch::new();
        let server = Server::new([
            ("d.tfrecord", framed([example([("label", ints([1]))])])),
            ("label.labels.txt", b"cat\ndog\n".to_vec()),
        ]);
        if with_features {
            server.state().objects.insert("features.json".into(), features.to_string().into());
        }
        assert_says(&server.run(&scratch, TFR, "show s3://bucket/").ok().out, &["1 (dog)"]);

        server.rewrite(|request, answer| {
            if request.key().ends_with(".labels.txt") {
                *answer = Answer::new(503, "");
            }
        });
        let run = server.tfr_with(&scratch, &[HASTY], "show s3://bucket/");
        assert_says(&run.exits(2).err, &["label.labels.txt", "503"]);
    }
}
