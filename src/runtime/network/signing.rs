//! Having the library for object stores address and sign a request, which we then send.
//!
//! It has no call for that. So it is asked to make the request, over a transport that hands marked
//! requests back instead of sending them. Its own requests, which fetch credentials, pass through.

use std::sync::Arc;

use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path as ObjectPath;
use object_store::{ClientOptions, Extensions, GetOptions, ObjectStore, RetryConfig};
use reqwest::header::HeaderMap;

use super::answer::{accept, exchange};
use super::failure::{Attempt, RequestFailure, root_cause};
use super::page::ListingDepth;
use super::retry::Waiter;
use crate::error::Error;
use crate::runtime::sync::Mutex;

/// What is asked of a bucket.
#[derive(Clone, Copy)]
pub enum Resource<'a> {
    Object { key: &'a str },
    Page { prefix: &'a str, depth: ListingDepth, token: Option<&'a str> },
}

/// Whether the library can name this very key. It takes no empty part, dots or control character.
pub fn is_addressable(key: &str) -> bool {
    ObjectPath::parse(key).is_ok_and(|path| path.as_ref() == key)
}

/// Trying again is our own business.
pub fn no_retries() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

/// The error for settings from which the library cannot build a store.
pub fn unusable_settings(error: object_store::Error) -> Error {
    Error::input(format!("the credentials or settings are unusable ({})", root_cause(&error)))
}

/// `store` was built with [`HandingBack`].
pub fn send_signed(
    store: &(impl ObjectStore + PaginatedListStore),
    resource: Resource,
    headers: &HeaderMap,
    waiter: &Waiter,
) -> Attempt<HttpResponse> {
    let tray = Tray::default();
    let outcome = waiter.wait_for(ask(store, resource, tray.clone()))?;
    let Some(SignedRequest { mut request, http }) = tray.signed.lock().take() else {
        let error = outcome.expect_err("a marked request is never answered");
        return Err(RequestFailure::NoCredentials(root_cause(&error)));
    };
    // None of these needs to be signed.
    request.headers_mut().extend(headers.clone());
    accept(exchange(&http, request, waiter)?, waiter)
}

async fn ask(
    store: &(impl ObjectStore + PaginatedListStore),
    resource: Resource<'_>,
    tray: Tray,
) -> object_store::Result<()> {
    let mut extensions = Extensions::new();
    extensions.insert(tray);
    match resource {
        Resource::Object { key } => {
            let options = GetOptions { extensions, ..GetOptions::default() };
            store.get_opts(&ObjectPath::parse(key)?, options).await?;
        }
        Resource::Page { prefix, depth, token } => {
            let options = PaginatedListOptions {
                delimiter: (depth == ListingDepth::OneLevel).then_some("/".into()),
                page_token: token.map(String::from),
                extensions,
                ..PaginatedListOptions::default()
            };
            let prefix = if prefix.is_empty() { None } else { Some(prefix) };
            store.list_paginated(prefix, options).await?;
        }
    }
    Ok(())
}

/// The mark on a request, and the place where that request is left.
#[derive(Clone, Default)]
struct Tray {
    signed: Arc<Mutex<Option<SignedRequest>>>,
}

struct SignedRequest {
    request: HttpRequest,
    /// It has the user's proxy and certificates.
    http: HttpClient,
}

#[derive(Debug)]
pub struct HandingBack;

impl HttpConnector for HandingBack {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let http = ReqwestConnector::default().connect(options)?;
        Ok(HttpClient::new(Transport { http }))
    }
}

#[derive(Debug)]
struct Transport {
    http: HttpClient,
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let Some(tray) = request.extensions_mut().remove::<Tray>() else {
            return self.http.execute(request).await;
        };
        *tray.signed.lock() = Some(SignedRequest { request, http: self.http.clone() });
        Err(HttpError::new_boxed(HttpErrorKind::Unknown, "it was handed back".into()))
    }
}
