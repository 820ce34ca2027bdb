//! The tables that some sources hold, and the work that concerns all of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::{Table, idle_options, subset};
use crate::container::Shard;
use crate::dataset::{Notice, NoticeKind};
use crate::discover::{FoundDataset, discover};
use crate::error::{Error, Result};
use crate::options::Options;
use crate::runtime::sync::Mutex;
use crate::runtime::text::{self, shown};
use crate::runtime::{Runtime, in_parallel};

/// Indexing takes this many threads more than there are cores, so that a slow file leaves the cores to the others.
const WAITING_INDEXERS: usize = 2;

pub struct Catalog {
    /// At least one.
    pub tables: Vec<Table>,
    /// What was joined on a guess, in words.
    pub joins: Vec<String>,
    pub runtime: Arc<Runtime>,
}

impl Catalog {
    /// Past the deadline, files that are named like TFRecords are confirmed only when first read.
    pub fn open(sources: &[impl AsRef<Path>], options: &Options, deadline: Option<Instant>) -> Result<Self> {
        if sources.is_empty() {
            return Err(Error::input("no source was given"));
        }
        let sources: Vec<PathBuf> = sources.iter().map(|source| source.as_ref().into()).collect();
        // A daemon leaves its working folder.
        let absolute = |folder: &PathBuf| std::path::absolute(folder).unwrap_or_else(|_| folder.clone());
        let runtime = Runtime::new(options.cache_size, options.index_dir.as_ref().map(absolute));
        let discovery = discover(&sources, options, &runtime, deadline)?;

        let mut tables = Vec::new();
        for FoundDataset { place, mut dataset } in discovery.datasets {
            if options.indexes_afresh {
                for shard in &dataset.shards {
                    shard.ignore_saved_index();
                }
            }
            if options.guess {
                dataset = dataset.under(dataset.guesser.guesses()?.rules.clone());
            }
            for notice in &dataset.notices {
                warn_of(notice, &runtime);
            }
            tables.push(Table::new(dataset, place, options.skip_damaged));
        }
        Ok(Self { tables, joins: discovery.joins, runtime })
    }

    /// Its tables with just the records that the options choose. That may take their scans.
    pub fn subsets(&self, options: &Options) -> Result<Vec<Table>> {
        if options.seed.is_some() && options.sample.is_none() {
            self.runtime.warn("--seed has no effect without --sample".into());
        }
        if options.selects_records() {
            subset::select(&self.tables, options)
        } else {
            Ok(self.tables.clone())
        }
    }

    /// The files of all tables.
    pub fn shards(&self) -> impl Iterator<Item = &Shard> + Clone + Send {
        self.tables.iter().flat_map(|table| table.whole().dataset().shards.iter().map(Arc::as_ref))
    }

    /// Warns of options that have no effect on the first records.
    pub fn warn_of_idle_options(&self) {
        for warning in idle_options::warnings(&self.tables) {
            self.runtime.warn(warning);
        }
    }
}

fn warn_of(notice: &Notice, runtime: &Runtime) {
    let file = shown(&notice.file);
    let cause = text::printable(&notice.cause);
    if notice.kind == NoticeKind::Unreadable {
        runtime.warn_of_damage(format!("{file} is passed over: {cause}"));
    } else {
        runtime.warn(format!("{file}: {cause}"));
    }
}

/// Indexes shards in order and on all cores. One that fails is reported, and stops no other.
pub fn index_shards<'a>(shards: impl Iterator<Item = &'a Shard>, runtime: &Runtime) -> Result<()> {
    let shards: Vec<&Shard> = shards.collect();
    let last_failure = Mutex::new(Ok(()));
    in_parallel(runtime.cores + WAITING_INDEXERS, shards.into_iter(), |shard| {
        let file = shard.source.shown();
        match shard.count() {
            Ok(count) if let Some(cause) = shard.contradiction(count) => {
                runtime.warn(format!("{file}: {cause}"))
            }
            Ok(0) if !shard.may_be_empty => runtime.warn(format!("{file} is empty: it holds no record")),
            Ok(_) => {}
            Err(error) if error.is_impatience() => return Err(error),
            Err(error) => {
                runtime.warn(error.to_string());
                *last_failure.lock() = Err(error);
            }
        }
        Ok(())
    })?;
    last_failure.into_inner()
}
