//! The first records of a dataset, to which a sidecar is held before it is applied.

use std::sync::Arc;

use bytes::Bytes;

use crate::container::Shard;
use crate::discover::inventory::Candidate;
use crate::error::Result;
use crate::meaning::Rules;
use crate::meaning::sidecars::{Metadata, Sidecar, Unfit};
use crate::message::Arena;
use crate::runtime::Runtime;

const FILES_TRIED: usize = 8;
const RECORDS_TRIED: u64 = 16;
/// With three, one odd record is outvoted.
const ENOUGH_RECORDS: usize = 3;
/// One record of a genome may take a hundred megabytes.
const ENOUGH_BYTES: usize = 16 << 20;

pub struct Sample {
    payloads: Vec<Bytes>,
}

impl Sample {
    pub fn of(files: &[&Candidate], runtime: &Arc<Runtime>) -> Result<Self> {
        let mut sample = Self { payloads: Vec::new() };
        for file in files.iter().filter(|file| file.source.size() > 0).take(FILES_TRIED) {
            // A shard of its own leaves the dataset's unread, as `tfr check` needs them.
            match sample.add_from(&Shard::new(file.source.clone(), None, runtime)) {
                Err(error) if error.is_impatience() || error.is_server_failing() => return Err(error),
                // Whoever reads that file is told.
                Err(_) | Ok(()) => {}
            }
            if sample.is_enough() {
                break;
            }
        }
        Ok(sample)
    }

    fn add_from(&mut self, shard: &Shard) -> Result<()> {
        for record in 0..RECORDS_TRIED {
            if self.is_enough() || !shard.reach(record)? {
                break;
            }
            self.payloads.extend(shard.read_one(record)?.ok());
        }
        Ok(())
    }

    fn is_enough(&self) -> bool {
        let bytes: usize = self.payloads.iter().map(Bytes::len).sum();
        self.payloads.len() >= ENOUGH_RECORDS || bytes >= ENOUGH_BYTES
    }

    /// What a sidecar says of these records, if it fits half of them at least. None if there is no record.
    pub fn fit(&self, sidecar: &dyn Sidecar) -> Option<Result<Arc<Metadata>, Unfit>> {
        let rules = Rules::default();
        let fit_one = |payload: &Bytes| sidecar.fit(&rules.parse(payload, &Arena::default()));
        let (fits, misfits): (Vec<_>, Vec<_>) = self.payloads.iter().map(fit_one).partition(Result::is_ok);
        let majority = if fits.len() >= misfits.len() { fits } else { misfits };
        majority.into_iter().next()
    }
}
