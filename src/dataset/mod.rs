//! Datasets: which files belong together, what lies beside them, and record numbers across them.

mod discover;
mod file_name;
mod group;
mod sidecars;
mod sift;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::runtime::sync::RwLock;

pub use discover::discover;
pub use group::split_word;

use crate::container::Shard;
use crate::error::{Error, ErrorKind, Result};
use crate::meaning::Rules;
use crate::record::{Location, Record};
use crate::runtime::Runtime;
use crate::runtime::cache::Owner;
use crate::runtime::text::{counted, grouped};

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

/// One file of a dataset.
pub struct Member {
    pub shard: Shard,
    /// How many records the metadata says that it has.
    pub stated_count: Option<u64>,
    /// Its name space in the cache, for its records.
    id: Owner,
}

pub struct Dataset {
    pub name: String,
    pub members: Vec<Arc<Member>>,
    pub rules: Arc<Rules>,
    pub notices: Vec<Notice>,
    /// A label map that lies too far away to be applied.
    pub suggested_label_map: Option<PathBuf>,
    pub runtime: Arc<Runtime>,
    /// The number of each member's first record, as far as they are known; at last the total.
    starts: RwLock<Vec<u64>>,
    /// Records are numbered by the stated counts, so that reaching one reads no earlier shard.
    pub trusts_stated_counts: bool,
    fingerprint: OnceLock<[u8; 16]>,
}

impl Dataset {
    fn new(name: String, members: Vec<Arc<Member>>, rules: Arc<Rules>, runtime: &Arc<Runtime>) -> Self {
        let remote_count =
            |member: &Arc<Member>| member.stated_count.filter(|_| member.shard.source.facts().is_remote);
        let counts: Option<Vec<u64>> = members.iter().map(remote_count).collect();
        let (mut starts, trusts_stated_counts) = (vec![0], counts.is_some() && members.len() > 1);
        for count in counts.into_iter().flatten().filter(|_| trusts_stated_counts) {
            starts.push(starts[starts.len() - 1] + count);
        }
        Self {
            name,
            members,
            rules,
            notices: Vec::new(),
            suggested_label_map: None,
            runtime: runtime.clone(),
            starts: RwLock::new(starts),
            trusts_stated_counts,
            fingerprint: OnceLock::new(),
        }
    }

    /// One of its files as a dataset.
    pub fn only(&self, member: usize) -> Self {
        let member = self.members[member].clone();
        Self::new(member.shard.source.name(), vec![member], self.rules.clone(), &self.runtime)
    }

    /// That of its rules, worked out once for all its shards.
    pub fn fingerprint(&self) -> &[u8] {
        self.fingerprint.get_or_init(|| self.rules.fingerprint())
    }

    pub fn shards(&self) -> impl ExactSizeIterator<Item = &Shard> + Clone {
        self.members.iter().map(|member| &member.shard)
    }

    pub fn stored_bytes(&self) -> u64 {
        self.shards().map(|shard| shard.source.size()).sum()
    }

    pub fn is_remote(&self) -> bool {
        self.shards().any(|shard| shard.source.facts().is_remote)
    }

    pub fn modified(&self) -> SystemTime {
        self.shards().map(|shard| shard.source.facts().modified).max().unwrap_or(UNIX_EPOCH)
    }

    /// The number of records, if every file has been indexed or has its count stated.
    pub fn known_count(&self) -> Option<u64> {
        if let Some(&total) = self.starts.read().get(self.members.len()) {
            return Some(total);
        }
        self.shards().map(|shard| Some(shard.known()).filter(|known| known.1).map(|known| known.0)).sum()
    }

    /// Which member holds a record, and as which of its own. Indexes no further than that.
    pub fn locate(&self, number: u64) -> Result<Option<(usize, u64)>> {
        loop {
            let starts = self.starts.read();
            let member = starts.partition_point(|&start| start <= number) - 1;
            let (start, is_counted) = (starts[member], member + 1 < starts.len());
            drop(starts);
            let Some(Member { shard, .. }) = self.members.get(member).map(Arc::as_ref) else {
                return Ok(None);
            };
            if is_counted || shard.reach(number - start)? {
                return Ok(Some((member, number - start)));
            }
            let mut starts = self.starts.write();
            if starts.len() == member + 1 {
                starts.push(start + shard.known().0);
            }
        }
    }

    /// How many records from `first` on are known to exist; 0 only past the last.
    pub fn known_from(&self, first: u64) -> Result<u64> {
        let Some((member, within)) = self.locate(first)? else { return Ok(0) };
        let next_start = self.starts.read().get(member + 1).copied();
        Ok(next_start.map_or_else(|| self.members[member].shard.known().0 - within, |start| start - first))
    }

    pub fn record(&self, number: u64) -> Result<Arc<Record>> {
        let (member, within) = self.locate(number)?.ok_or(ErrorKind::NotFound)?;
        self.record_in(member, within).and_then(|record| self.verify_stated_count(member).map(|()| record))
    }

    /// A record by its number within a member.
    pub fn record_in(&self, member: usize, within: u64) -> Result<Arc<Record>> {
        let Member { shard, stated_count, id } = &*self.members[member];
        // A record that is not indexed yet may be of any size.
        let size = if within < shard.known().0 {
            shard.offset(within + 1).saturating_sub(shard.offset(within))
        } else {
            u64::MAX
        };
        self.runtime.load_on_probation(id.key(within), size, || {
            // Reaching the last stated record is the moment to see whether more follow.
            shard
                .reach(within + u64::from(self.trusts_stated_counts && *stated_count == Some(within + 1)))?;
            if shard.known().0 <= within {
                return self.verify_stated_count(member).and(Err(ErrorKind::NotFound.into()));
            }
            let frame = shard.read(within)?;
            if let Err(damage) = &frame.content {
                shard.report(within, damage);
            }
            Ok(self.plan(member, within, frame))
        })
    }

    /// A record's folder, for a frame that the caller has read.
    pub fn plan(&self, member: usize, number: u64, frame: crate::container::Frame) -> Record {
        let shard = &self.members[member].shard;
        let (file_name, compression) = (shard.source.name(), shard.codec().map(|codec| codec.name()));
        Record::new(
            frame.content,
            Location { file_name, number, extent: frame.extent, compression },
            &self.rules,
        )
    }

    /// Fails once a member turns out not to have the count that its records were numbered by.
    pub fn verify_stated_count(&self, member: usize) -> Result<()> {
        let Member { shard, stated_count, .. } = &*self.members[member];
        match stated_count.filter(|_| self.trusts_stated_counts).map(|stated| (stated, shard.known())) {
            Some((stated, (known, complete))) if known > stated || complete && known < stated => {
                Err(Error::io(
                    shard.source.shown(),
                    format!(
                        "it does not have the {} records that dataset_info.json states, so its record numbers are wrong; read it under shards/",
                        grouped(stated)
                    ),
                ))
            }
            _ => Ok(()),
        }
    }
}

impl Member {
    /// How its true count of records contradicts the metadata, if it does.
    pub fn contradiction(&self, count: u64) -> Option<String> {
        let stated = self.stated_count.filter(|&stated| stated != count)?;
        Some(format!("it has {}, but dataset_info.json says {}", counted(count, "record"), grouped(stated)))
    }
}
