//! Why a request failed, whether that may pass, and what the user can do about it.

use std::fmt::{self, Display};
use std::path::Path;
use std::time::Duration;

use object_store::client::{HttpError, HttpErrorKind};
use reqwest::StatusCode;

use super::settings::hide_secrets;
use crate::error::{Cause, Error};
use crate::runtime::text::{self, shown, without_secrets};

const MAX_CHARACTERS: usize = 300;

/// What came of trying once.
pub type Attempt<T> = Result<T, RequestFailure>;

#[derive(Clone, Copy, PartialEq)]
pub enum Service {
    S3,
    Gcs,
    Web,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum RequestFailure {
    /// The cause lies on this machine, as when the caller has stopped waiting.
    #[error(transparent)]
    Local(#[from] Error),
    #[error("{0}")]
    Refused(ErrorAnswer),
    #[error("the server sent nothing for {} s", .0.as_secs_f64())]
    Silent(Duration),
    #[error("no connection could be made ({0})")]
    Unreachable(String),
    #[error("the connection broke before the answer was whole ({0})")]
    Broken(String),
    #[error("the server's answer is unusable: {0}")]
    Garbled(&'static str),
    #[error("no credentials work ({0})")]
    NoCredentials(String),
    #[error("the server does not serve byte ranges")]
    NoRanges,
    #[error("the object is stored with Content-Encoding: gzip, and the server only sends it inflated")]
    Transcoded,
    #[error("the server's redirects lead to no file")]
    BadRedirect,
    #[error("the object is no longer the one that was found")]
    Changed,
}

/// An answer whose status is no success.
#[derive(Clone, Debug)]
pub struct ErrorAnswer {
    pub status: StatusCode,
    /// The `<Code>` of its XML. The rest of a body may quote our signature, and is not kept.
    pub code: Option<String>,
    pub retry_after: Option<Duration>,
    /// Where S3 says that the bucket is.
    pub region: Option<String>,
}

impl RequestFailure {
    pub fn of_connection(error: &HttpError) -> Self {
        match error.kind() {
            HttpErrorKind::Connect | HttpErrorKind::Timeout => Self::Unreachable(root_cause(error)),
            _ => Self::Broken(root_cause(error)),
        }
    }

    pub fn status(&self) -> Option<StatusCode> {
        match self {
            Self::Refused(answer) => Some(answer.status),
            _ => None,
        }
    }

    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Refused(answer) => answer.retry_after,
            _ => None,
        }
    }

    pub fn may_pass(&self) -> bool {
        match self {
            Self::Refused(answer) => answer.may_pass(),
            Self::Silent(_) | Self::Unreachable(_) | Self::Broken(_) => true,
            Self::Garbled(_) | Self::NoCredentials(_) => true,
            Self::Local(_) | Self::NoRanges | Self::Transcoded | Self::BadRedirect | Self::Changed => false,
        }
    }

    /// Whether the server is well, and only wants fewer requests.
    pub fn is_throttling(&self) -> bool {
        let Self::Refused(answer) = self else { return false };
        let asks_to_wait = answer.retry_after.is_some() || answer.has_code("SlowDown");
        answer.status == StatusCode::TOO_MANY_REQUESTS || (asks_to_wait && answer.may_pass())
    }

    pub fn into_error(self, subject: &Path, service: Service) -> Error {
        let cause = match &self {
            Self::Local(error) => return error.clone().about(shown(subject)),
            Self::Changed => return Error::io(shown(subject), Cause::SourceChanged),
            _ if self.may_pass() => Cause::ServerFailing(self.to_string()),
            _ => Cause::Words(self.to_string()),
        };
        Error::io(shown(subject), cause).advise(self.advice(service))
    }

    fn advice(&self, service: Service) -> &'static str {
        match self {
            _ if self.is_throttling() => "use fewer readers, or wait longer by raising TFR_RETRY_SECONDS",
            Self::Refused(answer) if !answer.may_pass() => answer.advice(service),
            Self::Unreachable(_) => "check the URL, the network and any proxy",
            Self::NoCredentials(_) => "set them up, or give --anonymous for public data",
            Self::NoRanges | Self::Transcoded => "download the file",
            Self::BadRedirect => "check the URL",
            Self::Silent(_) => "try again later, or wait longer by raising TFR_STALL_SECONDS",
            _ => "try again later, or wait longer by raising TFR_RETRY_SECONDS",
        }
    }
}

impl ErrorAnswer {
    pub fn is_denial(&self) -> bool {
        matches!(self.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
    }

    fn has_code(&self, code: &str) -> bool {
        self.code.as_deref() == Some(code)
    }

    fn may_pass(&self) -> bool {
        match self.status {
            StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS => true,
            StatusCode::NOT_IMPLEMENTED => false,
            status => status.is_server_error(),
        }
    }

    fn advice(&self, service: Service) -> &'static str {
        match service {
            Service::Gcs if self.has_code("UserProjectMissing") => {
                "the requester pays for this bucket, so set GOOGLE_CLOUD_QUOTA_PROJECT to the project to bill"
            }
            Service::S3 if self.status.is_redirection() => {
                "set AWS_REGION, and any AWS_ENDPOINT_URL, to match"
            }
            Service::S3 if self.has_code("ExpiredToken") => "renew the credentials",
            Service::S3 if self.is_denial() => {
                "check the credentials, give --anonymous for public data, \
                 or set AWS_REQUEST_PAYER=requester if the requester pays"
            }
            Service::Gcs if self.is_denial() => "check the credentials, or give --anonymous for public data",
            Service::Web if self.is_denial() => {
                "check the URL's user and password or its signature, \
                 or set TFR_BEARER_TOKEN (HF_TOKEN for huggingface.co)"
            }
            _ => "check the URL",
        }
    }
}

impl Display for ErrorAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.status, &self.region) {
            (StatusCode::NOT_FOUND, _) => f.write_str("not found")?,
            _ if self.is_denial() => f.write_str("access denied")?,
            // S3 says so by a redirect that leads nowhere.
            (StatusCode::MOVED_PERMANENTLY, None) => f.write_str("the bucket is in another region")?,
            (StatusCode::MOVED_PERMANENTLY, Some(region)) => {
                write!(f, "the bucket is in the region {region}")?
            }
            (status, _) => write!(f, "the server answered {status}")?,
        }
        if let Some(code) = &self.code {
            write!(f, " ({code})")?;
        }
        if let Some(wait) = self.retry_after {
            write!(f, " and asks for a wait of {} s", wait.as_secs())?;
        }
        Ok(())
    }
}

/// What lies at the bottom of a library's error, such as a refused connection. It holds no secret.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let mut deepest = error;
    while let Some(deeper) = deepest.source() {
        deepest = deeper;
    }
    let message = match deepest.downcast_ref() {
        Some(os_error) => crate::error::os_words(os_error),
        None => deepest.to_string(),
    };
    text::excerpt(without_body_or_queries(&hide_secrets(message)).trim(), MAX_CHARACTERS)
}

/// A server's XML or JSON may quote our signature or token, and so may a URL's query.
fn without_body_or_queries(message: &str) -> String {
    let body_start = message.find(['<', '{']).unwrap_or(message.len());
    let words: Vec<String> = message[..body_start].split(' ').map(without_secrets).collect();
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_librarys_message_loses_its_queries_and_the_body_that_it_quotes() {
        let source = "POST https://u:p@sts/?token=t failed: <Error>token</Error>".into();
        let error = object_store::Error::Generic { store: "S3", source };
        assert_eq!(root_cause(&error), "POST https://sts/ failed:");
    }
}
