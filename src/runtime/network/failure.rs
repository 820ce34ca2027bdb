//! Saying in one line why a request failed, without the secrets that it held.

use std::error::Error;

use reqwest::StatusCode;

use super::credentials::Secrets;
use super::transport::{Exchange, FailedCall};
use crate::runtime::text::{self, without_secrets};

const MAX_CHARACTERS: usize = 400;

/// The failures for which we have words of our own.
#[derive(Debug, PartialEq, thiserror::Error)]
enum RequestFailure {
    #[error("not found; check the URL")]
    NotFound,
    #[error("access denied; check the credentials, or give --anonymous for public data")]
    Denied,
    #[error("the server answered {0}")]
    Status(StatusCode),
    #[error("the server does not serve byte ranges; download the file")]
    NoRanges,
    #[error("the bucket is in another region; set AWS_REGION")]
    WrongRegion,
    #[error("no credentials work; set them up, or give --anonymous for public data")]
    NoCredentials,
}

pub fn explain(failed: &FailedCall, secrets: &Secrets) -> String {
    let message = full_message(&failed.error);
    let mut line = match classify(failed) {
        Some(failure) => failure.to_string(),
        None => without_body_or_queries(&message),
    };
    if let Some(code) = error_code(&message) {
        line += &format!(" ({code})");
    }
    text::excerpt(secrets.hide_in(line).trim(), MAX_CHARACTERS)
}

fn classify(FailedCall { error, last_exchange }: &FailedCall) -> Option<RequestFailure> {
    match error {
        object_store::Error::NotFound { .. } => return Some(RequestFailure::NotFound),
        object_store::Error::PermissionDenied { .. } | object_store::Error::Unauthenticated { .. } => {
            return Some(RequestFailure::Denied);
        }
        _ => {}
    }
    let is_unsupported = |cause: &(dyn Error + 'static)| {
        matches!(cause.downcast_ref(), Some(object_store::Error::NotSupported { .. }))
    };
    if causes(error).any(is_unsupported) {
        return Some(RequestFailure::NoRanges);
    }
    classify_exchange(last_exchange)
}

fn classify_exchange(exchange: &Exchange) -> Option<RequestFailure> {
    let Some(status) = exchange.status else {
        return exchange.is_for_a_token.then_some(RequestFailure::NoCredentials);
    };
    match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Some(RequestFailure::Denied),
        StatusCode::NOT_MODIFIED => Some(RequestFailure::Status(status)),
        // S3 says that a bucket is elsewhere by a redirect that leads nowhere.
        _ if status.is_redirection() && !exchange.has_location => Some(RequestFailure::WrongRegion),
        _ if status.is_success() => None,
        _ => Some(RequestFailure::Status(status)),
    }
}

/// An error and all that lies under it.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&cause| cause.source())
}

/// The library's message, which often leaves out the deepest cause, such as a refused connection.
fn full_message(error: &object_store::Error) -> String {
    let message = error.to_string();
    let deepest = causes(error).last().unwrap_or(error).to_string();
    if message.contains(&deepest) { message } else { format!("{message}: {deepest}") }
}

/// A server's XML or JSON may quote our signature or token, and so may a URL's query.
fn without_body_or_queries(message: &str) -> String {
    let body_start = message.find(['<', '{']).unwrap_or(message.len());
    let words: Vec<String> = message[..body_start].split(' ').map(without_secrets).collect();
    words.join(" ")
}

/// The `<Code>` of a server's XML. The library gives a response's body only inside its message, so
/// this is the one thing that is taken from there. It is quoted, and nothing is decided on it.
fn error_code(message: &str) -> Option<&str> {
    let (_, rest) = message.split_once("<Code>")?;
    let (code, _) = rest.split_once('<')?;
    Some(code)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failed(source: impl Into<Box<dyn Error + Send + Sync>>, last_exchange: Exchange) -> FailedCall {
        let error = object_store::Error::Generic { store: "S3", source: source.into() };
        FailedCall { error, last_exchange }
    }

    fn answered(status: StatusCode) -> Exchange {
        Exchange { status: Some(status), ..Exchange::default() }
    }

    #[test]
    fn the_last_exchange_decides_whatever_the_library_says() {
        let cases = [
            (answered(StatusCode::FORBIDDEN), Some(RequestFailure::Denied)),
            (answered(StatusCode::MOVED_PERMANENTLY), Some(RequestFailure::WrongRegion)),
            (answered(StatusCode::BAD_GATEWAY), Some(RequestFailure::Status(StatusCode::BAD_GATEWAY))),
            (answered(StatusCode::PARTIAL_CONTENT), None),
            (Exchange { is_for_a_token: true, ..Exchange::default() }, Some(RequestFailure::NoCredentials)),
            (Exchange::default(), None),
        ];
        for (exchange, expected) in cases {
            assert_eq!(classify(&failed("status code: 404 in a token request", exchange)), expected);
        }
    }

    #[test]
    fn a_lack_of_ranges_is_found_inside_another_error() {
        let inner = object_store::Error::NotSupported { source: "no".into() };
        assert_eq!(classify(&failed(inner, answered(StatusCode::OK))), Some(RequestFailure::NoRanges));
    }

    #[test]
    fn only_the_code_of_a_body_is_quoted() {
        let call =
            failed("<Error><Code>SlowDown</Code>token</Error>", answered(StatusCode::SERVICE_UNAVAILABLE));
        assert_eq!(
            explain(&call, &Secrets::default()),
            "the server answered 503 Service Unavailable (SlowDown)"
        );
    }
}
