//! What the views of one dataset share.

use std::sync::Arc;

use crate::dataset::Dataset;
use crate::error::{ErrorKind, Result};
use crate::options::View;
use crate::record::Record;
use crate::runtime::Lazy;
use crate::scan::Scan;

/// A dataset, and its scan once something has needed it.
pub struct Scanner {
    pub dataset: Arc<Dataset>,
    pub skips_damaged: bool,
    scan: Lazy<Arc<Scan>>,
}

impl Scanner {
    pub fn new(dataset: Dataset, skips_damaged: bool) -> Arc<Self> {
        let dataset = Arc::new(dataset);
        let scanned = dataset.clone();
        let scan = Lazy::new(move || Ok(Arc::new(Scan::run(scanned.clone(), skips_damaged)?.whole()?)));
        Arc::new(Self { dataset, skips_damaged, scan })
    }

    pub fn scan(&self) -> Result<&Arc<Scan>> {
        self.scan.get()
    }

    /// The member that holds the record with this number in the tree, and its number there.
    pub fn locate(&self, number: u64) -> Result<(usize, u64)> {
        let found = match self.skips_damaged {
            true => self.scan()?.slice_from(number).map(|slice| (slice.member(), slice.records.start)),
            false => self.dataset.locate(number)?.map(|id| (id.shard, id.record)),
        };
        found.ok_or_else(|| ErrorKind::NotFound.into())
    }

    pub fn record(&self, number: u64) -> Result<Arc<Record>> {
        if !self.skips_damaged {
            return self.dataset.record(number);
        }
        self.locate(number).and_then(|(member, within)| self.dataset.record_in(member, within))
    }

    /// How many records from `first` on are known to exist; 0 only past the last.
    pub fn known_from(&self, first: u64) -> Result<u64> {
        if self.skips_damaged {
            Ok(self.scan()?.rows.saturating_sub(first))
        } else {
            self.dataset.known_from(first)
        }
    }
}

#[derive(Clone)]
pub struct Subject {
    pub scanner: Arc<Scanner>,
    /// All mounted datasets, among which class ids must agree.
    pub family: Arc<[Arc<Scanner>]>,
    pub views: Arc<[View]>,
    /// Views were left out because they would download a bucket.
    pub spares_downloads: bool,
}

impl Subject {
    pub fn dataset(&self) -> &Dataset {
        &self.scanner.dataset
    }

    pub fn scan(&self) -> Result<&Arc<Scan>> {
        self.scanner.scan()
    }

    pub fn has(&self, view: View) -> bool {
        self.views.contains(&view) && (view != View::Shards || self.dataset().shards.len() > 1)
    }
}
