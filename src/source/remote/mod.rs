//! Objects on S3, GCS and web servers, read in ranges and pinned to one version.
//!
//! A request costs far more than its bytes, so an object is fetched in large blocks, which are
//! cached, and a reader that goes in order has later blocks fetched meanwhile. The exception is a
//! small read after a jump, such as one record of a shuffled epoch: it fetches only its own bytes.

mod ahead;
mod doubts;
mod listing;
mod prefetched;
mod walk;

use std::ops::Range;
use std::sync::{Arc, Weak};
use std::time::UNIX_EPOCH;

use bytes::Bytes;

use ahead::{BlockHistory, MAX_BLOCKS_AHEAD};
use doubts::BlockDoubts;
pub use listing::{beside, find};
use prefetched::PrefetchedRanges;

use super::trace::{ReadKind, ReadTrace};
use super::{Change, Facts, SharedSource, Source, SourceId, normal_path};
use crate::error::{Cause, Error, Result};
use crate::runtime::cache::{Cache, CacheKey, Owner};
use crate::runtime::network::{Client, Freshness, ListedObject, ObjectVersion};
use crate::runtime::sync::Mutex;
use crate::runtime::text::shown;
use crate::runtime::{Runtime, patience};
use crate::state::StateKey;

const BLOCK_BYTES: u64 = 2 << 20;
/// From this length on, even a read after a jump takes whole blocks.
const LARGE_READ_BYTES: u64 = BLOCK_BYTES / 2;
/// The blocks ahead of one reader take no more than one part in this many of their cache.
const CACHE_PARTS: u64 = 8;

struct RemoteObject {
    facts: Facts,
    /// It is empty on the web.
    key: String,
    /// The one that was found.
    version: ObjectVersion,
    client: Arc<Client>,
    history: Mutex<BlockHistory>,
    prefetched: PrefetchedRanges,
    /// Its name space in the cache, for its blocks.
    owner: Owner,
    doubts: BlockDoubts,
    /// Doubted blocks have a name space of their own, which a fetch that was under way cannot enter.
    confirmed_owner: Owner,
    runtime: Arc<Runtime>,
    /// For fetches in the background, which must not keep it alive.
    this: Weak<Self>,
}

/// The blocks that a range of bytes touches.
fn blocks_of(range: &Range<u64>) -> Range<u64> {
    range.start / BLOCK_BYTES..range.end.div_ceil(BLOCK_BYTES)
}

impl RemoteObject {
    fn found(object: ListedObject, client: &Arc<Client>, runtime: &Arc<Runtime>) -> SharedSource {
        let ListedObject { key, version } = object;
        let facts = Facts {
            path: client.url_of(&key).into(),
            size: version.size,
            modified: version.modified.unwrap_or(UNIX_EPOCH),
            is_remote: true,
        };
        Arc::<Self>::new_cyclic(|this| Self {
            facts,
            key,
            version,
            client: client.clone(),
            history: Mutex::default(),
            prefetched: PrefetchedRanges::default(),
            owner: Owner::default(),
            doubts: BlockDoubts::default(),
            confirmed_owner: Owner::default(),
            runtime: runtime.clone(),
            this: this.clone(),
        })
    }

    /// The main cache, unless the user has made that too small for blocks.
    fn cache(&self) -> &Cache {
        self.runtime.larger_cache()
    }

    fn is_doubted(&self, block: u64) -> bool {
        self.doubts.has_any_of(block..block + 1)
    }

    fn cache_key(&self, block: u64) -> CacheKey {
        if self.is_doubted(block) { self.confirmed_owner.key(block) } else { self.owner.key(block) }
    }

    fn is_cached(&self, block: u64) -> bool {
        self.cache().get::<Bytes>(self.cache_key(block)).is_some()
    }

    fn block(&self, block: u64, kind: ReadKind) -> Result<Arc<Bytes>> {
        let start = block * BLOCK_BYTES;
        let range = start..self.facts.size.min(start + BLOCK_BYTES);
        if self.is_doubted(block) {
            return self.cache().load(self.confirmed_owner.key(block), || self.confirm(block, range, kind));
        }
        self.cache().load(self.owner.key(block), || {
            let content = self.fetch(range, kind, Freshness::Any)?;
            self.doubts.note_fetch(block, &content);
            Ok(content)
        })
    }

    fn confirm(&self, block: u64, range: Range<u64>, kind: ReadKind) -> Result<Bytes> {
        let fetch = || self.fetch(range.clone(), kind, Freshness::FromOrigin);
        self.doubts.confirm(block, fetch)?.ok_or_else(|| {
            let cause = format!("the server sends other bytes each time for those from {} on", range.start);
            let error = Error::io(shown(&self.facts.path), Cause::ServerFailing(cause));
            error.advise("check any proxy on the way, or try again later")
        })
    }

    fn fetch(&self, range: Range<u64>, kind: ReadKind, freshness: Freshness) -> Result<Bytes> {
        let trace = ReadTrace::start(kind);
        let bytes = self.client.read(&self.key, &self.version, range.clone(), freshness)?;
        trace.finish(&self.facts, range.start, bytes.len(), &self.runtime.meters);
        Ok(bytes)
    }

    /// Notes that a block is being read, and requests those that will be wanted next.
    fn fetch_ahead_of(&self, block: u64, last_needed: u64) {
        let affordable = (self.cache().capacity() / CACHE_PARTS / BLOCK_BYTES).clamp(2, MAX_BLOCKS_AHEAD);
        let block_count = self.facts.size.div_ceil(BLOCK_BYTES);

        let mut history = self.history.lock();
        history.note_read(block);
        let wanted = history.earned_blocks().max(last_needed - block);
        let end = block_count.min(block + 1 + wanted.min(affordable));
        let unrequested = history.claim(block + 1..end);
        drop(history);

        for later in unrequested {
            let object = self.this.clone();
            self.runtime.pool.spawn(move || {
                if let Some(object) = object.upgrade() {
                    // A failure is met again by whoever needs the block.
                    let _ = object.block(later, ReadKind::FetchAhead);
                }
            });
        }
    }

    /// Whether a read that starts in this block has jumped there. If so, the jump is noted.
    fn jumps_to(&self, block: u64) -> bool {
        let mut history = self.history.lock();
        if history.continues_at(block) {
            return false;
        }
        history.note_jump(block);
        true
    }
}

impl Source for RemoteObject {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn id(&self) -> SourceId {
        SourceId { path: normal_path(&self.facts.path), query_hash: Some(self.client.query_hash) }
    }

    fn read_exact(&self, offset: u64, length: usize) -> Result<Bytes> {
        let end = offset + length as u64;
        // Only whole blocks are confirmed.
        let is_trusted = !self.doubts.has_any_of(blocks_of(&(offset..end)));
        if is_trusted && let Some(bytes) = self.prefetched.copy_of(offset..end, self.cache()) {
            return Ok(bytes);
        }
        let first_block = offset / BLOCK_BYTES;
        let last_block = (end - 1) / BLOCK_BYTES;
        let is_cached = (first_block..=last_block).all(|block| self.is_cached(block));
        if !is_cached {
            patience::slow()?;
            if is_trusted && (length as u64) < LARGE_READ_BYTES && self.jumps_to(first_block) {
                // The response may be a part of a larger buffer, which the caller would keep alive.
                let fetched = self.fetch(offset..end, ReadKind::Fetch, Freshness::Any)?;
                return Ok(Bytes::copy_from_slice(&fetched));
            }
        }
        let mut bytes = Vec::with_capacity(length);
        for block in first_block..=last_block {
            self.fetch_ahead_of(block, last_block);
            let content = self.block(block, ReadKind::Fetch)?;
            let block_start = block * BLOCK_BYTES;
            let from = offset.saturating_sub(block_start) as usize;
            let to = content.len().min((end - block_start) as usize);
            bytes.extend_from_slice(&content[from..to]);
        }
        Ok(bytes.into())
    }

    /// Blocks would bring the range's neighbours along, and those ahead of it too.
    fn prefetch(&self, range: Range<u64>) -> Result<()> {
        let range = range.start..range.end.min(self.facts.size);
        let is_of_no_use = range.is_empty() || self.doubts.has_any_of(blocks_of(&range));
        if is_of_no_use || blocks_of(&range).all(|block| self.is_cached(block)) {
            return Ok(());
        }
        self.prefetched
            .add(range.start, self.cache(), || self.fetch(range, ReadKind::FetchAhead, Freshness::Any))
    }

    fn bytes_at_hand(&self, offset: u64) -> usize {
        (BLOCK_BYTES - offset % BLOCK_BYTES) as usize
    }

    fn doubt(&self, range: Range<u64>) {
        for block in blocks_of(&(range.start..range.end.min(self.facts.size))) {
            self.doubts.doubt(block);
            self.cache().remove(self.owner.key(block));
        }
    }

    /// Holds nothing of this machine, so that any other can use the saved state.
    fn state_key(&self) -> Option<StateKey> {
        let version = match self.version.strong_tag() {
            Some(tag) => tag.to_owned(),
            None => format!("{} {}", self.version.lasting_time()?, self.client.query_hash),
        };
        let mut subject = self.facts.path.as_os_str().as_encoded_bytes().to_vec();
        // An ETag tells the versions of one URL apart, and is often just a size and a time.
        if let Some(choice) = self.client.choice_of_file {
            subject.extend(format!("?{choice}").bytes());
        }
        let identity = format!("{} {version}", self.facts.size);
        Some(StateKey { subject, identity: identity.into() })
    }

    /// Every read is pinned, so a change shows as a failed read instead.
    fn change(&self) -> Change {
        Change::None
    }
}
