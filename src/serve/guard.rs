//! What every request must pass, and what every reply says of itself.
//!
//! The token is never a cookie. A browser would send that to every other port of this host, and with
//! requests that other sites' pages make. So no request works without knowing the token itself.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

use super::Site;
use super::assets::token_in_path;
use super::parameters::Parameters;
use crate::error::{Error, ErrorKind, Result};

const LONGEST_URL: usize = 16 << 10;
/// For all but the page, which states its own. Nothing in such a reply may run or load anything.
const INERT: &str =
    "default-src 'none'; media-src 'self'; img-src 'self'; sandbox allow-downloads allow-same-origin";

pub fn new_token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| Error::io("making a token", error.to_string()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

pub(super) async fn guard(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let mut response = match refusal(&request, &site.token) {
        Some(refusal) => refusal,
        None => next.run(request).await,
    };
    let headers = response.headers_mut();
    headers.entry(header::CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static(INERT));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.insert("cross-origin-resource-policy", HeaderValue::from_static("same-origin"));
    response
}

fn refusal(request: &Request, token: &str) -> Option<Response> {
    let url = request.uri();
    if url.path_and_query().is_some_and(|target| target.as_str().len() > LONGEST_URL) {
        return Some((StatusCode::URI_TOO_LONG, "the URL is longer than 16 KiB\n").into_response());
    }
    let parameters = Parameters::of(url);
    let offered = parameters.text("token").or(token_in_path(url.path()));
    if !offered.is_some_and(|offered| offered.as_bytes().ct_eq(token.as_bytes()).into()) {
        let advice = "this needs the token: open the link that was printed, or add its ?token= to the URL\n";
        return Some((StatusCode::FORBIDDEN, advice).into_response());
    }
    if !matches!(*request.method(), Method::GET | Method::HEAD) {
        let allowed = [(header::ALLOW, "GET, HEAD")];
        return Some((StatusCode::METHOD_NOT_ALLOWED, allowed, "this server only reads\n").into_response());
    }
    None
}

/// An error on its way to a client.
pub struct Failure {
    error: Error,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = match self.error.kind() {
            ErrorKind::NotFound | ErrorKind::NotAFolder => StatusCode::NOT_FOUND,
            ErrorKind::Input | ErrorKind::IsAFolder => StatusCode::BAD_REQUEST,
            ErrorKind::Damaged => StatusCode::UNPROCESSABLE_ENTITY,
            ErrorKind::Io | ErrorKind::Interrupted | ErrorKind::WouldBlock => {
                StatusCode::INTERNAL_SERVER_ERROR
            }
        };
        (status, format!("{}\n", self.error)).into_response()
    }
}
