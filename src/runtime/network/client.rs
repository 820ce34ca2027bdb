//! A connection to one bucket, or to one file on the web.

use std::env;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::AmazonS3Builder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::http::HttpBuilder;
use object_store::{BackoffConfig, ClientOptions, ObjectStore, RetryConfig};
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use super::Address;
use super::credentials::{Secrets, with_aws_profile};
use super::executor::Executor;
use super::failure::explain;
use super::transport::{Connector, Exchange, FailedCall, observed};
use crate::error::{Error, Result};
use crate::runtime::text::{printable, shown, without_secrets};

/// A server that sends nothing for this long has stalled.
const STALL: Duration = Duration::from_secs(10);
/// The library retries requests, but gives up at once on some passing faults, such as a short body.
const ATTEMPTS: usize = 2;

pub struct Client {
    pub store: Box<dyn ObjectStore>,
    /// `s3://bucket`, or the URL of a file on the web. It holds no secret.
    root: String,
    pub is_bucket: bool,
    /// Tells files apart that differ only in their query. It is 0 for a bucket.
    pub query_hash: u64,
    secrets: Secrets,
    executor: Arc<Executor>,
}

impl Client {
    pub(super) fn connect(address: &Address, anonymous: bool, executor: Arc<Executor>) -> Result<Self> {
        let root = without_secrets(&address.root);
        let refusal = |cause: String| Error::input(cause).about(printable(&root));
        let mut secrets = Secrets::from_environment();
        let mut is_bucket = true;
        let mut query_hash = 0;
        let store = match address.scheme.as_str() {
            "s3" | "s3a" => s3_store(address.bucket, anonymous, &mut secrets),
            "gs" | "gcs" => gcs_store(address.bucket, anonymous),
            "http" | "https" => {
                let url = Url::parse(&address.root).map_err(|cause| refusal(cause.to_string()))?;
                let query = url.query().unwrap_or("");
                secrets.add(query);
                secrets.add(url.password().unwrap_or(""));
                secrets.add(url.username());
                is_bucket = false;
                query_hash = xxh3_64(query.as_bytes());
                web_store(&address.root)
            }
            _ => return Err(refusal("only gs://, s3:// and https:// URLs are read".into())),
        };
        let store = store.map_err(|error| {
            let failed = FailedCall { error, last_exchange: Exchange::default() };
            refusal(explain(&failed, &secrets))
        })?;
        Ok(Self { store, root, is_bucket, query_hash, secrets, executor })
    }

    /// The URL of an object or prefix. It holds no secret.
    pub fn url_of(&self, key: &object_store::path::Path) -> String {
        if self.is_bucket { format!("{}/{key}", self.root) } else { self.root.clone() }
    }

    /// Waits for a request about `subject`, which may be made more than once.
    pub fn run<T, F: Future<Output = object_store::Result<T>>>(
        &self,
        subject: &Path,
        request: impl Fn() -> F,
    ) -> Result<T> {
        let mut attempt = 1;
        loop {
            let failed = match self.executor.wait_for(observed(request()))? {
                Ok(value) => return Ok(value),
                Err(failed) => failed,
            };
            let may_pass = matches!(failed.error, object_store::Error::Generic { .. });
            if !may_pass || attempt == ATTEMPTS {
                return Err(Error::io(shown(subject), explain(&failed, &self.secrets)));
            }
            attempt += 1;
        }
    }
}

fn retry_config() -> RetryConfig {
    let backoff = BackoffConfig {
        init_backoff: Duration::from_millis(50),
        max_backoff: Duration::from_secs(2),
        base: 2.0,
    };
    RetryConfig { backoff, max_retries: 5, retry_timeout: 3 * STALL }
}

/// A large range on a slow line may take any time, so only silence ends a request.
fn client_options() -> ClientOptions {
    ClientOptions::new().with_allow_http(true).with_timeout_disabled().with_read_timeout(STALL)
}

fn s3_store(
    bucket: &str,
    anonymous: bool,
    secrets: &mut Secrets,
) -> object_store::Result<Box<dyn ObjectStore>> {
    let store = with_aws_profile(AmazonS3Builder::from_env(), secrets)
        .with_bucket_name(bucket)
        .with_skip_signature(anonymous)
        .with_retry(retry_config())
        .with_client_options(client_options())
        .with_http_connector(Connector)
        .build()?;
    Ok(Box::new(store))
}

fn gcs_store(bucket: &str, anonymous: bool) -> object_store::Result<Box<dyn ObjectStore>> {
    let mut builder = GoogleCloudStorageBuilder::from_env();
    if let Ok(host) = env::var("STORAGE_EMULATOR_HOST") {
        let base_url = if host.contains("://") { host } else { format!("http://{host}") };
        builder = builder.with_base_url(&base_url);
    }
    let store = builder
        .with_bucket_name(bucket)
        .with_skip_signature(anonymous)
        .with_retry(retry_config())
        .with_client_options(client_options())
        .with_http_connector(Connector)
        .build()?;
    Ok(Box::new(store))
}

fn web_store(url: &str) -> object_store::Result<Box<dyn ObjectStore>> {
    let store = HttpBuilder::new()
        .with_url(url)
        .with_retry(retry_config())
        .with_client_options(client_options())
        .with_http_connector(Connector)
        .build()?;
    Ok(Box::new(store))
}
