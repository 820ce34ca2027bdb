//! Who a bucket is told that we are, in which region, and who pays.

use super::{HASTY, small_server};
use crate::support::server::{Answer, SECRET, Server};
use crate::support::*;

fn count_without_keys(server: &Server, scratch: &Scratch, variables: &[(&str, &str)]) -> Run {
    run(server.keyless_command(scratch, TFR).envs(variables.iter().copied()).args(["count", "s3://bucket/"]))
}

fn keys(id: &str) -> String {
    format!("[default]\naws_access_key_id = {id}\naws_secret_access_key = {SECRET}\n")
}

#[test]
fn the_region_that_a_bucket_names_is_followed() {
    for status in [301, 400] {
        let server = small_server();
        server.rewrite(move |request, answer| {
            if !request.header("authorization").contains("/eu-west-9/s3/") {
                *answer = Answer::error(status, "Elsewhere").with("x-amz-bucket-region", "eu-west-9");
            }
        });
        assert_eq!(server.run(&Scratch::new(), TFR, "count s3://bucket/").ok().out, "2\n");
        assert_eq!(server.state().requests, 3);
    }
}

#[test]
fn a_region_that_cannot_be_followed_is_named() {
    let server = small_server();
    server.rewrite(|_, answer| *answer = Answer::new(301, "").with("x-amz-bucket-region", "eu-west-9"));
    server.run(&Scratch::new(), TFR, "count s3://bucket/").refuses(&["region eu-west-9", "AWS_ENDPOINT_URL"]);
}

#[test]
fn a_bucket_whose_requester_pays_says_how_to_pay() {
    let scratch = Scratch::new();
    let server = small_server();
    server.rewrite(|request, answer| {
        if request.header("authorization") == format!("Bearer {SECRET}") {
            if request.header("x-goog-user-project") != "ours" {
                *answer = Answer::error(400, "UserProjectMissing");
            }
        } else if request.header("x-amz-request-payer") != "requester" {
            *answer = Answer::error(403, "AccessDenied");
        }
    });
    let token = ("GOOGLE_BEARER_TOKEN", SECRET);
    for (source, variable, value) in [
        ("s3://bucket/", "AWS_REQUEST_PAYER", "requester"),
        ("gs://bucket/", "GOOGLE_CLOUD_QUOTA_PROJECT", "ours"),
        ("gs://bucket/d.tfrecord", "GOOGLE_CLOUD_QUOTA_PROJECT", "ours"),
    ] {
        let check = format!("check {source}");
        server.tfr_with(&scratch, &[token], &check).refuses(&[variable]);
        server.tfr_with(&scratch, &[token, (variable, value)], &check).ok();
    }
}

#[test]
fn options_of_the_client_are_taken_from_the_environment() {
    let scratch = Scratch::new();
    let server = small_server();
    let proxy = small_server();
    for (prefix, source) in [("AWS", "s3://bucket/"), ("GOOGLE", "gs://bucket/ --anonymous")] {
        let agent = format!("{prefix}_USER_AGENT");
        let proxy_url = format!("{prefix}_PROXY_URL");
        server
            .tfr_with(&scratch, &[(&agent, prefix), (&proxy_url, &proxy.url)], &format!("count {source}"))
            .ok();
        assert_eq!(proxy.state().log.last().unwrap().header("user-agent"), prefix);
    }
    assert_eq!(server.state().requests, 0);
    scratch.write("bundle", "no certificate");
    let run = server.tfr_with(&scratch, &[("AWS_CA_BUNDLE", "bundle")], "count s3://bucket/");
    run.refuses(&["AWS_CA_BUNDLE", "no PEM certificate"]);
}

#[test]
fn a_profile_that_cannot_be_used_does_not_fall_back_on_the_machines_role() {
    let scratch = Scratch::new();
    let server = small_server();
    let config = "[profile role]\nrole_arn = arn:made-up\nsource_profile = other\n\
                  [profile sso]\nsso_session = made-up\n\
                  [profile half]\naws_access_key_id = made-up\n\
                  [profile failing]\ncredential_process = exit 3\n";
    scratch.write(
        "home/.aws/config",
        format!("{config}[profile garbled]\ncredential_process = echo {SECRET}\n"),
    );
    for (profile, words) in [
        ("mistyped", "check AWS_PROFILE"),
        ("role", "role_arn is not supported; use a profile with `credential_process = aws configure"),
        ("sso", "sso_session is not supported"),
        ("half", "aws_secret_access_key"),
        ("failing", "credential_process failed"),
        ("garbled", "credential_process printed no keys"),
    ] {
        let run = count_without_keys(&server, &scratch, &[("AWS_PROFILE", profile)]);
        assert!(!run.err.contains(SECRET), "{}", run.err);
        run.refuses(&[&format!("AWS profile {profile}"), words]);
    }
    assert_eq!(server.state().requests, 0);

    let with_own_keys = server.tfr_with(&scratch, &[("AWS_PROFILE", "mistyped")], "count s3://bucket/").ok();
    assert_says(&with_own_keys.err, &["warning", "check AWS_PROFILE"]);
}

#[test]
fn keys_that_have_expired_are_read_again_from_a_file_or_a_process() {
    let printed_keys =
        |id: &str| format!(r#"{{"Version": 1, "AccessKeyId": "{id}", "SecretAccessKey": "{SECRET}"}}"#);
    for (file, first, second) in [
        ("home/.aws/credentials", keys("first"), keys("second")),
        ("keys.json", printed_keys("first"), printed_keys("second")),
    ] {
        let scratch = Scratch::new();
        let server = small_server();
        scratch.write("home/.aws/config", "[default]\ncredential_process = cat keys.json\n");
        let path = scratch.write(file, first);
        server.rewrite(move |request, answer| {
            let valid_id = if request.is_listing() { "first" } else { "second" };
            if !request.header("authorization").contains(&format!("Credential={valid_id}/")) {
                *answer = Answer::error(400, "ExpiredToken");
            }
            std::fs::write(&path, &second).unwrap();
        });
        assert_eq!(count_without_keys(&server, &scratch, &[]).ok().out, "2\n", "{file}");
    }
}

#[test]
fn without_keys_the_machines_role_is_used_if_it_has_one() {
    let scratch = Scratch::new();
    let server = small_server();
    let run = count_without_keys(&server, &scratch, &[HASTY]).exits(2);
    assert_says(&run.err, &["s3://bucket/", "no credentials work", "--anonymous"]);

    server.rewrite(|request, answer| {
        let role = r#"{"AccessKeyId": "of-role", "SecretAccessKey": "s", "Token": "t",
                       "Expiration": "2999-01-01T00:00:00Z"}"#;
        if request.path.starts_with("/latest/") {
            *answer = Answer::new(200, if request.path.ends_with("/name") { role } else { "name" });
        }
    });
    assert_eq!(count_without_keys(&server, &scratch, &[]).ok().out, "2\n");
    assert_says(server.state().log.last().unwrap().header("authorization"), &["Credential=of-role/"]);
}

#[test]
fn google_credentials_of_another_type_stop_only_those_who_need_them() {
    let scratch = Scratch::new();
    let server = small_server();
    scratch.write("federated.json", r#"{"type": "external_account"}"#);
    let file = ("GOOGLE_APPLICATION_CREDENTIALS", "federated.json");
    server.tfr_with(&scratch, &[file], "count gs://bucket/ --anonymous").ok();
    server.tfr_with(&scratch, &[file, ("GOOGLE_BEARER_TOKEN", SECRET)], "count gs://bucket/").ok();
    let run = server.tfr_with(&scratch, &[file], "count gs://bucket/");
    run.refuses(&["federated.json", "external_account", "GOOGLE_BEARER_TOKEN"]);
}
