//! A dataset's guesses, made from its first records when they are first wanted.
//!
//! Those records are the same in every run, need no index beyond themselves, and are near in any file.

use std::sync::Arc;

use bytes::Bytes;

use crate::container::Shard;
use crate::error::Result;
use crate::meaning::guess::Guesses;
use crate::meaning::{Reading, Rules};
use crate::message::Arena;
use crate::runtime::{Lazy, Runtime};

pub const RECORDS_SAMPLED: usize = 32;
/// As stored, and again as parsed. The record that passes this is the last.
const BYTES_SAMPLED: usize = 8 << 20;
/// Damaged and empty files are looked past, but not for ever.
const MOST_RECORDS_TRIED: u64 = 256;
const MOST_SHARDS_TRIED: usize = 32;
/// About what guessing at one key takes.
const WORKING_BYTES: u64 = 32 << 20;

/// Cloning is cheap.
#[derive(Clone)]
pub struct Guesser {
    guesses: Arc<Lazy<Arc<Guesses>>>,
}

#[derive(Default)]
struct FirstRecords {
    payloads: Vec<Bytes>,
    bytes: usize,
}

impl Guesser {
    pub fn new(shards: &[Arc<Shard>], rules: &Arc<Rules>, runtime: &Arc<Runtime>) -> Self {
        let shards: Vec<_> = shards.iter().take(MOST_SHARDS_TRIED).cloned().collect();
        let rules = rules.clone();
        let runtime = runtime.clone();
        let guesses = Lazy::new(move || {
            let first = FirstRecords::of(&shards)?;
            let _permit = runtime.making.take(WORKING_BYTES)?;
            let guesses = guess(&first.payloads, &rules);
            log::debug!("{} keys have a guess, from {} records", guesses.keys.len(), first.payloads.len());
            Ok(Arc::new(guesses))
        });
        Self { guesses: Arc::new(guesses) }
    }

    /// From just these records.
    #[cfg(feature = "fuzzing")]
    pub fn of_payloads(payloads: &[Bytes], rules: &Rules) -> Self {
        Self { guesses: Arc::new(Lazy::ready(Arc::new(guess(payloads, rules)))) }
    }

    /// It may wait. Ask only about a key that is undescribed, so that other datasets pay nothing.
    pub fn guesses(&self) -> Result<&Arc<Guesses>> {
        self.guesses.get()
    }
}

fn guess(payloads: &[Bytes], rules: &Rules) -> Guesses {
    let arenas: Vec<Arena> = payloads.iter().map(|_| Arena::default()).collect();
    let mut readings = Vec::new();
    let mut bytes = 0;
    for (payload, arena) in payloads.iter().zip(&arenas) {
        let reading = Reading::of(rules.parse(payload, arena), rules);
        // Parsed and inflated, a record may be many times its size.
        bytes += reading.weight(arena);
        readings.push(reading);
        if bytes >= BYTES_SAMPLED {
            break;
        }
    }
    Guesses::of(&readings, rules)
}

impl FirstRecords {
    fn of(shards: &[Arc<Shard>]) -> Result<Self> {
        let mut first = Self::default();
        for shard in shards {
            match first.add_from(shard) {
                // Going on without it would give other guesses than the next time.
                Err(error) if error.is_server_failing() || error.is_source_changed() => return Err(error),
                // Whoever reads that file is told.
                Err(_) | Ok(()) => {}
            }
        }
        Ok(first)
    }

    fn add_from(&mut self, shard: &Shard) -> Result<()> {
        for record in 0..MOST_RECORDS_TRIED {
            let is_enough = self.payloads.len() == RECORDS_SAMPLED || self.bytes >= BYTES_SAMPLED;
            if is_enough || !shard.reach(record)? {
                break;
            }
            if let Ok(payload) = shard.read_one(record)? {
                self.bytes += payload.len();
                self.payloads.push(payload);
            }
        }
        Ok(())
    }
}
