//! A bucket on Google Cloud Storage.

use std::path::PathBuf;
use std::sync::Arc;

use object_store::StaticCredentialProvider;
use object_store::client::HttpResponse;
use object_store::gcp::{GcpCredential, GoogleCloudStorage, GoogleCloudStorageBuilder};
use reqwest::header::{HeaderMap, HeaderValue};

use super::failure::Attempt;
use super::retry::Waiter;
use super::settings::{client_options, variable};
use super::signing::{HandingBack, Resource, no_retries, send_signed, unusable_settings};
use crate::error::{Error, Result};
use crate::runtime::text::{excerpt, shown};

const SUPPORTED_CREDENTIALS: [&str; 2] = ["service_account", "authorized_user"];

pub struct GcsBucket {
    store: GoogleCloudStorage,
    /// For a bucket whose requester pays.
    billed_project: Option<HeaderValue>,
}

impl GcsBucket {
    pub fn connect(name: &str, anonymous: bool) -> Result<Self> {
        let mut builder = GoogleCloudStorageBuilder::from_env()
            .with_bucket_name(name)
            .with_skip_signature(anonymous)
            .with_retry(no_retries())
            .with_client_options(client_options("GOOGLE_")?)
            .with_http_connector(HandingBack);
        if let Some(host) = variable("STORAGE_EMULATOR_HOST") {
            let base_url = if host.contains("://") { host } else { format!("http://{host}") };
            builder = builder.with_base_url(&base_url);
        }
        // Given credentials, even empty ones, the library leaves the default file unread.
        let token = if anonymous { Some(String::new()) } else { variable("GOOGLE_BEARER_TOKEN") };
        if let Some(token) = token {
            let credential = GcpCredential { bearer: token.trim().into() };
            builder = builder.with_credentials(Arc::new(StaticCredentialProvider::new(credential)));
        }
        let store =
            builder.build().map_err(|error| unsupported_credentials().unwrap_or(unusable_settings(error)))?;
        let billed_project = if anonymous { None } else { billed_project()? };
        Ok(Self { store, billed_project })
    }

    pub fn send(&self, resource: Resource, headers: &HeaderMap, waiter: &Waiter) -> Attempt<HttpResponse> {
        let mut headers = headers.clone();
        if let Some(project) = &self.billed_project {
            headers.insert("x-goog-user-project", project.clone());
        }
        send_signed(&self.store, resource, &headers, waiter)
    }
}

fn billed_project() -> Result<Option<HeaderValue>> {
    let Some(project) = variable("GOOGLE_CLOUD_QUOTA_PROJECT") else { return Ok(None) };
    match project.parse() {
        Ok(project) => Ok(Some(project)),
        Err(_) => Err(Error::input("GOOGLE_CLOUD_QUOTA_PROJECT is not the name of a project")),
    }
}

/// The error, if the default credentials are of a type that the library does not know.
fn unsupported_credentials() -> Option<Error> {
    let path = match variable("GOOGLE_APPLICATION_CREDENTIALS") {
        Some(path) => PathBuf::from(path),
        None => std::env::home_dir()?.join(".config/gcloud/application_default_credentials.json"),
    };
    let credentials: serde_json::Value = serde_json::from_slice(&std::fs::read(&path).ok()?).ok()?;
    let kind = credentials.get("type")?.as_str()?;
    if SUPPORTED_CREDENTIALS.contains(&kind) {
        return None;
    }
    let error = Error::input(format!("credentials of type {} are not supported", excerpt(kind, 40)));
    let advice =
        "set GOOGLE_BEARER_TOKEN=$(gcloud auth print-access-token), or give --anonymous for public data";
    Some(error.about(shown(&path)).advise(advice))
}
