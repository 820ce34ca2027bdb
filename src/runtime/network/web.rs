//! One file on a web server: who we say we are, and where its redirects lead.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use object_store::client::{HttpClient, HttpRequest, HttpRequestBody, HttpResponse};
use percent_encoding::percent_decode_str;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::redirect::Policy;
use url::Url;

use super::answer::{accept, exchange, header};
use super::failure::{Attempt, RequestFailure, root_cause};
use super::retry::Waiter;
use super::settings::variable;
use crate::error::{Error, Result};
use crate::runtime::sync::Mutex;

const MAX_REDIRECTS: usize = 10;
const CONNECT_TIME: Duration = Duration::from_secs(5);

pub struct WebFile {
    /// Without its user and password.
    url: Url,
    authorization: Option<HeaderValue>,
    /// Where the redirects last led. Following them for each range would use up a rate limit.
    target: Mutex<Option<Url>>,
    http: HttpClient,
}

impl WebFile {
    pub fn connect(url: &Url, anonymous: bool) -> Result<Self> {
        let builder = reqwest::Client::builder()
            .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
            .redirect(Policy::none())
            .connect_timeout(CONNECT_TIME);
        // A program that embeds us may have turned these on.
        let builder = builder.no_gzip().no_brotli().no_zstd().no_deflate();
        let http = builder.build().map_err(|error| Error::input(root_cause(&error)))?;
        Ok(Self {
            url: bare(url.clone()),
            authorization: authorization(url, anonymous)?,
            target: Mutex::default(),
            http: HttpClient::new(http),
        })
    }

    pub fn send(&self, headers: &HeaderMap, waiter: &Waiter) -> Attempt<HttpResponse> {
        let target = self.target.lock().clone();
        if let Some(target) = target {
            let failure = match self.follow(target, headers, waiter) {
                Err(failure @ RequestFailure::Local(_)) => return Err(failure),
                Err(failure) if !failure.is_throttling() => failure,
                outcome => return outcome,
            };
            *self.target.lock() = None;
            // Any other failure is most likely a signature that has expired, and needs no pause.
            if failure.may_pass() {
                return Err(failure);
            }
        }
        self.follow(self.url.clone(), headers, waiter)
    }

    fn follow(&self, mut url: Url, headers: &HeaderMap, waiter: &Waiter) -> Attempt<HttpResponse> {
        for _ in 0..=MAX_REDIRECTS {
            let answer = exchange(&self.http, self.request(&url, headers)?, waiter)?;
            if answer.status().is_redirection() {
                url = redirected(&url, &answer).ok_or(RequestFailure::BadRedirect)?;
                continue;
            }
            let answer = accept(answer, waiter)?;
            if url != self.url {
                *self.target.lock() = Some(url);
            }
            return Ok(answer);
        }
        Err(RequestFailure::BadRedirect)
    }

    fn request(&self, url: &Url, headers: &HeaderMap) -> Attempt<HttpRequest> {
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        *request.uri_mut() = url.as_str().parse().map_err(|_| Error::input("the URL cannot be sent"))?;
        *request.headers_mut() = headers.clone();
        if let Some(authorization) = &self.authorization
            && is_same_server(&self.url, url)
        {
            request.headers_mut().insert(AUTHORIZATION, authorization.clone());
        }
        Ok(request)
    }
}

fn redirected(from: &Url, answer: &HttpResponse) -> Option<Url> {
    let url = from.join(header(answer.headers(), "location")?).ok()?;
    matches!(url.scheme(), "http" | "https").then(|| bare(url))
}

/// Without the parts that do not belong in a request line.
fn bare(mut url: Url) -> Url {
    // These fail only for a URL without a host, which has neither.
    let _ = url.set_username("");
    let _ = url.set_password(None);
    url.set_fragment(None);
    url
}

/// Whether credentials for one may go to the other: the same origin, or its step up to TLS.
fn is_same_server(named: &Url, other: &Url) -> bool {
    let has_usual_ports = named.port().is_none() && other.port().is_none();
    let is_step_up = other.scheme() == "https" && has_usual_ports && named.host() == other.host();
    named.origin() == other.origin() || is_step_up
}

fn authorization(url: &Url, anonymous: bool) -> Result<Option<HeaderValue>> {
    if !url.username().is_empty() || url.password().is_some() {
        let pair = format!("{}:{}", url.username(), url.password().unwrap_or(""));
        let pair: Vec<u8> = percent_decode_str(&pair).collect();
        return secret_header(format!("Basic {}", STANDARD.encode(pair)), "the password").map(Some);
    }
    if anonymous {
        return Ok(None);
    }
    for name in token_variables(url) {
        if let Some(token) = variable(name) {
            return secret_header(format!("Bearer {}", token.trim()), name).map(Some);
        }
    }
    Ok(None)
}

/// The variables that may hold a token for a URL. The first that is set is used.
fn token_variables(url: &Url) -> &'static [&'static str] {
    let is_hugging_face = url.origin().ascii_serialization() == "https://huggingface.co";
    if is_hugging_face { &["HF_TOKEN", "TFR_BEARER_TOKEN"] } else { &["TFR_BEARER_TOKEN"] }
}

fn secret_header(text: String, origin: &str) -> Result<HeaderValue> {
    let Ok(mut value) = HeaderValue::try_from(text) else {
        return Err(Error::input(format!("{origin} holds a control character")));
    };
    value.set_sensitive(true);
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Url {
        Url::parse(text).unwrap()
    }

    #[test]
    fn the_token_for_hugging_face_goes_nowhere_else() {
        assert_eq!(token_variables(&url("https://HuggingFace.co/datasets/d"))[0], "HF_TOKEN");
        for other in [
            "http://huggingface.co/d",
            "https://huggingface.co:444/d",
            "https://huggingface.co.example/d",
            "https://nothuggingface.co/d",
            "https://example/huggingface.co",
        ] {
            assert!(!token_variables(&url(other)).contains(&"HF_TOKEN"), "{other}");
        }
    }

    #[test]
    fn credentials_follow_a_redirect_only_to_the_same_server() {
        for (named, other, is_same) in [
            ("https://a.example/x", "https://a.example/y", true),
            ("http://a.example/x", "https://a.example/x", true),
            ("https://a.example/x", "http://a.example/x", false),
            ("https://a.example/x", "https://cdn.a.example/x", false),
            ("https://a.example/x", "https://a.example:444/x", false),
        ] {
            assert_eq!(is_same_server(&url(named), &url(other)), is_same, "{named} {other}");
        }
    }
}
