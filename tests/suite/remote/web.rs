//! Files on web servers: passwords, tokens, redirects, and servers that bend the rules.

use super::{large_records, small_server};
use crate::support::server::{Answer, SECRET, Server};
use crate::support::*;

fn demand(server: &Server, authorization: String) {
    server.rewrite(move |request, answer| {
        if request.header("authorization") != authorization {
            *answer = Answer::new(401, "");
        }
    });
}

fn redirect(from: &Server, location: String) {
    from.rewrite(move |_, answer| *answer = Answer::new(302, "").with("location", &location));
}

#[test]
fn a_urls_user_and_password_are_sent() {
    let scratch = Scratch::new();
    let server = small_server();
    // The example of RFC 7617.
    demand(&server, "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==".into());
    let count = |user: &str| {
        let url = server.url_of("d.tfrecord").replace("//", &format!("//{user}@"));
        server.run(&scratch, TFR, &format!("count {url}"))
    };
    assert_eq!(count("Aladdin:open%20sesame").ok().out, "2\n");
    count("Aladdin:shut").refuses(&["d.tfrecord", "access denied", "user and password", "TFR_BEARER_TOKEN"]);
}

#[test]
fn a_bearer_token_is_sent_and_never_printed() {
    let scratch = Scratch::new();
    let server = small_server();
    demand(&server, format!("Bearer {SECRET}"));
    let count = format!("count {} -vvv", server.url_of("d.tfrecord"));
    let run = server.tfr_with(&scratch, &[("TFR_BEARER_TOKEN", SECRET)], &count).ok();
    assert!(!run.err.contains(SECRET), "{}", run.err);

    server.tfr_with(&scratch, &[("TFR_BEARER_TOKEN", SECRET)], &format!("{count} --anonymous")).exits(2);
    server.tfr_with(&scratch, &[("HF_TOKEN", SECRET)], &count).exits(2);
    let run = server.tfr_with(&scratch, &[("TFR_BEARER_TOKEN", &format!("{SECRET}\nx"))], &count).exits(2);
    assert_says(&run.err, &["TFR_BEARER_TOKEN holds a control character"]);
    assert!(!run.err.contains(SECRET), "{}", run.err);
}

#[test]
fn credentials_follow_a_redirect_within_a_server_and_no_further() {
    let scratch = Scratch::new();
    let front = small_server();
    let storage = small_server();
    let far_url = storage.url_of("d.tfrecord");
    front.rewrite(move |request, answer| {
        *answer = match request.key() {
            _ if request.header("authorization").is_empty() => Answer::new(401, ""),
            "d.tfrecord" => Answer::new(307, "").with("location", "moved.tfrecord"),
            _ => Answer::new(302, "").with("location", &far_url),
        }
    });
    let url = front.url_of("d.tfrecord");
    front.tfr_with(&scratch, &[("TFR_BEARER_TOKEN", SECRET)], &format!("check {url}")).ok();
    front.run(&scratch, TFR, &format!("check {}", url.replace("//", "//user:password@"))).ok();
    assert!(storage.state().requests > 0);
    assert!(storage.state().log.iter().all(|request| request.header("authorization").is_empty()));
}

#[test]
fn a_redirect_is_followed_once_and_again_when_its_target_expires() {
    let file = framed(large_records(300));
    for (requests_of_first_signature, redirects) in [(usize::MAX, 1), (2, 2)] {
        let front = small_server();
        let storage = Server::new([("d.tfrecord", file.clone())]);
        let target = storage.url_of("d.tfrecord");
        let mut signature = 0;
        front.rewrite(move |_, answer| {
            signature += 1;
            *answer = Answer::new(302, "").with("location", format!("{target}?signature={signature}"));
        });
        let mut requests = 0;
        storage.rewrite(move |request, answer| {
            requests += 1;
            if request.parameter("signature") == "1" && requests > requests_of_first_signature {
                *answer = Answer::new(403, "");
            }
        });
        let run = front.run(&Scratch::new(), TFR, &format!("count {}", front.url_of("d.tfrecord"))).ok();
        assert_eq!(run.out, "300\n");
        assert_eq!(front.state().requests, redirects);
    }
}

#[test]
fn redirects_that_lead_nowhere_are_refused() {
    let server = small_server();
    for location in ["d.tfrecord", "file:///d.tfrecord"] {
        redirect(&server, location.into());
        let run = server.run(&Scratch::new(), TFR, &format!("count {}", server.url_of("d.tfrecord")));
        run.refuses(&["d.tfrecord", "redirects lead to no file"]);
    }
}

#[test]
fn a_server_without_ranges_serves_small_files_and_is_refused_for_large_ones() {
    let server = small_server();
    let count = |file: Vec<u8>| {
        server.rewrite(move |_, answer| *answer = Answer::new(200, file.clone()));
        server.run(&Scratch::new(), TFR, &format!("count {}", server.url_of("d.tfrecord")))
    };
    assert_eq!(count(framed(numbered(0..7))).ok().out, "7\n");
    count(framed(large_records(110)))
        .refuses(&["d.tfrecord", "does not serve byte ranges; download the file"]);
}

#[test]
fn no_size_is_taken_from_a_content_length_that_may_be_missing_or_zero() {
    let server = small_server();
    server.rewrite(|request, answer| {
        if request.range().is_some() {
            answer.headers.insert("transfer-encoding", "chunked".into());
        } else if !request.is_listing() {
            answer.body.clear();
        }
    });
    for source in [&server.url_of("d.tfrecord"), "s3://bucket/d.tfrecord"] {
        assert_eq!(server.run(&Scratch::new(), TFR, &format!("count {source}")).ok().out, "2\n");
    }
}

#[test]
fn an_empty_file_is_empty() {
    let server = Server::new([("d.tfrecord", Vec::new())]);
    let run = server.run(&Scratch::new(), TFR, &format!("count {}", server.url_of("d.tfrecord"))).ok();
    assert_eq!(run.out, "0\n");
    assert_says(&run.err, &["is empty"]);
}

#[test]
fn an_etag_without_quotes_still_pins_the_file() {
    for (later_tag, status) in [("first", 0), ("second", 2)] {
        let server = small_server();
        let mut tag = "first";
        server.rewrite(move |request, answer| {
            if !["", tag].contains(&request.header("if-match")) {
                *answer = Answer::new(412, "");
            }
            answer.headers.insert("etag", tag.into());
            tag = later_tag;
        });
        let run = server.run(&Scratch::new(), TFR, &format!("count {}", server.url_of("d.tfrecord")));
        assert_eq!(run.exits(status).err.contains("replaced"), status == 2);
    }
}

#[test]
fn a_last_modified_that_is_always_now_is_a_warning_and_no_change() {
    let scratch = Scratch::new();
    let server = small_server();
    let mut second = 0;
    server.rewrite(move |_, answer| {
        second += 1;
        let now = format!("Mon, 01 Jan 2024 00:00:{second:02} GMT");
        answer.headers.remove("etag");
        answer.headers.insert("date", now.clone());
        answer.headers.insert("last-modified", now);
    });
    let run = server.run(&scratch, TFR, &format!("count {}", server.url_of("d.tfrecord"))).ok();
    assert_eq!(run.out, "2\n");
    assert_says(&run.err, &["lasting Last-Modified", "no index is saved"]);
    assert!(!scratch.path("cache/tfr-mount").exists());
    let run = server.run(&scratch, TFR, &format!("index {}", server.url_of("d.tfrecord")));
    assert_says(&run.exits(2).err, &["no index can be saved"]);
}

/// As Google does it: to those who do not accept gzip, all of the object inflated and of no stated length.
#[test]
fn objects_that_are_stored_with_a_content_encoding_are_read() {
    let records = framed([example([("label", ints([1]))])]);
    let label_map = b"item { id: 1 name: 'cat' }";
    let server = Server::new([("d.tfrecord", gzip(&records)), ("label_map.pbtxt", gzip(label_map))]);
    let transcode = |is_stubborn: bool| {
        let records = records.clone();
        server.rewrite(move |request, answer| {
            if request.header("accept-encoding") == "gzip" && !is_stubborn {
                answer.headers.insert("content-encoding", "gzip".into());
            } else if !request.is_listing() {
                *answer = Answer::new(200, records.clone()).with("transfer-encoding", "chunked");
            }
            answer.headers.insert("x-goog-stored-content-encoding", "gzip".into());
        });
    };
    let show = |source: &str| server.run(&Scratch::new(), TFR, &format!("show {source} --anonymous"));
    transcode(false);
    assert_says(&show("gs://bucket/").ok().out, &["1 (cat)"]);
    assert_says(&show(&server.url_of("d.tfrecord")).ok().out, &["label"]);
    transcode(true);
    show("gs://bucket/d.tfrecord").refuses(&["Content-Encoding: gzip", "download the file"]);
}
