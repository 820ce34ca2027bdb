//! What the viewer shows: selections of rows, their tiles, a record's details, and pictures.
//!
//! It knows nothing of HTTP. Whatever is `Serialize` here is described in `serve/page/types.d.ts`.

mod details;
mod distribution;
mod episode;
mod keys;
mod looks;
mod numbers;
mod pictures;
mod selection;
mod sorting;
mod takeaway;
mod tiles;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use xxhash_rust::xxh3::Xxh3;

pub use looks::FeatureChoice;
pub use pictures::PictureRequest;
pub use selection::{Order, Query};
pub use tiles::TileContent;

use crate::error::{Error, ErrorKind, Result};
use crate::meaning::{Reading, Rules, step_in_a_stack};
use crate::options::Options;
use crate::runtime::Runtime;
use crate::runtime::cache::Owner;
use crate::runtime::text::{self, printable};
use crate::table::{LoadedRecord, Table, no_such_row};
use crate::tree::record::listed_features;
use crate::tree::{PlacedTable, Tree};

/// How the data was opened, so that a person can be told how to open it again.
pub struct Opening {
    pub sources: Vec<PathBuf>,
    pub options: Options,
}

pub struct Browser {
    pub tree: Tree,
    pub datasets: Vec<BrowsedDataset>,
    identity: OnceLock<u128>,
}

pub struct BrowsedDataset {
    pub table: Table,
    /// That of its folder in the tree. Empty if it is the root.
    path: String,
    opening: Arc<Opening>,
    /// Its name spaces in the cache.
    selections_id: Owner,
    distributions_id: Owner,
}

impl Browser {
    pub fn new(tree: Tree, opening: Opening) -> Self {
        let opening = Arc::new(opening);
        let mut datasets = Vec::new();
        for PlacedTable { path, table } in tree.datasets.iter().cloned() {
            datasets.push(BrowsedDataset {
                table,
                path,
                opening: opening.clone(),
                selections_id: Owner::default(),
                distributions_id: Owner::default(),
            });
        }
        Self { tree, datasets, identity: OnceLock::new() }
    }

    /// A hash of all that the tree's bytes depend on.
    pub fn identity(&self) -> u128 {
        *self.identity.get_or_init(|| {
            let mut hasher = Xxh3::new();
            hasher.update(env!("CARGO_PKG_VERSION").as_bytes());
            for BrowsedDataset { table, .. } in &self.datasets {
                hasher.update(&table.identity().to_le_bytes());
                hasher.update(&[table.skips_damaged().into(), table.dataset().rules.lists_derived.into()]);
            }
            hasher.digest128()
        })
    }

    /// Without a name, the first.
    pub fn dataset(&self, name: Option<&str>) -> Result<&BrowsedDataset> {
        let is_meant = |dataset: &&BrowsedDataset| name.is_none_or(|name| dataset.table.name() == name);
        let missing = || {
            let names =
                text::first_few(self.datasets.iter().map(|dataset| printable(dataset.table.name())), 12);
            Error::new(ErrorKind::NotFound, "there is no dataset of this name")
                .advise(format_args!("there are {names}"))
        };
        self.datasets.iter().find(is_meant).ok_or_else(missing)
    }
}

impl BrowsedDataset {
    fn rules(&self) -> &Rules {
        &self.table.dataset().rules
    }

    fn runtime(&self) -> &Runtime {
        &self.table.dataset().runtime
    }

    /// It may be damaged.
    fn load(&self, row: u64) -> Result<Arc<LoadedRecord>> {
        match self.table.load(row)? {
            Some(record) => Ok(record),
            None => Err(no_such_row(row, self.table.len()?)),
        }
    }

    /// What `tfr check` says of a row. It is empty until the scan has ended.
    fn known_problems(&self, row: u64) -> Result<Vec<String>> {
        let Some(surveyed) = self.table.surveyed_if_ready() else { return Ok(Vec::new()) };
        surveyed.scan.problems_of(surveyed.record_number(row))
    }
}

/// Their positions. Keys that differ in a step number are shown only as their stack.
fn shown_features(reading: &Reading) -> Vec<usize> {
    let message = &reading.message;
    let mut positions = listed_features(reading);
    positions.retain(|&position| step_in_a_stack(&message.features[position], message).is_none());
    positions
}
