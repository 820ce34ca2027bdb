//! Objects on S3, GCS and web servers, read in ranges and pinned to one version.

mod listing;

use std::ops::Range;
use std::sync::{Arc, Weak};

use crate::runtime::sync::Mutex;
use bytes::Bytes;
use object_store::{GetOptions, ObjectMeta};

pub use listing::{beside, find};

use super::{Change, Facts, SharedSource, Source, changed};
use crate::error::Result;
use crate::runtime::cache::{Cache, Owner};
use crate::runtime::network::Client;
use crate::runtime::{Runtime, patience};
use crate::state::StateKey;

const BLOCK_BYTES: u64 = 2 << 20;
const MAX_BLOCKS_AHEAD: u64 = 8;

struct RemoteObject {
    facts: Facts,
    meta: ObjectMeta,
    client: Arc<Client>,
    pattern: Mutex<Pattern>,
    id: Owner,
    runtime: Arc<Runtime>,
    this: Weak<Self>,
}

/// How the object has been read lately.
#[derive(Default)]
struct Pattern {
    last_block: u64,
    /// Blocks read one after another.
    streak: u64,
    requested_until: u64,
}

/// A strong ETag without its quotes. Weak ones cannot pin a range.
fn entity_tag(meta: &ObjectMeta) -> Option<&str> {
    meta.e_tag
        .as_deref()
        .filter(|tag| !tag.starts_with("W/"))
        .map(|tag| tag.trim_matches('"'))
        .filter(|tag| !tag.is_empty())
}

impl RemoteObject {
    fn found(meta: ObjectMeta, client: &Arc<Client>, runtime: &Arc<Runtime>) -> SharedSource {
        let (path, modified) = (client.url_of(&meta.location).into(), meta.last_modified.into());
        Arc::<Self>::new_cyclic(|this| Self {
            facts: Facts { path, size: meta.size, modified, is_remote: true },
            meta,
            client: client.clone(),
            pattern: Mutex::default(),
            id: Owner::default(),
            runtime: runtime.clone(),
            this: this.clone(),
        })
    }

    fn cache(&self) -> &Cache {
        std::cmp::max_by_key(&self.runtime.cache, &self.runtime.streaming, |cache| cache.capacity())
    }

    fn fetch(&self, range: Range<u64>) -> Result<Bytes> {
        let pinned = entity_tag(&self.meta);
        let request = || async {
            let if_match = pinned.map(|tag| format!("\"{tag}\""));
            let options = GetOptions { range: Some(range.clone().into()), if_match, ..GetOptions::default() };
            let response = match self.client.store.get_opts(&self.meta.location, options).await {
                Err(object_store::Error::Precondition { .. }) => return Ok(None),
                response => response?,
            };
            // Not every server honours If-Match.
            let same_version = match pinned.zip(entity_tag(&response.meta)) {
                Some((ours, theirs)) => ours == theirs,
                None => response.meta.last_modified.timestamp() == self.meta.last_modified.timestamp(),
            };
            if !same_version || response.meta.size != self.meta.size {
                return Ok(None);
            }
            match response.bytes().await? {
                bytes if bytes.len() as u64 == range.end - range.start => Ok(Some(bytes)),
                _ => Err(object_store::Error::Generic { store: "range", source: "the body is short".into() }),
            }
        };
        let bytes = self.client.run(&self.facts.path, request)?.ok_or_else(|| changed(&self.facts.path))?;
        self.runtime.meters.source_reads.add(1);
        self.runtime.meters.source_bytes.add(bytes.len() as u64);
        Ok(bytes)
    }

    fn block(&self, block: u64) -> Result<Arc<Bytes>> {
        let start = block * BLOCK_BYTES;
        self.cache().load(self.id.key(block), || self.fetch(start..self.facts.size.min(start + BLOCK_BYTES)))
    }

    /// Notes that a block is being read, and requests those that will be wanted next.
    fn read_ahead(&self, block: u64, last_needed: u64) {
        let mut pattern = self.pattern.lock();
        // Several threads that share a file in order stay near one another.
        if block.abs_diff(pattern.last_block) > 2 * MAX_BLOCKS_AHEAD {
            *pattern = Pattern::default();
        } else if block > pattern.last_block {
            pattern.streak += 1;
        }
        pattern.last_block = block;
        let window = (self.cache().capacity() / 8 / BLOCK_BYTES).clamp(2, MAX_BLOCKS_AHEAD);
        let ahead = (2 * pattern.streak.saturating_sub(1)).max(last_needed - block).min(window);
        let end = (block + 1 + ahead).min(self.facts.size.div_ceil(BLOCK_BYTES));
        for next in pattern.requested_until.max(block + 1)..end {
            let object = self.this.clone();
            // A failure is met again by whoever needs the block.
            self.runtime.pool.spawn(move || drop(object.upgrade().map(|object| object.block(next))));
        }
        pattern.requested_until = pattern.requested_until.max(end);
    }
}

impl Source for RemoteObject {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn read_exact(&self, offset: u64, length: usize) -> Result<Bytes> {
        let end = offset + length as u64;
        let (first, last) = (offset / BLOCK_BYTES, (end - 1) / BLOCK_BYTES);
        let is_cached = (first..=last).all(|block| self.cache().get::<Bytes>(self.id.key(block)).is_some());
        if !is_cached {
            patience::slow()?;
            let before = std::mem::replace(&mut self.pattern.lock().last_block, first);
            if !(before..=before + 1).contains(&first) && (length as u64) < BLOCK_BYTES / 2 {
                return self.fetch(offset..end).map(|bytes| Bytes::copy_from_slice(&bytes));
            }
            self.pattern.lock().last_block = before;
        }
        let mut bytes = Vec::with_capacity(length);
        for block in first..=last {
            self.read_ahead(block, last);
            let (content, start) = (self.block(block)?, block * BLOCK_BYTES);
            bytes.extend_from_slice(
                &content[offset.saturating_sub(start) as usize..content.len().min((end - start) as usize)],
            );
        }
        Ok(bytes.into())
    }

    /// Holds nothing of this machine, so that any other can use the saved state.
    fn state_key(&self) -> Option<StateKey> {
        let version = match (entity_tag(&self.meta), self.meta.last_modified.timestamp()) {
            (Some(tag), _) => tag.to_owned(),
            (None, 0) => return None,
            (None, modified) => format!("{modified} {}", self.client.query_hash),
        };
        let subject = self.facts.path.as_os_str().as_encoded_bytes().into();
        Some(StateKey { subject, identity: format!("{} {version}", self.facts.size).into() })
    }

    /// Every read is pinned, so a change shows as a failed read instead.
    fn change(&self) -> Change {
        Change::None
    }
}
