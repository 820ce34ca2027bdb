//! The viewer: a web server that shows `browse/` in a page, and the tree under `tree/`.

mod api;
mod assets;
mod guard;
mod parameters;
mod tree_files;
mod work;

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::sync::Arc;

use axum::serve::ListenerExt;
use axum::{Router, middleware};

use crate::browse::{Browser, Opening};
use crate::error::{Error, Result};
use crate::options::Options;
use crate::runtime::text::printable;
use crate::table::{Catalog, Table};
use crate::tree::Tree;
use work::Lanes;

/// Where a [`Viewer`] listens.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct Address {
    /// The address to listen on; with 0.0.0.0, other machines can connect
    #[arg(long, default_value = "127.0.0.1")]
    pub host: String,
    /// The port to listen on [default: a free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    pub port: u16,
}

impl Default for Address {
    fn default() -> Self {
        Self { host: Ipv4Addr::LOCALHOST.to_string(), port: 0 }
    }
}

/// A web server for looking through datasets. It runs on threads of its own until it is dropped.
pub struct Viewer {
    address: SocketAddr,
    token: String,
    /// None only while it is being dropped.
    executor: Option<tokio::runtime::Runtime>,
}

/// What all requests share.
struct Site {
    browser: Browser,
    token: String,
    lanes: Lanes,
}

impl Viewer {
    /// Serves one table. The sources and options that opened it are shown as the way to open it again.
    pub fn start(
        table: &Table,
        sources: &[impl AsRef<Path>],
        options: &Options,
        address: &Address,
    ) -> Result<Self> {
        let runtime = table.dataset().runtime.clone();
        let catalog = Catalog { tables: vec![table.clone()], joins: Vec::new(), runtime };
        let sources = sources.iter().map(|source| source.as_ref().into()).collect();
        Self::of_tree(Tree::of(catalog, options), Opening { sources, options: options.clone() }, address)
    }

    pub(crate) fn of_tree(tree: Tree, opening: Opening, Address { host, port }: &Address) -> Result<Self> {
        let listener = TcpListener::bind((host.as_str(), *port)).map_err(|error| {
            Error::io(format!("listening on {}, port {port}", printable(host)), error)
                .advise("choose another host or port")
        })?;
        let token = guard::new_token()?;
        let lanes = Lanes::new(tree.catalog.runtime.cores);
        let site = Site { browser: Browser::new(tree, opening), token, lanes };
        Self::spawn(listener, site.into()).map_err(|error| Error::io("starting the server", error))
    }

    fn spawn(listener: TcpListener, site: Arc<Site>) -> io::Result<Self> {
        let address = listener.local_addr()?;
        let token = site.token.clone();
        let routes = Router::new().merge(assets::routes()).merge(api::routes()).merge(tree_files::routes());
        let guarded =
            routes.layer(middleware::from_fn_with_state(site.clone(), guard::guard)).with_state(site);

        // Its one thread only moves bytes. All work is done in the lanes.
        let executor = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("tfr-serve")
            .enable_all()
            .build()?;
        let _entered = executor.enter();
        listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|connection| {
            // Without it, replies are only slower.
            let _ = connection.set_nodelay(true);
        });
        executor.spawn(axum::serve(listener, guarded).into_future());
        Ok(Self { address, token, executor: Some(executor) })
    }

    /// What to open in a browser. It holds the token.
    pub fn link(&self) -> String {
        let mut address = self.address;
        if address.ip().is_unspecified() {
            address.set_ip(IpAddr::V4(Ipv4Addr::LOCALHOST));
        }
        format!("http://{address}/?token={}", self.token)
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Every request needs it, as `?token=`.
    pub fn token(&self) -> &str {
        &self.token
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        if let Some(executor) = self.executor.take() {
            executor.shutdown_background();
        }
    }
}
