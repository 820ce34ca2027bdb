//! Buckets and URLs, against a server on loopback.

mod bad_bodies;
mod credentials;
mod listings;
mod patience;
mod web;

use std::time::Duration;

use crate::support::server::{Fault, SECRET, Server};
use crate::support::*;

/// Gives up on a failing server at once.
const HASTY: (&str, &str) = ("TFR_RETRY_SECONDS", "0.2");

/// With two records in `d.tfrecord`.
fn small_server() -> Server {
    Server::new([("d.tfrecord", framed(numbered(0..2)))])
}

/// Of 20 kB each, which do not compress. A hundred fill about one block of 2 MiB.
fn large_records(count: u64) -> Vec<Vec<u8>> {
    (0..count).map(|n| example([("n", ints([n as i64])), ("noise", strings([noise(n, 20_000)]))])).collect()
}

fn tfds_set(shards: i64, stated: i64) -> Server {
    let shard = |n: i64| {
        (
            format!("set/m-train.tfrecord-{n:05}-of-{shards:05}"),
            framed(
                [2 * n, 2 * n + 1]
                    .map(|n| example([("image", strings([png(2, 2, n as u8)])), ("n", ints([n]))])),
            ),
        )
    };
    let info = serde_json::json!({"splits": [{"name": "train", "shardLengths": vec![stated.to_string(); shards as usize]}]});
    Server::new((0..shards).map(shard).chain([("set/dataset_info.json".into(), info.to_string().into())]))
}

#[test]
fn prefixes_globs_files_and_sidecars_work_as_in_a_folder() {
    let labelled = |n| framed([example([("label", ints([n]))])]);
    let map = b"item { id: 1 name: 'cat' }".to_vec();
    let objects = [
        ("a/x0.tfrecord", labelled(1)),
        ("a/x1.tfrecord", gzip(&labelled(2))),
        ("a/m.pbtxt", map),
        ("a/.hidden", labelled(3)),
        ("ab/plain", labelled(4)),
    ];
    let (scratch, server) = (Scratch::new(), Server::new(objects));
    let web = format!("{}/bucket/a/x1.tfrecord", server.url);
    for (source, count) in [
        ("s3://bucket", 3),
        ("s3://bucket/a", 2),
        ("s3://bucket/a/x*", 2),
        ("gs://bucket/a/ --anonymous", 2),
        (&web, 1),
    ] {
        assert_eq!(
            server.run(&scratch, TFR, &format!("count {source}")).ok().out,
            format!("{count}\n"),
            "{source}"
        );
    }
    assert_says(&server.run(&scratch, TFR, "show s3://bucket/a/x0.tfrecord").ok().out, &["1 (cat)"]);
    server.run(&scratch, TFR, "count s3://bucket/b/").refuses(&["s3://bucket/b/", "no object"]);
}

#[test]
fn any_picture_of_a_thousand_shards_costs_the_listing_and_a_few_requests() {
    let (scratch, server) = (Scratch::new(), tfds_set(1000, 2));
    server.state().delay = Duration::from_millis(50);
    assert_eq!(
        server.run(&scratch, TFR, "cat s3://bucket/set/ -p records/1999/image.png").ok().bytes,
        png(2, 2, (1999 % 256) as u8)
    );
    assert_eq!(server.state().requests, 3 + 2);
    server.run(&scratch, TFR, "show s3://bucket/set/ -n 9999").refuses(&["2,000 records"]);
}

#[test]
fn stated_lengths_are_verified_when_their_shard_is_read() {
    for stated in [1, 3] {
        let (scratch, server) = (Scratch::new(), tfds_set(3, stated));
        assert_says(
            &server.run(&scratch, TFR, "cat s3://bucket/set/ -p records/2/n.json").exits(2).err,
            &["dataset_info.json", "shards/"],
        );
        assert_says(&server.run(&scratch, TFR, "check s3://bucket/set/").exits(1).out, &["it has 2 records"]);
    }
}

#[test]
fn reading_in_order_uses_large_ranges() {
    let file = framed((0..3000).map(|n| example([("n", ints([n])), ("filler", strings([vec![0; 4000]]))])));
    let (scratch, size, server) = (Scratch::new(), file.len(), Server::new([("d.tfrecord", file)]));
    server.state().delay = Duration::from_millis(50);
    assert_eq!(server.run(&scratch, TFR, "dump s3://bucket/").ok().out.lines().count(), 3000);
    let state = server.state();
    assert_eq!((state.requests, state.bytes_sent), (1 + size.div_ceil(2 << 20), size));
}

#[test]
fn passing_faults_are_retried_and_lasting_ones_are_not_saved_as_damage() {
    let (scratch, server) = (Scratch::new(), Server::new([("d.tfrecord", framed(numbered(0..100)))]));
    server.state().faults = [Fault::Status(503); 99].into();
    assert_says(
        &server.tfr_with(&scratch, &[HASTY], "index s3://bucket/").exits(2).err,
        &["s3://bucket/d.tfrecord", "503"],
    );
    server.state().faults = [Fault::Status(503), Fault::Reset, Fault::ShortBody].into();
    let run = server.run(&scratch, TFR, "cat s3://bucket/ -p arrays/n.npy").ok();
    assert_eq!(
        (Npy::parse(&run.bytes), &*run.err, server.state().faults.len()),
        (Npy::ints(&[100], 0..100), "", 0)
    );
}

#[test]
fn keys_and_the_endpoint_may_come_from_a_profile() {
    let (scratch, server) = (Scratch::new(), Server::new([("d.tfrecord", framed(numbered(0..2)))]));
    scratch.write(
        "home/.aws/credentials",
        "[work]\r\naws_access_key_id = made-up\r\naws_secret_access_key = made-up\r\n",
    );
    scratch.write("home/.aws/config", format!("[profile work]\nendpoint_url = {}\n", server.url));
    // Were the profile missed, the client would still ask nobody but our server.
    let fallbacks = format!("AWS_METADATA_ENDPOINT={0} HTTPS_PROXY={0}", server.url);
    assert_eq!(
        scratch.shell(&format!("AWS_PROFILE=work {fallbacks} tfr count s3://bucket/")).ok().out,
        "2\n"
    );
}

#[test]
fn a_profile_that_does_not_decode_is_a_warning() {
    let scratch = Scratch::new();
    let server = Server::new([("d.tfrecord", framed(numbered(0..2)))]);
    let utf16: Vec<u8> = "[default]\nregion = a\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    scratch.write("home/.aws/config", utf16);
    let run = server.run(&scratch, TFR, "count s3://bucket/").ok();
    assert_says(&run.err, &["config is passed over: the text looks like UTF-16 without a byte-order mark"]);
}

#[test]
fn secrets_reach_no_message() {
    let (scratch, server) = (Scratch::new(), Server::new([("d.tfrecord", framed(numbered(0..1)))]));
    let signed = format!(
        "{}/bucket/d.tfrecord?signature={SECRET}",
        server.url.replace("//", &format!("//user:{SECRET}@"))
    );
    for fault in [None, Some(Fault::Status(403)), Some(Fault::Status(400)), Some(Fault::Reset)] {
        for source in ["s3://bucket/", &signed] {
            server.state().faults = fault.into_iter().cycle().take(99).collect();
            let run = server
                .tfr_with(&scratch, &[HASTY], &format!("show {source} -vv"))
                .exits(if fault.is_some() { 2 } else { 0 });
            let said = run.out + &run.err;
            assert!(said.contains("d.tfrecord") && !said.contains(SECRET), "{said}");
        }
    }
}

#[test]
fn shards_indexed_one_by_one_serve_another_machine() {
    let (worker, other, server) = (Scratch::new(), Scratch::new(), tfds_set(3, 2));
    for shard in 0..3 {
        server
            .run(
                &worker,
                TFR,
                &format!("index s3://bucket/set/m-train.tfrecord-0000{shard}-of-00003 --index-dir shared"),
            )
            .ok();
    }
    server.state().faults = [Fault::Status(403); 99].into();
    let run = server.run(
        &other,
        TFR,
        &format!("cat s3://bucket/set/ -p arrays/n.npy --index-dir {}", worker.path("shared").display()),
    );
    assert_eq!(Npy::parse(&run.ok().bytes), Npy::ints(&[6], 0..6));
}

#[test]
fn a_large_bucket_has_no_views_that_would_download_it() {
    let (scratch, server) = (Scratch::new(), tfds_set(2, 2));
    server.state().exaggeration = 1 << 24;
    assert_eq!(server.run(&scratch, TFR, "ls s3://bucket/set/").ok().out, "README.txt\nrecords\nshards\n");
    assert_eq!(
        server.run(&scratch, TFR, "ls s3://bucket/set/ --views arrays").ok().out,
        "README.txt\narrays\n"
    );
}

#[cfg(feature = "fuse")]
mod mounts {
    use std::fs;

    use super::*;
    use crate::support::mounted::*;

    fn two_shards() -> Server {
        Server::new([("d0.tfrecord", framed(numbered(0..2))), ("d1.tfrecord", framed(numbered(2..4)))])
    }

    #[test]
    fn a_replaced_object_is_an_error_with_a_logged_cause() {
        needs_fuse!();
        let (scratch, server) = (Scratch::new(), two_shards());
        let mount = scratch.adopt(server.run(&scratch, TFR_MOUNT, "s3://bucket/ mnt --log log"));
        server.state().objects.insert("d1.tfrecord".into(), framed(numbered(4..6)));
        assert_eq!(
            fs::read(mount.join("records/00000002/n.json")).unwrap_err().raw_os_error(),
            Some(libc::EIO)
        );
        assert_eq!(mount.read("records/00000001/n.json"), b"[1]\n");
        assert_says(&fs::read_to_string(scratch.path("log")).unwrap(), &["d1.tfrecord", "replaced"]);
    }

    #[test]
    fn a_slow_shard_holds_up_no_other_and_only_stopping_signals_end_a_wait() {
        needs_fuse!();
        let (scratch, server) = (Scratch::new(), two_shards());
        server.state().held = Some("d1");
        let mount = scratch.adopt(server.run(&scratch, TFR_MOUNT, "s3://bucket/ mnt"));
        scratch
            .shell(
                "ls -l mnt mnt/shards; cat mnt/records/00000001/n.json mnt/shards/d0.tfrecord/arrays/n.npy",
            )
            .ok();
        for (signal, waiter) in
            [("INT", "ls mnt/records"), ("KILL", "ls mnt/arrays"), ("TERM", "cat mnt/records/3/n.json")]
        {
            let stopped = format!("timeout --foreground --preserve-status -s {signal} 0.3 {waiter}");
            scratch.shell(&format!("status=0; {stopped} || status=$?; [ $status -gt 128 ]")).ok();
        }
        assert_eq!(mount.meter("requests_waiting"), 0);
        let script = "trap : USR1; test -e mnt/records/00000003";
        let mut patient = scratch.command("bash").args(["-c", script]).spawn().unwrap();
        eventually("it waits", || mount.meter("requests_waiting") == 1);
        scratch.shell(&format!("kill -USR1 {}; sleep 0.3", patient.id())).ok();
        server.state().held = None;
        assert!(patient.wait().unwrap().success());
    }
}

#[test]
fn web_files_that_differ_only_in_their_query_are_all_read() {
    let scratch = Scratch::new();
    let server = Server::new([("d.tfrecord", framed(numbered(0..2)))]);
    let url = format!("{}/bucket/d.tfrecord", server.url);
    let count = |sources: String| server.run(&scratch, TFR, &format!("count {sources}")).ok().out;
    assert_eq!(count(format!("{url}?part=1 {url}?part=2")), "4\n");
    assert_eq!(count(format!("{url}?part=1 {url}?part=1")), "2\n");
}

#[test]
fn a_query_that_chooses_a_file_has_a_scan_of_its_own_and_a_signature_does_not() {
    let scratch = Scratch::new();
    let file = |number| framed([example([("n", ints([number]))])]);
    let server = Server::new([("d.tfrecord", file(1))]);
    // The second file has the size and the ETag of the first.
    server.rewrite(move |request, answer| {
        if request.query == "part=2" && answer.body == file(1) {
            answer.body = file(2);
        }
    });
    let array = |query: &str| {
        let arguments = format!("cat {}?{query} -p arrays/n.npy", server.url_of("d.tfrecord"));
        Npy::parse(&server.run(&scratch, TFR, &arguments).ok().bytes)
    };
    assert_eq!(array("part=1&X-Amz-Signature=a"), Npy::ints(&[1], [1]));
    assert_eq!(array("part=1&X-Amz-Signature=b"), Npy::ints(&[1], [1]));
    assert_eq!(array("part=2"), Npy::ints(&[1], [2]));
    assert_eq!(scratch.shell("ls cache/tfr-mount/*.scan | wc -l").out, "2\n");
}

#[test]
fn a_failed_request_is_explained_by_its_status() {
    let scratch = Scratch::new();
    let server = Server::new([("d.tfrecord", framed(numbered(0..1)))]);
    for (status, words) in [
        (301, "the bucket is in another region"),
        (400, "the server answered 400 Bad Request (Nope)"),
        (403, "access denied"),
    ] {
        server.state().faults = [Fault::Status(status); 9].into();
        assert_says(&server.run(&scratch, TFR, "index s3://bucket/").exits(2).err, &[words]);
    }
}

#[test]
fn the_trace_has_a_line_for_each_read_and_each_span_inflated_again() {
    let scratch = Scratch::new();
    let file = gzip(&framed(numbered(0..2)));
    let size = file.len();
    scratch.write("d.tfrecord", &file);
    let server = Server::new([("d.tfrecord", file)]);
    for (source, how) in [("s3://bucket/d.tfrecord", "(fetched)"), ("d.tfrecord", "(local)")] {
        server.run(&scratch, TFR, &format!("index {source}")).ok();
        let trace = server.run(&scratch, TFR, &format!("show {source} -vv")).ok().err;
        let read = format!("{source}: read {size} bytes at 0 in ");
        assert_says(&trace, &[&read, how, "inflated span 0 again"]);
    }
}
