//! The connections to buckets and web servers, and the threads that drive them.

mod client;
mod transport;

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;

pub use client::Client;

use super::patience;
use super::sync::Mutex;
use crate::error::{Error, Result};

/// It starts no thread until a URL is opened.
#[derive(Default)]
pub struct Network {
    connections: Mutex<Connections>,
}

#[derive(Default)]
struct Connections {
    executor: Option<Arc<Executor>>,
    /// By the URL of a bucket, or of a file on the web.
    clients: BTreeMap<String, Arc<Client>>,
}

impl Network {
    /// The client for a URL, and the key or prefix that the URL names in it. All sources of a
    /// runtime are opened with the same `anonymous`.
    pub fn client<'u>(&self, url: &'u str, anonymous: bool) -> Result<(Arc<Client>, &'u str)> {
        let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
        let scheme = scheme.to_lowercase();
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let is_web = scheme.starts_with("http");
        let root = if is_web { url.to_owned() } else { format!("{scheme}://{bucket}") };
        let key = if is_web { "" } else { key };

        let mut connections = self.connections.lock();
        if let Some(client) = connections.clients.get(&root) {
            return Ok((client.clone(), key));
        }
        let executor = match &connections.executor {
            Some(executor) => executor.clone(),
            None => connections.executor.insert(Executor::start()?).clone(),
        };
        let client = Arc::new(Client::connect(&scheme, bucket, &root, anonymous, executor)?);
        connections.clients.insert(root, client.clone());
        Ok((client, key))
    }
}

/// The asynchronous runtime that the library for object stores needs. None only while it is dropped.
struct Executor(Option<tokio::runtime::Runtime>);

impl Executor {
    fn start() -> Result<Arc<Self>> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        match builder.worker_threads(2).thread_name("tfr-net").enable_all().build() {
            Ok(runtime) => Ok(Arc::new(Self(Some(runtime)))),
            Err(error) => Err(Error::io("starting network threads", error)),
        }
    }

    /// Waits within this thread's patience. Giving up cancels the request.
    fn wait_for<T>(&self, request: impl Future<Output = T>) -> Result<T> {
        let runtime = self.0.as_ref().expect("it is taken only by drop");
        let mut request = pin!(request);
        loop {
            patience::slow()?;
            let for_a_while = async { tokio::time::timeout(patience::POLL, &mut request).await };
            if let Ok(outcome) = runtime.block_on(for_a_while) {
                return Ok(outcome);
            }
        }
    }
}

impl Drop for Executor {
    /// A plain drop would wait for a name lookup that hangs, and panic inside a caller's own runtime.
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
