//! The connections to buckets and web servers, and the threads that drive them.
//!
//! The library for object stores finds credentials, and addresses and signs requests. Sending them,
//! waiting, trying again and reading the answers are ours, and the same for every kind of server.

mod answer;
mod client;
mod executor;
mod failure;
mod gcs;
mod keys;
mod page;
mod profile;
mod query;
mod retry;
mod s3;
mod settings;
mod signing;
mod version;
mod web;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use client::{Client, Freshness, Presence};
use executor::Executor;
pub use page::{ListedObject, Listing, ListingDepth};
pub use signing::is_addressable;
pub use version::ObjectVersion;

use super::sync::Mutex;
use crate::error::Result;

/// A URL, split into what a client is connected to and what is asked of that client.
pub struct Address<'a> {
    /// In lower case.
    scheme: String,
    bucket: &'a str,
    /// `s3://bucket`, or all of the URL of a file on the web. It may hold secrets.
    root: String,
    /// A key or a prefix in the bucket. It is empty on the web.
    pub key: &'a str,
}

impl<'a> Address<'a> {
    pub fn parse(url: &'a str) -> Self {
        let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
        let scheme = scheme.to_lowercase();
        if scheme.starts_with("http") {
            return Self { scheme, bucket: "", root: url.into(), key: "" };
        }
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        Self { root: format!("{scheme}://{bucket}"), scheme, bucket, key }
    }
}

/// It starts no thread until a URL is opened.
#[derive(Default)]
pub struct Network {
    connections: Mutex<Connections>,
}

#[derive(Default)]
struct Connections {
    executor: Option<Arc<Executor>>,
    /// By the root of their address.
    clients: BTreeMap<String, Arc<Client>>,
}

impl Network {
    /// All sources of a runtime are opened with the same `anonymous`.
    pub fn client(&self, address: &Address, anonymous: bool) -> Result<Arc<Client>> {
        let mut connections = self.connections.lock();
        if let Some(client) = connections.clients.get(&address.root) {
            return Ok(client.clone());
        }
        let executor = match &connections.executor {
            Some(executor) => executor.clone(),
            None => connections.executor.insert(Executor::start()?).clone(),
        };
        let client = Arc::new(Client::connect(address, anonymous, executor)?);
        connections.clients.insert(address.root.clone(), client.clone());
        Ok(client)
    }
}
