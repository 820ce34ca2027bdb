//! A connection to one bucket or URL: credentials, retries, and errors without secrets.

use std::env;
use std::error::Error as _;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::http::HttpBuilder;
use object_store::{BackoffConfig, ClientOptions, ObjectStore, RetryConfig};
use url::Url;

use super::Executor;
use super::transport::Lenient;
use crate::error::{Error, Result};
use crate::runtime::text;
use crate::runtime::text::{shown, without_secrets};

/// A server that sends nothing for this long has stalled.
const STALL: Duration = Duration::from_secs(10);
/// The library retries requests; this many times we also retry what it gives up on, such as a short body.
const ATTEMPTS: usize = 2;

pub struct Client {
    pub store: Box<dyn ObjectStore>,
    /// `s3://bucket`, or the URL of a file on the web.
    root: String,
    pub is_bucket: bool,
    /// Tells files apart that differ only in their query.
    pub query_hash: u64,
    secrets: Vec<String>,
    executor: Arc<Executor>,
}

impl Client {
    pub(super) fn connect(
        scheme: &str,
        bucket: &str,
        url: &str,
        anonymous: bool,
        executor: Arc<Executor>,
    ) -> Result<Self> {
        let backoff = BackoffConfig {
            init_backoff: Duration::from_millis(50),
            max_backoff: Duration::from_secs(2),
            base: 2.0,
        };
        let retry = RetryConfig { backoff, max_retries: 5, retry_timeout: 3 * STALL };
        let options =
            ClientOptions::new().with_allow_http(true).with_timeout_disabled().with_read_timeout(STALL);
        let variables =
            ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "GOOGLE_SERVICE_ACCOUNT_KEY"];
        let mut secrets: Vec<String> = variables.into_iter().filter_map(|name| env::var(name).ok()).collect();
        let (root, mut query_hash) = (without_secrets(url), 0);
        let store: object_store::Result<Box<dyn ObjectStore>> = match scheme {
            "s3" | "s3a" => {
                let mut builder = AmazonS3Builder::from_env().with_bucket_name(bucket);
                let has_keys = builder.get_config_value(&AmazonS3ConfigKey::AccessKeyId).is_some();
                for (key, value) in aws_profile() {
                    let is_secret = !matches!(key, AmazonS3ConfigKey::Region | AmazonS3ConfigKey::Endpoint);
                    if builder.get_config_value(&key).is_none() && !(is_secret && has_keys) {
                        secrets.extend(is_secret.then(|| value.clone()));
                        builder = builder.with_config(key, value);
                    }
                }
                let builder = builder
                    .with_skip_signature(anonymous)
                    .with_retry(retry)
                    .with_client_options(options)
                    .with_http_connector(Lenient);
                builder.build().map(|store| Box::new(store) as _)
            }
            "gs" | "gcs" => {
                let mut builder = GoogleCloudStorageBuilder::from_env().with_bucket_name(bucket);
                if let Ok(host) = env::var("STORAGE_EMULATOR_HOST") {
                    builder = builder.with_base_url(&if host.contains("://") {
                        host
                    } else {
                        format!("http://{host}")
                    });
                }
                let builder = builder
                    .with_skip_signature(anonymous)
                    .with_retry(retry)
                    .with_client_options(options)
                    .with_http_connector(Lenient);
                builder.build().map(|store| Box::new(store) as _)
            }
            "http" | "https" => {
                let parsed = Url::parse(url)
                    .map_err(|cause| Error::input(format!("{}: {cause}", text::printable(&root))))?;
                query_hash = xxhash_rust::xxh3::xxh3_64(parsed.query().unwrap_or_default().as_bytes());
                secrets.extend(
                    [parsed.query(), parsed.password(), Some(parsed.username())]
                        .into_iter()
                        .flatten()
                        .map(String::from),
                );
                HttpBuilder::new()
                    .with_url(url)
                    .with_retry(retry)
                    .with_client_options(options)
                    .with_http_connector(Lenient)
                    .build()
                    .map(|store| Box::new(store) as _)
            }
            _ => {
                return Err(Error::input(format!(
                    "{}: only gs://, s3:// and https:// URLs are read",
                    text::printable(root)
                )));
            }
        };
        secrets.retain(|secret| secret.len() >= 4);
        let store = store.map_err(|error| {
            Error::input(format!("{}: {}", text::printable(&root), explain(&error, &secrets)))
        })?;
        Ok(Self { store, root, is_bucket: !scheme.starts_with("http"), query_hash, secrets, executor })
    }

    pub fn url_of(&self, key: &object_store::path::Path) -> String {
        if self.is_bucket { format!("{}/{key}", self.root) } else { self.root.clone() }
    }

    /// Waits for a request about `subject`.
    pub fn run<T, F: Future<Output = object_store::Result<T>>>(
        &self,
        subject: &Path,
        request: impl Fn() -> F,
    ) -> Result<T> {
        let mut attempts = 1..;
        loop {
            match self.executor.wait_for(request())? {
                Ok(value) => return Ok(value),
                Err(object_store::Error::Generic { .. }) if attempts.next() < Some(ATTEMPTS) => {}
                Err(error) => return Err(Error::io(shown(subject), explain(&error, &self.secrets))),
            }
        }
    }
}

/// The cause in one line. A server's answer may quote our signature or token, so only its code is kept.
fn explain(error: &object_store::Error, secrets: &[String]) -> String {
    use object_store::Error::{NotFound, NotSupported, PermissionDenied, Unauthenticated};
    let mut full = error.to_string();
    let deepest =
        std::iter::successors(error.source(), |&cause| cause.source()).last().map(ToString::to_string);
    full.extend(deepest.filter(|cause| !full.contains(cause)).map(|cause| format!(": {cause}")));
    let code = full
        .split_once("<Code>")
        .and_then(|(_, rest)| rest.split_once('<'))
        .map(|(code, _)| format!(" ({code})"));
    let status =
        full.split_once("status code: ").map(|(_, rest)| rest.split(':').next().unwrap_or_default().trim());
    let cause = match (error, status) {
        (NotFound { .. }, _) => "not found; check the URL".into(),
        (PermissionDenied { .. } | Unauthenticated { .. }, _) => {
            "access denied; check the credentials, or give --anonymous for public data".into()
        }
        (_, Some(status)) if status.starts_with("401") || status.starts_with("403") => {
            "access denied; check the credentials, or give --anonymous for public data".into()
        }
        (_, Some(status)) => format!("the server answered {status}"),
        _ if matches!(error, NotSupported { .. }) || full.contains("Range request not supported") => {
            "the server does not serve byte ranges; download the file".into()
        }
        _ if full.contains("without LOCATION") => "the bucket is in another region; set AWS_REGION".into(),
        _ if full.contains("token request") || full.contains("/api/token") => {
            "no credentials work; set them up, or give --anonymous for public data".into()
        }
        _ => full
            .split(['<', '{'])
            .next()
            .unwrap_or_default()
            .split(' ')
            .map(without_secrets)
            .collect::<Vec<_>>()
            .join(" "),
    };
    let cause =
        secrets.iter().fold(cause + &code.unwrap_or_default(), |cause, secret| cause.replace(secret, "***"));
    text::excerpt(cause.trim(), 400)
}

/// The current profile in `~/.aws/credentials` and `~/.aws/config`, which the library does not read.
fn aws_profile() -> Vec<(AmazonS3ConfigKey, String)> {
    let profile = env::var("AWS_PROFILE").unwrap_or_else(|_| "default".into());
    let mut settings = Vec::new();
    for (variable, name) in [("AWS_SHARED_CREDENTIALS_FILE", "credentials"), ("AWS_CONFIG_FILE", "config")] {
        let path = env::var_os(variable)
            .map(PathBuf::from)
            .or_else(|| Some(env::home_dir()?.join(".aws").join(name)));
        let bytes = path.and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
        let mut is_ours = false;
        for line in text::decode(&bytes).unwrap_or_default().lines().map(str::trim) {
            if let Some(section) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
                is_ours = section.trim().trim_start_matches("profile ").trim() == profile;
            } else if is_ours && let Some((name, value)) = line.split_once('=') {
                let key = match name.trim().to_lowercase().as_str() {
                    "aws_access_key_id" => AmazonS3ConfigKey::AccessKeyId,
                    "aws_secret_access_key" => AmazonS3ConfigKey::SecretAccessKey,
                    "aws_session_token" => AmazonS3ConfigKey::Token,
                    "region" => AmazonS3ConfigKey::Region,
                    "endpoint_url" => AmazonS3ConfigKey::Endpoint,
                    _ => continue,
                };
                settings.push((key, value.trim().to_owned()));
            }
        }
    }
    settings
}
