//! Objects on S3, GCS and web servers, read in ranges and pinned to one version.
//!
//! A request costs far more than its bytes, so an object is fetched in large blocks, which are
//! cached, and a reader that goes in order has later blocks fetched meanwhile. The exception is a
//! small read after a jump, such as one record of a shuffled epoch: it fetches only its own bytes.

mod ahead;
mod listing;
mod prefetched;

use std::ops::Range;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use object_store::{GetOptions, ObjectMeta};

use ahead::{BlockHistory, MAX_BLOCKS_AHEAD};
pub use listing::{beside, find};
use prefetched::PrefetchedRanges;

use super::trace::{ReadKind, ReadTrace};
use super::{Change, Facts, SharedSource, Source, SourceId, changed, normal_path};
use crate::error::Result;
use crate::runtime::cache::{Cache, Owner};
use crate::runtime::network::Client;
use crate::runtime::sync::Mutex;
use crate::runtime::{Runtime, patience};
use crate::state::StateKey;

const BLOCK_BYTES: u64 = 2 << 20;
/// From this length on, even a read after a jump takes whole blocks.
const LARGE_READ_BYTES: u64 = BLOCK_BYTES / 2;
/// The blocks ahead of one reader take no more than one part in this many of their cache.
const CACHE_PARTS: u64 = 8;

struct RemoteObject {
    facts: Facts,
    /// The version that was found.
    meta: ObjectMeta,
    client: Arc<Client>,
    history: Mutex<BlockHistory>,
    prefetched: PrefetchedRanges,
    /// Its name space in the cache, for its blocks.
    owner: Owner,
    runtime: Arc<Runtime>,
    /// For fetches in the background, which must not keep it alive.
    this: Weak<Self>,
}

/// A strong ETag without its quotes. Weak ones cannot pin a range.
fn entity_tag(meta: &ObjectMeta) -> Option<&str> {
    let tag = meta.e_tag.as_deref()?;
    if tag.starts_with("W/") {
        return None;
    }
    let tag = tag.trim_matches('"');
    if tag.is_empty() { None } else { Some(tag) }
}

fn is_same_version(ours: &ObjectMeta, theirs: &ObjectMeta) -> bool {
    if ours.size != theirs.size {
        return false;
    }
    match (entity_tag(ours), entity_tag(theirs)) {
        (Some(our_tag), Some(their_tag)) => our_tag == their_tag,
        _ => ours.last_modified.timestamp() == theirs.last_modified.timestamp(),
    }
}

impl RemoteObject {
    fn found(meta: ObjectMeta, client: &Arc<Client>, runtime: &Arc<Runtime>) -> SharedSource {
        let facts = Facts {
            path: client.url_of(&meta.location).into(),
            size: meta.size,
            modified: meta.last_modified.into(),
            is_remote: true,
        };
        Arc::<Self>::new_cyclic(|this| Self {
            facts,
            meta,
            client: client.clone(),
            history: Mutex::default(),
            prefetched: PrefetchedRanges::default(),
            owner: Owner::default(),
            runtime: runtime.clone(),
            this: this.clone(),
        })
    }

    /// The main cache, unless the user has made that too small for blocks.
    fn cache(&self) -> &Cache {
        let Runtime { cache, streaming, .. } = &*self.runtime;
        if cache.capacity() > streaming.capacity() { cache } else { streaming }
    }

    fn is_cached(&self, block: u64) -> bool {
        self.cache().get::<Bytes>(self.owner.key(block)).is_some()
    }

    fn block(&self, block: u64, kind: ReadKind) -> Result<Arc<Bytes>> {
        let start = block * BLOCK_BYTES;
        let end = self.facts.size.min(start + BLOCK_BYTES);
        self.cache().load(self.owner.key(block), || self.fetch(start..end, kind))
    }

    fn fetch(&self, range: Range<u64>, kind: ReadKind) -> Result<Bytes> {
        let trace = ReadTrace::start(kind);
        let Some(bytes) = self.client.run(&self.facts.path, || self.request(range.clone()))? else {
            return Err(changed(&self.facts.path));
        };
        trace.finish(&self.facts, range.start, bytes.len(), &self.runtime.meters);
        Ok(bytes)
    }

    /// None if the object is no longer the version that was found.
    async fn request(&self, range: Range<u64>) -> object_store::Result<Option<Bytes>> {
        let length = range.end - range.start;
        let if_match = entity_tag(&self.meta).map(|tag| format!("\"{tag}\""));
        let options = GetOptions { range: Some(range.into()), if_match, ..GetOptions::default() };
        let response = match self.client.store.get_opts(&self.meta.location, options).await {
            Ok(response) => response,
            Err(object_store::Error::Precondition { .. }) => return Ok(None),
            Err(error) => return Err(error),
        };
        // Not every server honours If-Match.
        if !is_same_version(&self.meta, &response.meta) {
            return Ok(None);
        }
        let bytes = response.bytes().await?;
        if bytes.len() as u64 != length {
            return Err(object_store::Error::Generic { store: "range", source: "the body is short".into() });
        }
        Ok(Some(bytes))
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
        if let Some(bytes) = self.prefetched.copy_of(offset..end, self.cache()) {
            return Ok(bytes);
        }
        let first_block = offset / BLOCK_BYTES;
        let last_block = (end - 1) / BLOCK_BYTES;
        let is_cached = (first_block..=last_block).all(|block| self.is_cached(block));
        if !is_cached {
            patience::slow()?;
            if (length as u64) < LARGE_READ_BYTES && self.jumps_to(first_block) {
                // The response may be a part of a larger buffer, which the caller would keep alive.
                let fetched = self.fetch(offset..end, ReadKind::Fetch)?;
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
        let mut blocks = range.start / BLOCK_BYTES..range.end.div_ceil(BLOCK_BYTES);
        if range.is_empty() || blocks.all(|block| self.is_cached(block)) {
            return Ok(());
        }
        self.prefetched.add(range.start, self.cache(), || self.fetch(range, ReadKind::FetchAhead))
    }

    /// Holds nothing of this machine, so that any other can use the saved state.
    fn state_key(&self) -> Option<StateKey> {
        let modified = self.meta.last_modified.timestamp();
        let version = match entity_tag(&self.meta) {
            Some(tag) => tag.to_owned(),
            // The library gives this time if the server states none.
            None if modified == 0 => return None,
            None => format!("{modified} {}", self.client.query_hash),
        };
        let subject = self.facts.path.as_os_str().as_encoded_bytes().into();
        let identity = format!("{} {version}", self.facts.size);
        Some(StateKey { subject, identity: identity.into() })
    }

    /// Every read is pinned, so a change shows as a failed read instead.
    fn change(&self) -> Change {
        Change::None
    }
}
