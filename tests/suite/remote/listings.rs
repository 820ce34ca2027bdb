//! What a bucket is asked to list, and what is made of its keys.

use crate::support::server::{Answer, Server};
use crate::support::*;

fn shard() -> Vec<u8> {
    framed(numbered(0..1))
}

#[test]
fn folder_markers_change_nothing() {
    let data = [("train.tfrecord/part-r-00000", shard()), ("train.tfrecord/part-r-00001", shard())];
    let listing = |server: &Server, source: &str| {
        server.run(&Scratch::new(), TFR, &format!("check {source}")).ok();
        server.run(&Scratch::new(), TFR, &format!("ls {source}")).ok().out
    };
    for source in
        ["s3://bucket/", "s3://bucket/train*", "s3://bucket/train.tfrecord", "s3://bucket/*.tfrecord"]
    {
        let expected = listing(&Server::new(data.clone()), source);
        let server = Server::new(data.clone());
        for marker in ["train.tfrecord/", "train.tfrecord", "train.tfrecord_$folder$", "test.tfrecord/"] {
            server.state().objects.insert(marker.into(), Vec::new());
        }
        assert_eq!(listing(&server, source), expected, "{source}");
    }
}

#[test]
fn an_empty_shard_is_no_marker() {
    let server = Server::new([("d0.tfrecord", shard()), ("d1.tfrecord", Vec::new())]);
    assert_says(&server.run(&Scratch::new(), TFR, "check s3://bucket/").exits(1).out, &["d1.tfrecord"]);
}

#[test]
fn a_glob_lists_only_what_it_can_match() {
    let wanted =
        ["train-0.tfrecord", "train-1.tfrecord", "sets/a/train-0.tfrecord", "sets/b/train-0.tfrecord"];
    let server = Server::new(wanted.map(|key| (key, shard())));
    for number in 0..1000 {
        for folder in ["logs/", "logs//", "sets/a/images/"] {
            server.state().objects.insert(format!("{folder}{number}.png"), vec![0]);
        }
    }
    for (glob, count) in [("train-*", 2), ("*.tfrecord", 2), ("sets/*/train-?.tfrecord", 2), ("s*/b", 1)] {
        server.state().keys_listed = 0;
        let run = server.run(&Scratch::new(), TFR, &format!("count s3://bucket/{glob}")).ok();
        assert_eq!(run.out, format!("{count}\n"), "{glob}");
        assert_eq!(run.err, "", "{glob}");
        assert!(server.state().keys_listed < 20, "{glob}");
    }
    assert_eq!(server.run(&Scratch::new(), TFR, "count s3://bucket/**/train-0*").ok().out, "3\n");
}

#[test]
fn a_glob_over_many_folders_does_not_list_each() {
    let server = Server::new((0..100).map(|number| (format!("{number}/d.tfrecord"), shard())));
    assert_eq!(server.run(&Scratch::new(), TFR, "count s3://bucket/*/d.tfrecord").ok().out, "100\n");
    let state = server.state();
    assert!(!state.log.iter().any(|request| request.parameter("prefix").ends_with("d.tfrecord")));
}

#[test]
fn a_key_that_cannot_be_asked_for_is_named_and_stops_no_other() {
    let server = Server::new([("d.tfrecord", shard()), ("a//notes.txt", vec![0])]);
    let run = server.run(&Scratch::new(), TFR, "count s3://bucket/").ok();
    assert_eq!(run.out, "1\n");
    assert_says(&run.err, &["s3://bucket/a//notes.txt", "copy it to another name"]);

    server.state().objects.insert("a//e.tfrecord".into(), shard());
    assert_says(&server.run(&Scratch::new(), TFR, "check s3://bucket/").exits(1).out, &["e.tfrecord"]);
}

#[test]
fn a_policy_for_one_folder_needs_no_trailing_slash() {
    let server = Server::new([("team/data/d.tfrecord", shard()), ("other/d.tfrecord", shard())]);
    server.rewrite(|request, answer| {
        let subject = if request.is_listing() { request.parameter("prefix") } else { request.key().into() };
        if !subject.starts_with("team/data/") {
            *answer = Answer::error(403, "AccessDenied");
        }
    });
    assert_eq!(server.run(&Scratch::new(), TFR, "count s3://bucket/team/data").ok().out, "1\n");
    server.run(&Scratch::new(), TFR, "count s3://bucket/other").refuses(&["access denied (AccessDenied)"]);
}

#[test]
fn a_listing_that_breaks_off_is_an_error() {
    let server = Server::new([("d.tfrecord", shard())]);
    for ending in ["<IsTruncated>true</IsTruncated>", "<NextContinuationToken>a</NextContinuationToken>"] {
        server.rewrite(move |_, answer| {
            answer.body = format!("<ListBucketResult>{ending}</ListBucketResult>").into()
        });
        let run = server.tfr_with(&Scratch::new(), &[super::HASTY], "count s3://bucket/").exits(2);
        assert_says(&run.err, &["s3://bucket/", "the listing is incomplete"]);
    }
}
