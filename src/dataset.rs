//! A dataset: the files that belong together, the rules for reading them, and record numbers across them.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::container::{NumberedShards, Shard};
use crate::error::{Error, Result};
use crate::guesser::Guesser;
use crate::meaning::Rules;
use crate::meaning::sidecars::{Descriptions, TfdsInfo};
use crate::runtime::Runtime;
use crate::runtime::sync::RwLock;
use crate::runtime::text::grouped;
use crate::source::SharedSource;

/// Something amiss with the files, which is known without reading their records.
#[derive(Clone)]
pub struct Notice {
    pub kind: NoticeKind,
    pub file: PathBuf,
    pub cause: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NoticeKind {
    MissingShard,
    /// A file that may hold data was passed over.
    Unreadable,
    Sidecar,
    /// The metadata promises other shards.
    WrongCount,
}

/// What a dataset's metadata says in words, and what became of it.
#[derive(Default)]
pub struct About {
    pub info: Option<Arc<TfdsInfo>>,
    pub descriptions: Arc<Descriptions>,
    /// A sentence for each metadata file that was applied or refused.
    pub remarks: Vec<String>,
    /// The metadata and the label map that were found and applied.
    pub files: Vec<SharedSource>,
}

/// Which record of a dataset is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RecordId {
    /// The shard's position in the dataset.
    pub shard: usize,
    /// The record's number in that shard.
    pub record: u64,
}

pub struct Dataset {
    pub name: String,
    /// What earlier releases called its folder. That name still opens.
    pub former_name: Option<String>,
    pub shards: Vec<Arc<Shard>>,
    pub rules: Arc<Rules>,
    pub guesser: Guesser,
    pub about: Arc<About>,
    pub notices: Vec<Notice>,
    /// A label map that lies too far away to be applied.
    pub suggested_label_map: Option<PathBuf>,
    pub runtime: Arc<Runtime>,
    /// Records are numbered by the stated counts, so that reaching one reads no earlier shard.
    pub trusts_stated_counts: bool,
    /// The number of each shard's first record, as far as they are known, and at last the total.
    /// It starts with 0 and only grows.
    shard_starts: RwLock<Vec<u64>>,
    fingerprint: OnceLock<[u8; 16]>,
    fingerprint_without_metadata: OnceLock<Option<[u8; 16]>>,
}

/// The shards' starts by their stated counts, if counting would mean downloading them.
fn stated_starts(shards: &[Arc<Shard>]) -> Option<Vec<u64>> {
    if shards.len() < 2 || !shards.iter().all(|shard| shard.source.facts().is_remote) {
        return None;
    }
    let mut starts = vec![0];
    let mut total = 0;
    for shard in shards {
        total += shard.stated_count?;
        starts.push(total);
    }
    Some(starts)
}

impl Dataset {
    pub fn new(name: String, shards: Vec<Arc<Shard>>, rules: Arc<Rules>, runtime: &Arc<Runtime>) -> Self {
        let stated_starts = stated_starts(&shards);
        Self {
            name,
            former_name: None,
            guesser: Guesser::new(&shards, &rules, runtime),
            shards,
            rules,
            about: Arc::default(),
            notices: Vec::new(),
            suggested_label_map: None,
            runtime: runtime.clone(),
            trusts_stated_counts: stated_starts.is_some(),
            shard_starts: RwLock::new(stated_starts.unwrap_or_else(|| vec![0])),
            fingerprint: OnceLock::new(),
            fingerprint_without_metadata: OnceLock::new(),
        }
    }

    /// One of its shards as a dataset.
    pub fn only(&self, shard: &Arc<Shard>) -> Self {
        let alone = Self::new(shard.source.name(), vec![shard.clone()], self.rules.clone(), &self.runtime);
        Self { about: self.about.clone(), guesser: self.guesser.clone(), ..alone }
    }

    /// Some of its records as a dataset, in this order. Each of the numbers is that of a record.
    pub fn picked(&self, numbers: Arc<[u64]>) -> Result<Self> {
        if let Some(&last) = numbers.iter().max() {
            self.locate_confirmed(last)?;
        }
        let files = NumberedShards { shards: self.shards.clone(), starts: self.shard_starts.read().clone() };
        let shard = Shard::picked(&self.name, files, numbers, &self.runtime)?;
        for file in &self.shards {
            self.verify_stated_count(file)?;
        }
        Ok(self.with(vec![shard.into()], self.rules.clone()))
    }

    /// The same files under other rules. Its guesses stay.
    pub fn under(&self, rules: Arc<Rules>) -> Self {
        self.with(self.shards.clone(), rules)
    }

    fn with(&self, shards: Vec<Arc<Shard>>, rules: Arc<Rules>) -> Self {
        Self {
            former_name: self.former_name.clone(),
            guesser: self.guesser.clone(),
            about: self.about.clone(),
            notices: self.notices.clone(),
            suggested_label_map: self.suggested_label_map.clone(),
            ..Self::new(self.name.clone(), shards, rules, &self.runtime)
        }
    }

    /// That of its rules, worked out once for all its shards.
    pub fn fingerprint(&self) -> &[u8] {
        self.fingerprint.get_or_init(|| self.rules.fingerprint())
    }

    /// Likewise.
    pub fn fingerprint_without_metadata(&self) -> Option<[u8; 16]> {
        *self.fingerprint_without_metadata.get_or_init(|| self.rules.fingerprint_without_metadata())
    }

    pub fn stored_bytes(&self) -> u64 {
        self.shards.iter().map(|shard| shard.source.size()).sum()
    }

    pub fn is_remote(&self) -> bool {
        self.shards.iter().any(|shard| shard.source.facts().is_remote)
    }

    /// Whether it is remote or compressed, as far as the shards that have been opened tell.
    pub fn are_random_reads_dear(&self) -> bool {
        self.shards.iter().any(|shard| shard.are_random_reads_dear())
    }

    pub fn modified(&self) -> SystemTime {
        self.shards.iter().map(|shard| shard.source.facts().modified).max().unwrap_or(UNIX_EPOCH)
    }

    /// The number of records, if every shard has been indexed or has its count stated.
    pub fn known_count(&self) -> Option<u64> {
        if let Some(&total) = self.shard_starts.read().get(self.shards.len()) {
            return Some(total);
        }
        let mut total = 0;
        for shard in &self.shards {
            let known = shard.known();
            if !known.is_complete {
                return None;
            }
            total += known.records;
        }
        Some(total)
    }

    /// The record with this number in the whole dataset. Indexes no further than that.
    pub fn locate(&self, number: u64) -> Result<Option<RecordId>> {
        loop {
            let starts = self.shard_starts.read();
            let position = starts.partition_point(|&start| start <= number) - 1;
            let start = starts[position];
            let is_counted = position + 1 < starts.len();
            drop(starts);

            let Some(shard) = self.shards.get(position) else { return Ok(None) };
            let record = number - start;
            if is_counted || (shard.reach(record)? && !shard.known().is_complete) {
                return Ok(Some(RecordId { shard: position, record }));
            }
            // The shard is counted, so the next one's start is known. Another thread may have been quicker.
            let mut starts = self.shard_starts.write();
            if starts.len() == position + 1 {
                starts.push(start + shard.known().records);
            }
        }
    }

    /// How many records from `first` on are known to exist in its shard; 0 only past the last.
    pub fn known_from(&self, first: u64) -> Result<u64> {
        let Some(id) = self.locate(first)? else { return Ok(0) };
        let next_start = self.shard_starts.read().get(id.shard + 1).copied();
        Ok(match next_start {
            Some(start) => start - first,
            None => self.shards[id.shard].known().records - id.record,
        })
    }

    /// [`Self::locate`] for a record that is about to be read. If it was numbered by the stated
    /// counts, its shard is indexed that far, and a count that turns out wrong is an error.
    pub fn locate_confirmed(&self, number: u64) -> Result<Option<RecordId>> {
        let Some(id) = self.locate(number)? else { return Ok(None) };
        if self.trusts_stated_counts {
            let shard = &self.shards[id.shard];
            // Reaching the last stated record is the moment to see whether more follow.
            let is_last = shard.stated_count == Some(id.record + 1);
            shard.reach(if is_last { id.record + 1 } else { id.record })?;
            self.verify_stated_count(shard)?;
        }
        Ok(Some(id))
    }

    /// Fails once a shard turns out not to have the count that its records were numbered by.
    pub fn verify_stated_count(&self, shard: &Shard) -> Result<()> {
        if !self.trusts_stated_counts {
            return Ok(());
        }
        let stated = shard.stated_count.expect("counts are trusted only if all are stated");
        let known = shard.known();
        let has_more = known.records > stated;
        let has_fewer = known.is_complete && known.records < stated;
        if has_more || has_fewer {
            let cause = format!(
                "it does not have the {} records that dataset_info.json states, so its record numbers are wrong",
                grouped(stated)
            );
            return Err(Error::io(shard.source.shown(), cause).advise("read it under shards/"));
        }
        Ok(())
    }
}
