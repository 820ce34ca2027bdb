//! The HTTP transport under the library for object stores.
//!
//! It accepts servers that answer a range correctly but with status 200. It also notes how each
//! exchange ended, because the library's errors keep the status in a type that is private.

use std::cell::Cell;

use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use reqwest::header::{CONTENT_RANGE, LOCATION};
use reqwest::{Method, StatusCode};

tokio::task_local! {
    static LAST_EXCHANGE: Cell<Exchange>;
}

/// One HTTP request, and what came of it.
#[derive(Clone, Copy, Default)]
pub struct Exchange {
    /// It asked for credentials rather than for data.
    pub is_for_a_token: bool,
    /// None if no answer came.
    pub status: Option<StatusCode>,
    pub has_location: bool,
}

pub struct FailedCall {
    pub error: object_store::Error,
    /// The library stops at the exchange that it cannot get past, so this one holds the cause.
    pub last_exchange: Exchange,
}

/// Makes one call to the library, which may take many exchanges.
pub async fn observed<T>(call: impl Future<Output = object_store::Result<T>>) -> Result<T, FailedCall> {
    let observed_call = async {
        let outcome = call.await;
        outcome.map_err(|error| FailedCall { error, last_exchange: LAST_EXCHANGE.with(Cell::get) })
    };
    LAST_EXCHANGE.scope(Cell::default(), observed_call).await
}

#[derive(Debug)]
pub struct Connector;

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        // A program that embeds us may have chosen its own provider already, and that one stands.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, which docs/buckets.md says")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let plain = ReqwestConnector::default().connect(options)?;
        Ok(HttpClient::new(Transport { client: plain }))
    }
}

#[derive(Debug)]
struct Transport {
    client: HttpClient,
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let mut exchange = Exchange { is_for_a_token: is_for_a_token(&request), ..Exchange::default() };
        note(exchange);
        let mut response = self.client.execute(request).await?;
        exchange.status = Some(response.status());
        exchange.has_location = response.headers().contains_key(LOCATION);
        note(exchange);

        // rclone does this. The library still holds Content-Range to the range that was asked for.
        if response.status() == StatusCode::OK && response.headers().contains_key(CONTENT_RANGE) {
            *response.status_mut() = StatusCode::PARTIAL_CONTENT;
        }
        Ok(response)
    }
}

fn note(exchange: Exchange) {
    // Outside `observed`, nobody wants to know.
    let _ = LAST_EXCHANGE.try_with(|last| last.set(exchange));
}

/// We never write, so a PUT or a POST asks for a token. So does any request to Google's metadata server.
fn is_for_a_token(request: &HttpRequest) -> bool {
    matches!(*request.method(), Method::PUT | Method::POST)
        || request.headers().contains_key("metadata-flavor")
}
