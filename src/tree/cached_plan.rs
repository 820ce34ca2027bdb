//! The plan of a folder with names for each key. It lives in the cache, and is made again when needed.
//!
//! The names of guesses are its last claims, and take reading records. So there is a plan without them
//! too, in which all other entries have the same numbers.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::folder::Plan;
use super::names::Names;
use super::node::Node;
use crate::error::Result;
use crate::runtime::cache::{Owner, Weigh};
use crate::runtime::patience;
use crate::runtime::sync::Mutex;
use crate::scan::{KeyStats, Stats};
use crate::table::{GuessedKey, ScannedTable, Table};

type KeyPlanner = dyn Fn(&Arc<ScannedTable>, &Stats) -> Plan + Send + Sync;
pub type GuessPlanner = fn(&mut Plan, &Arc<ScannedTable>, &GuessedKey) -> Result<()>;

#[derive(Clone)]
pub struct Planner {
    pub plan: Arc<KeyPlanner>,
    pub add_guess: Option<GuessPlanner>,
}

/// A plan that is made again has new nodes, but a path must always lead to the same one. So its files
/// are handed out as places, and its inner folders are kept once they are entered.
pub struct CachedPlan {
    table: Table,
    planner: Planner,
    id: Owner,
    entered: Mutex<HashMap<u32, Node>>,
    by_position: OnceLock<Node>,
}

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    WithoutGuesses,
    WithGuesses,
}

impl Weigh for Names<Node> {
    fn weight(&self) -> usize {
        /// What a node that has not been opened holds.
        const NODE_BYTES: usize = 384;
        self.weight() + self.len() as usize * NODE_BYTES
    }
}

/// Its nodes hold the table, and so the cache that holds them.
impl Drop for CachedPlan {
    fn drop(&mut self) {
        for extent in [Extent::WithoutGuesses, Extent::WithGuesses] {
            self.table.dataset().runtime.cache.remove(self.id.key(extent as u64));
        }
    }
}

impl CachedPlan {
    pub fn new(table: &Table, planner: Planner) -> Self {
        Self {
            table: table.clone(),
            planner,
            id: Owner::default(),
            entered: Mutex::default(),
            by_position: OnceLock::new(),
        }
    }

    /// Names that include this entry, if there is such an entry.
    pub fn names_with(&self, entry: u32) -> Result<Arc<Names<Node>>> {
        self.names(self.extent_with(entry)?)
    }

    /// Measuring a file's rows may flush the cache. Were the plan lost with what has just been
    /// measured, every read would measure again.
    pub fn keeping_names_with<T>(
        &self,
        entry: u32,
        work: impl FnOnce(&Names<Node>) -> Result<T>,
    ) -> Result<T> {
        let extent = self.extent_with(entry)?;
        let names = self.names(extent)?;
        let outcome = work(&names);
        self.table.dataset().runtime.cache.keep(self.id.key(extent as u64), names);
        outcome
    }

    /// The node that an inner folder has had from the first time on.
    pub fn enter(&self, entry: u32, planned: &Node) -> Node {
        self.entered.lock().entry(entry).or_insert_with(|| planned.clone()).clone()
    }

    /// The same folder for [`Table::by_position`]. None unless repeated messages have been folded.
    pub fn by_position(&self, make_folder: fn(&Table, Planner) -> Node) -> Result<Option<Node>> {
        if !self.table.scanned()?.stats()?.has_positional_keys() {
            return Ok(None);
        }
        let make = || make_folder(self.table.by_position(), self.planner.clone());
        Ok(Some(self.by_position.get_or_init(make).clone()))
    }

    fn extent_with(&self, entry: u32) -> Result<Extent> {
        let is_enough = self.planner.add_guess.is_none()
            || entry < self.names(Extent::WithoutGuesses)?.len()
            || !self.table.scanned()?.stats()?.keys.values().any(KeyStats::may_be_undescribed);
        Ok(if is_enough { Extent::WithoutGuesses } else { Extent::WithGuesses })
    }

    fn names(&self, extent: Extent) -> Result<Arc<Names<Node>>> {
        self.table.dataset().runtime.cache.load(self.id.key(extent as u64), || {
            patience::slow()?;
            let table = self.table.scanned()?;
            let stats = table.stats()?;
            let mut plan = (self.planner.plan)(table, &stats);
            if extent == Extent::WithGuesses
                && let Some(add_guess) = self.planner.add_guess
            {
                for key in stats.keys.keys() {
                    if let Some(guessed) = GuessedKey::of(table, &stats, key)? {
                        add_guess(&mut plan, table, &guessed)?;
                    }
                }
            }
            Ok(plan.finish())
        })
    }
}
