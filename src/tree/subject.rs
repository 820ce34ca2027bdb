//! What the views of one dataset share.

use std::sync::Arc;

use crate::dataset::Dataset;
use crate::error::Result;
use crate::options::View;
use crate::table::{ScannedTable, Table};

#[derive(Clone)]
pub struct Subject {
    pub table: Table,
    /// All mounted datasets, among which class ids must agree.
    pub family: Arc<[Table]>,
    pub views: Arc<[View]>,
    /// Views were left out because they would download a bucket.
    pub spares_downloads: bool,
}

impl Subject {
    pub fn dataset(&self) -> &Dataset {
        self.table.dataset()
    }

    pub fn scanned(&self) -> Result<&Arc<ScannedTable>> {
        self.table.scanned()
    }

    pub fn has(&self, view: View) -> bool {
        self.views.contains(&view) && (view != View::Shards || self.dataset().shards.len() > 1)
    }
}
