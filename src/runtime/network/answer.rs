//! Reading a server's answer: its refusal, the version that it speaks of, or a range of bytes.

use std::ops::Range;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use chrono::DateTime;
use futures_util::StreamExt;
use object_store::client::{HttpClient, HttpRequest, HttpResponse};
use reqwest::StatusCode;
use reqwest::header::HeaderMap;

use super::failure::{Attempt, ErrorAnswer, RequestFailure};
use super::retry::Waiter;
use super::version::ObjectVersion;

/// A file up to this size needs no ranges, because it is fetched in one piece anyway.
const WHOLE_FILE_BYTES: u64 = 2 << 20;
const ERROR_BODY_BYTES: u64 = 16 << 10;
const MAX_WORD_BYTES: usize = 64;
/// Both times of an answer are in whole seconds, and may have been taken a moment apart.
const JUST_NOW: Duration = Duration::from_secs(2);

/// Waits for the head of the answer, whatever its status.
pub fn exchange(http: &HttpClient, request: HttpRequest, waiter: &Waiter) -> Attempt<HttpResponse> {
    waiter.wait_for(http.execute(request))?.map_err(|error| RequestFailure::of_connection(&error))
}

/// The answer, if its status is a success.
pub fn accept(answer: HttpResponse, waiter: &Waiter) -> Attempt<HttpResponse> {
    let status = answer.status();
    if status.is_success() {
        return Ok(answer);
    }
    let retry_after = retry_after(answer.headers());
    let region = header(answer.headers(), "x-amz-bucket-region").and_then(plain_word);
    let code = match read_body(answer, ERROR_BODY_BYTES, waiter) {
        Ok(body) => error_code(&String::from_utf8_lossy(&body)),
        Err(failure @ RequestFailure::Local(_)) => return Err(failure),
        // The status says enough.
        Err(_) => None,
    };
    Err(RequestFailure::Refused(ErrorAnswer { status, code, retry_after, region }))
}

/// All of the body, or else its start, which is then longer than `limit`.
pub fn read_body(answer: HttpResponse, limit: u64, waiter: &Waiter) -> Attempt<Vec<u8>> {
    let expected = content_length(answer.headers()).unwrap_or(0).min(limit);
    let mut body = Vec::with_capacity(expected as usize);
    let mut chunks = answer.into_body().bytes_stream();
    while body.len() as u64 <= limit
        && let Some(chunk) = waiter.wait_for(chunks.next())?
    {
        body.extend_from_slice(&chunk.map_err(|error| RequestFailure::of_connection(&error))?);
    }
    Ok(body)
}

/// Reads the answer to a request for the first byte.
pub fn read_version(answer: HttpResponse, waiter: &Waiter) -> Attempt<ObjectVersion> {
    let headers = answer.headers().clone();
    if let Some(sent) = SentRange::of(&answer)? {
        // Reading to the end leaves the connection fit for the next request.
        read_body(answer, 1, waiter)?;
        return Ok(version_in(&headers, sent.object_size));
    }
    if let Some(size) = content_length(&headers) {
        return Ok(version_in(&headers, size));
    }
    let size = read_body(answer, WHOLE_FILE_BYTES, waiter)?.len() as u64;
    if size > WHOLE_FILE_BYTES {
        return Err(RequestFailure::NoRanges);
    }
    Ok(version_in(&headers, size))
}

/// Reads the answer to a request for a range of one version.
pub fn read_range(
    answer: HttpResponse,
    wanted: Range<u64>,
    version: &ObjectVersion,
    waiter: &Waiter,
) -> Attempt<Bytes> {
    let sent = match SentRange::of(&answer)? {
        Some(sent) => sent,
        None if version.size > WHOLE_FILE_BYTES => return Err(RequestFailure::NoRanges),
        None => {
            let object_size = content_length(answer.headers()).unwrap_or(version.size);
            SentRange { range: 0..object_size, object_size }
        }
    };
    // Not every server honours If-Match.
    if !version.is_still(&version_in(answer.headers(), sent.object_size)) {
        return Err(RequestFailure::Changed);
    }
    let is_small_and_whole = version.size <= WHOLE_FILE_BYTES && sent.range == (0..version.size);
    if sent.range != wanted && !is_small_and_whole {
        return Err(RequestFailure::Garbled("it holds another range than was asked for"));
    }
    let length = sent.range.end - sent.range.start;
    let body = Bytes::from(read_body(answer, length, waiter)?);
    if body.len() as u64 != length {
        return Err(RequestFailure::Garbled("its body is not as long as its range"));
    }
    let from = wanted.start - sent.range.start;
    let to = wanted.end - sent.range.start;
    Ok(body.slice(from as usize..to as usize))
}

/// Whether Google has inflated an object on its way to us. It then serves no ranges.
pub fn is_transcoded(answer: &HttpResponse) -> bool {
    let says_gzip = |name| header(answer.headers(), name) == Some("gzip");
    says_gzip("x-goog-stored-content-encoding") && !says_gzip("content-encoding")
}

/// The part of an object that an answer holds.
struct SentRange {
    range: Range<u64>,
    object_size: u64,
}

impl SentRange {
    /// None if it holds all. The header decides, because rclone sends a range with status 200.
    fn of(answer: &HttpResponse) -> Attempt<Option<Self>> {
        match header(answer.headers(), "content-range") {
            Some(text) => Self::parse(text).map(Some).ok_or(RequestFailure::NoRanges),
            None if answer.status() == StatusCode::PARTIAL_CONTENT => Err(RequestFailure::NoRanges),
            None => Ok(None),
        }
    }

    /// From `bytes 0-9/100`.
    fn parse(content_range: &str) -> Option<Self> {
        let (range, object_size) = content_range.strip_prefix("bytes ")?.split_once('/')?;
        let (first, last) = range.split_once('-')?;
        let end = last.parse::<u64>().ok()?.checked_add(1)?;
        Some(Self { range: first.parse().ok()?..end, object_size: object_size.parse().ok()? })
    }
}

fn version_in(headers: &HeaderMap, size: u64) -> ObjectVersion {
    let modified = header(headers, "last-modified").and_then(http_date);
    let now = servers_time(headers);
    ObjectVersion {
        size,
        entity_tag: header(headers, "etag").map(String::from),
        modified,
        is_modified_just_now: modified.is_some_and(|time| time + JUST_NOW >= now && time <= now + JUST_NOW),
    }
}

/// By Retry-After in either of its forms, or by the RateLimit that Hugging Face sends instead.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    if let Some(text) = header(headers, "retry-after") {
        return match text.parse() {
            Ok(seconds) => Some(Duration::from_secs(seconds)),
            Err(_) => http_date(text)?.duration_since(servers_time(headers)).ok(),
        };
    }
    let mut parameters = header(headers, "ratelimit")?.split(';').map(str::trim);
    let is_used_up = parameters.clone().any(|parameter| parameter == "r=0");
    let seconds = parameters.find_map(|parameter| parameter.strip_prefix("t="))?.parse().ok()?;
    is_used_up.then(|| Duration::from_secs(seconds))
}

fn error_code(body: &str) -> Option<String> {
    let (_, rest) = body.split_once("<Code>")?;
    let (code, _) = rest.split_once('<')?;
    plain_word(code)
}

/// The text, if it is fit to be printed and to be part of a host's name.
fn plain_word(text: &str) -> Option<String> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    (is_plain && (1..=MAX_WORD_BYTES).contains(&text.len())).then(|| text.into())
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(str::from_utf8(headers.get(name)?.as_bytes()).ok()?.trim())
}

fn content_length(headers: &HeaderMap) -> Option<u64> {
    header(headers, "content-length")?.parse().ok()
}

fn servers_time(headers: &HeaderMap) -> SystemTime {
    header(headers, "date").and_then(http_date).unwrap_or_else(SystemTime::now)
}

fn http_date(text: &str) -> Option<SystemTime> {
    Some(DateTime::parse_from_rfc2822(text).ok()?.into())
}
