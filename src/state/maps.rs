//! Maps in the scratch file, of which one entry is read at a time. They never outlive the process.

use std::collections::HashMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Blobs;
use crate::error::{Cause, Error, Result};
use crate::runtime::cache::{CacheKey, Owner};
use crate::runtime::sync::RwLock;

const ENTRIES_IN_A_BUCKET: usize = 4;

pub struct ScratchMaps {
    /// A map is a blob, and each of its buckets is a part.
    blobs: Blobs,
    homes: RwLock<HashMap<CacheKey, MapHome>>,
}

#[derive(Clone, Copy)]
struct MapHome {
    blob: usize,
    buckets: u32,
    id: Owner,
}

pub struct ScratchMap<'a> {
    blobs: &'a Blobs,
    home: MapHome,
}

#[derive(Default)]
pub struct MapEntries {
    entries: Vec<EncodedEntry>,
}

#[derive(Serialize, Deserialize)]
struct EncodedEntry {
    key: Vec<u8>,
    value: Vec<u8>,
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("writing to memory cannot fail")
}

fn bucket_of(encoded_key: &[u8], buckets: u32) -> u32 {
    (xxh3_64(encoded_key) % u64::from(buckets)) as u32
}

impl MapEntries {
    pub fn insert(&mut self, key: &impl Serialize, value: &impl Serialize) {
        self.entries.push(EncodedEntry { key: encode(key), value: encode(value) });
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

impl ScratchMaps {
    pub(super) fn new(blobs: Blobs) -> Self {
        Self { blobs, homes: RwLock::default() }
    }

    pub fn add(&self, name: CacheKey, MapEntries { entries }: MapEntries) {
        let buckets = entries.len().div_ceil(ENTRIES_IN_A_BUCKET).max(1) as u32;
        let mut bucketed: Vec<Vec<&EncodedEntry>> = vec![Vec::new(); buckets as usize];
        for entry in &entries {
            bucketed[bucket_of(&entry.key, buckets) as usize].push(entry);
        }
        let parts: Vec<Vec<u8>> = bucketed.iter().map(encode).collect();
        let home = MapHome { blob: self.blobs.push_parts(&parts), buckets, id: Owner::default() };
        self.homes.write().entry(name).or_insert(home);
    }

    pub fn find(&self, name: CacheKey) -> Option<ScratchMap<'_>> {
        let home = *self.homes.read().get(&name)?;
        Some(ScratchMap { blobs: &self.blobs, home })
    }
}

impl ScratchMap<'_> {
    /// Its name space in the cache, for what is made of its entries.
    pub fn id(&self) -> Owner {
        self.home.id
    }

    pub fn get<V: DeserializeOwned>(&self, key: &impl Serialize) -> Result<Option<V>> {
        // Every byte has passed a checksum, so only a bug makes one unreadable.
        let unreadable = |_| Error::io("the scratch file", Cause::Bug);
        let key = encode(key);
        let bucket = self.blobs.get_part(self.home.blob, bucket_of(&key, self.home.buckets))?;
        let entries: Vec<EncodedEntry> = postcard::from_bytes(&bucket).map_err(unreadable)?;
        match entries.iter().find(|entry| entry.key == key) {
            Some(entry) => postcard::from_bytes(&entry.value).map(Some).map_err(unreadable),
            None => Ok(None),
        }
    }
}
