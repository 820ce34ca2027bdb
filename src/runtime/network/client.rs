//! A connection to one bucket, or to one file on the web.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytes::Bytes;
use object_store::client::HttpResponse;
use reqwest::StatusCode;
use reqwest::header::{ACCEPT_ENCODING, CACHE_CONTROL, HeaderMap, HeaderValue, IF_MATCH, RANGE};
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use super::Address;
use super::answer::{is_transcoded, read_body, read_range, read_version};
use super::executor::Executor;
use super::failure::{Attempt, RequestFailure, Service};
use super::gcs::GcsBucket;
use super::page::{Listing, ListingDepth, ListingPage};
use super::query;
use super::retry::{Retrier, Waiter};
use super::s3::S3Bucket;
use super::settings::choose_cryptography;
use super::signing::Resource;
use super::version::ObjectVersion;
use super::web::WebFile;
use crate::error::{Error, Result};
use crate::runtime::text::{printable, without_secrets};

/// A page has a thousand keys of a kilobyte at most.
const MAX_PAGE_BYTES: u64 = 32 << 20;

pub struct Client {
    server: Server,
    /// `s3://bucket`, or the URL of a file on the web. It holds no secret.
    root: String,
    /// Tells files apart that differ only in their query. It is 0 for a bucket.
    pub query_hash: u64,
    /// The same without what only grants access, so that it outlasts a signature.
    pub choice_of_file: Option<u64>,
    /// Google serves ranges of an object that it keeps gzipped only to those who accept gzip. Other
    /// servers would take that as leave to compress.
    accepts_gzip: AtomicBool,
    retrier: Retrier,
}

enum Server {
    S3(Box<S3Bucket>),
    Gcs(GcsBucket),
    Web(Box<WebFile>),
}

/// What a server says of a key. The errors are for a caller who has nothing else to try.
pub enum Presence {
    Found(ObjectVersion),
    Absent(Error),
    Denied(Error),
}

/// Whether a proxy on the way may answer from its cache.
#[derive(Clone, Copy, PartialEq)]
pub enum Freshness {
    Any,
    FromOrigin,
}

impl Client {
    pub(super) fn connect(address: &Address, anonymous: bool, executor: Arc<Executor>) -> Result<Self> {
        let root = without_secrets(&address.root);
        let about_root = |error: Error| error.about(printable(&root));
        choose_cryptography();
        let mut query_hash = 0;
        let mut choice_of_file = None;
        let server = match address.scheme.as_str() {
            "s3" | "s3a" => {
                Server::S3(S3Bucket::connect(address.bucket, anonymous).map_err(about_root)?.into())
            }
            "gs" | "gcs" => Server::Gcs(GcsBucket::connect(address.bucket, anonymous).map_err(about_root)?),
            "http" | "https" => {
                let url =
                    Url::parse(&address.root).map_err(|cause| about_root(Error::input(cause.to_string())))?;
                query_hash = xxh3_64(url.query().unwrap_or("").as_bytes());
                choice_of_file = query::choice_of_file(&url);
                Server::Web(WebFile::connect(&url, anonymous).map_err(about_root)?.into())
            }
            _ => return Err(about_root(Error::input("only gs://, s3:// and https:// URLs are read"))),
        };
        let accepts_gzip = AtomicBool::new(matches!(server, Server::Gcs(_)));
        Ok(Self { server, root, query_hash, choice_of_file, accepts_gzip, retrier: Retrier::new(executor)? })
    }

    pub fn is_bucket(&self) -> bool {
        self.service() != Service::Web
    }

    /// The URL of an object or prefix. It holds no secret.
    pub fn url_of(&self, key: &str) -> String {
        if self.is_bucket() { format!("{}/{key}", self.root) } else { self.root.clone() }
    }

    /// It asks for the first byte. A HEAD is not allowed by a signed URL, states no cause if it
    /// fails, and is answered with a length of zero by some servers.
    pub fn describe(&self, key: &str) -> Result<Presence> {
        let subject = self.url_of(key);
        let subject = Path::new(&subject);
        let request = |waiter: &Waiter| read_version(self.get(key, range_header(&(0..1)), waiter)?, waiter);
        let failure = match self.retrier.run(subject, request) {
            Ok(version) => return Ok(Presence::Found(version)),
            Err(failure) => failure,
        };
        let status = failure.status();
        let error = failure.into_error(subject, self.service());
        match status {
            Some(StatusCode::RANGE_NOT_SATISFIABLE) => Ok(Presence::Found(ObjectVersion::empty())),
            Some(StatusCode::NOT_FOUND) => Ok(Presence::Absent(error)),
            Some(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => Ok(Presence::Denied(error)),
            _ => Err(error),
        }
    }

    /// A range of one version of an object. It lies within the size, and is not empty.
    pub fn read(
        &self,
        key: &str,
        version: &ObjectVersion,
        range: Range<u64>,
        freshness: Freshness,
    ) -> Result<Bytes> {
        let mut headers = range_header(&range);
        if let Some(Ok(tag)) = version.if_match().map(HeaderValue::from_str) {
            headers.insert(IF_MATCH, tag);
        }
        if freshness == Freshness::FromOrigin {
            headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        }
        self.run(Path::new(&self.url_of(key)), |waiter| {
            let answer =
                self.get(key, headers.clone(), waiter).map_err(|failure| match failure.status() {
                    Some(StatusCode::PRECONDITION_FAILED | StatusCode::RANGE_NOT_SATISFIABLE) => {
                        RequestFailure::Changed
                    }
                    _ => failure,
                })?;
            read_range(answer, range.clone(), version, waiter)
        })
    }

    /// What starts with a prefix, which need not end at a slash. Errors are about `subject`.
    pub fn list(&self, subject: &Path, prefix: &str, depth: ListingDepth) -> Result<Listing> {
        self.list_pages(subject, prefix, depth, usize::MAX)
    }

    /// [`Self::list`], as far as so many requests go.
    pub fn list_pages(
        &self,
        subject: &Path,
        prefix: &str,
        depth: ListingDepth,
        most_pages: usize,
    ) -> Result<Listing> {
        debug_assert!(self.is_bucket(), "a web server's folders cannot be listed");
        let mut listing = Listing::default();
        let mut next_token: Option<String> = None;
        for _ in 0..most_pages {
            let token = next_token.as_deref();
            let page = self.run(subject, |waiter| {
                let answer = self.send(Resource::Page { prefix, depth, token }, &HeaderMap::new(), waiter)?;
                ListingPage::parse(&read_body(answer, MAX_PAGE_BYTES, waiter)?, token)
            })?;
            next_token = page.next_token().map(String::from);
            page.add_to(&mut listing);
            if next_token.is_none() {
                break;
            }
        }
        Ok(listing)
    }

    fn run<T>(&self, subject: &Path, request: impl Fn(&Waiter) -> Attempt<T>) -> Result<T> {
        self.retrier.run(subject, request).map_err(|failure| failure.into_error(subject, self.service()))
    }

    /// Asks for an object's bytes as they are stored.
    fn get(&self, key: &str, mut headers: HeaderMap, waiter: &Waiter) -> Attempt<HttpResponse> {
        loop {
            let accepts_gzip = self.accepts_gzip.load(Relaxed);
            let encoding = if accepts_gzip { "gzip" } else { "identity" };
            headers.insert(ACCEPT_ENCODING, HeaderValue::from_static(encoding));
            let answer = self.send(Resource::Object { key }, &headers, waiter)?;
            if !is_transcoded(&answer) {
                return Ok(answer);
            }
            if accepts_gzip {
                return Err(RequestFailure::Transcoded);
            }
            self.accepts_gzip.store(true, Relaxed);
        }
    }

    fn send(&self, resource: Resource, headers: &HeaderMap, waiter: &Waiter) -> Attempt<HttpResponse> {
        match &self.server {
            Server::S3(bucket) => bucket.send(resource, headers, waiter),
            Server::Gcs(bucket) => bucket.send(resource, headers, waiter),
            Server::Web(file) => file.send(headers, waiter),
        }
    }

    fn service(&self) -> Service {
        match self.server {
            Server::S3(_) => Service::S3,
            Server::Gcs(_) => Service::Gcs,
            Server::Web(_) => Service::Web,
        }
    }
}

fn range_header(range: &Range<u64>) -> HeaderMap {
    let value = format!("bytes={}-{}", range.start, range.end - 1);
    HeaderMap::from_iter([(RANGE, value.parse().expect("it is plain ASCII"))])
}
