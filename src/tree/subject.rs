//! What the views of one dataset share.

use std::sync::Arc;

use clap::ValueEnum;

use crate::dataset::Dataset;
use crate::error::Result;
use crate::options::{Options, View};
use crate::runtime::{limits, text};
use crate::scan::bytes_to_download;
use crate::table::{ScannedTable, Table};

/// A dataset, as a tree shows it.
#[derive(Clone)]
pub struct Subject {
    pub table: Table,
    pub scope: Arc<TreeScope>,
}

/// What is the same for all datasets of a tree.
pub struct TreeScope {
    /// Class ids must agree among them.
    pub tables: Vec<Table>,
    views: Vec<View>,
    /// Views were left out because they would download a bucket.
    pub spares_downloads: bool,
}

impl TreeScope {
    /// It has the views that were asked for, or else all that are affordable.
    pub fn new(tables: &[Table], options: &Options) -> Self {
        let mut scope = Self { tables: tables.into(), views: options.views.clone(), spares_downloads: false };
        if !scope.views.is_empty() {
            return scope;
        }
        let download_of = |table: &Table| bytes_to_download(table.dataset());
        let download: u64 =
            tables.iter().map(|table| download_of(table).min(download_of(table.whole()))).sum();
        if download <= limits::REMOTE_SCAN_BYTES {
            scope.views = View::value_variants().into();
        } else {
            let size = text::size(download);
            log::info!("only records/ and shards/ are shown, because other views would download {size}");
            scope.views = vec![View::Records, View::Shards];
            scope.spares_downloads = true;
        }
        scope
    }

    pub fn subject(self: &Arc<Self>, table: &Table) -> Subject {
        Subject { table: table.clone(), scope: self.clone() }
    }
}

impl Subject {
    pub fn dataset(&self) -> &Dataset {
        self.table.dataset()
    }

    pub fn scanned(&self) -> Result<&Arc<ScannedTable>> {
        self.table.scanned()
    }

    pub fn has(&self, view: View) -> bool {
        if view == View::Shards && self.dataset().shards.len() <= 1 {
            return false;
        }
        self.scope.views.contains(&view)
    }
}
