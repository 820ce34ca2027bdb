//! From keys to paths: escaping what a name cannot hold, and settling who gets a name that two want.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Write;

use xxhash_rust::xxh3::xxh3_64;

use crate::runtime::{limits, text};

pub const ROOT: u32 = 0;
/// Leaves room within 255 bytes for a clash number and the longest extension.
const PART_BYTES: usize = 224;
/// Leaves room within 4,096 bytes for the mount point and the dataset.
const PATH_BYTES: usize = 2048;

/// Bytes as one part of a path.
pub fn escape(part: &[u8]) -> Cow<'_, str> {
    let is_awkward = |c: char| {
        text::is_unsafe(c) || matches!(c, '%' | '/' | '<' | '>' | ':' | '"' | '\\' | '|' | '?' | '*')
    };
    match str::from_utf8(part) {
        Ok("") => return "%".into(),
        Ok(dots @ ("." | "..")) => return "%2E".repeat(dots.len()).into(),
        Ok(plain) if plain.len() <= PART_BYTES && !plain.contains(is_awkward) => return plain.into(),
        _ => {}
    }
    let mut name = percent_escape(&part[..part.len().min(2 * PART_BYTES)], is_awkward);
    if name.len() > PART_BYTES {
        name.truncate(name.floor_char_boundary(PART_BYTES - 17));
        let _ = write!(name, "~{:016x}", xxh3_64(part));
    }
    name.into()
}

fn percent_escape(bytes: &[u8], is_awkward: impl Fn(char) -> bool) -> String {
    let mut name = String::new();
    let escaped =
        |name: &mut String, bytes: &[u8]| bytes.iter().for_each(|byte| _ = write!(name, "%{byte:02X}"));
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            if is_awkward(c) {
                escaped(&mut name, c.encode_utf8(&mut [0; 4]).as_bytes())
            } else {
                name.push(c)
            }
        }
        escaped(&mut name, chunk.invalid());
    }
    name
}

/// A key as a JSON string holds it: itself, or with `%XX` for bytes that are not UTF-8.
pub fn key_text(key: &[u8]) -> Cow<'_, str> {
    str::from_utf8(key).map_or_else(|_| percent_escape(key, |c| c == '%').into(), Cow::Borrowed)
}

struct Entry<T> {
    name: Box<str>,
    parent: u32,
    listed: bool,
    /// None for a folder.
    leaf: Option<T>,
}

/// Collects claims to names. The earlier claim keeps a name, and folders of one name merge.
pub struct Builder<T> {
    entries: Vec<Entry<T>>,
    claims: HashMap<(u32, Box<str>), Claim>,
}

#[derive(Default)]
struct Claim {
    /// The folder that wanted this name, whether or not it got it.
    folder: Option<u32>,
    rivals: u32,
}

impl<T> Default for Builder<T> {
    fn default() -> Self {
        let mut entries = Vec::with_capacity(48);
        entries.push(Entry { name: "".into(), parent: u32::MAX, listed: true, leaf: None });
        Self { entries, claims: HashMap::with_capacity(48) }
    }
}

impl<T> Builder<T> {
    /// The folder that a key's files go in, and their stem.
    pub fn place<'k>(&mut self, key: &'k [u8]) -> (u32, Cow<'k, str>) {
        let (mut folder, mut rest, mut length) = (ROOT, key, 0);
        for _ in 0..limits::DEPTH {
            let Some(slash) = rest.iter().position(|&byte| byte == b'/').filter(|_| length < PATH_BYTES)
            else {
                break;
            };
            let name = escape(&rest[..slash]);
            (folder, rest, length) = (self.folder(folder, &name), &rest[slash + 1..], length + name.len());
        }
        (folder, escape(rest))
    }

    /// A folder is listed once something in it is, or if [`Self::list`] says so.
    pub fn folder(&mut self, parent: u32, name: &str) -> u32 {
        let key = (parent, Box::from(name));
        if let Some(folder) = self.claims.get(&key).and_then(|claim| claim.folder) {
            return folder;
        }
        let folder = self.rival_folder(parent, name);
        self.claims.entry(key).or_default().folder = Some(folder);
        folder
    }

    /// A folder that merges with no other.
    pub fn rival_folder(&mut self, parent: u32, name: &str) -> u32 {
        self.claim(parent, name, "", None)
    }

    pub fn has(&self, folder: u32, name: &str) -> bool {
        self.claims.contains_key(&(folder, name.into()))
    }

    /// How many parts an entry's path has.
    pub fn depth(&self, entry: u32) -> usize {
        if entry == ROOT { 0 } else { 1 + self.depth(self.entries[entry as usize].parent) }
    }

    pub fn path(&self, entry: u32) -> String {
        path(&self.entries, entry)
    }

    pub fn file(&mut self, parent: u32, stem: &str, extension: &str, listed: bool, leaf: T) -> u32 {
        let entry = self.claim(parent, stem, extension, Some(leaf));
        if listed {
            self.list(entry);
        }
        entry
    }

    pub fn list(&mut self, mut entry: u32) {
        while !std::mem::replace(&mut self.entries[entry as usize].listed, true) {
            entry = self.entries[entry as usize].parent;
        }
    }

    fn claim(&mut self, parent: u32, stem: &str, extension: &str, leaf: Option<T>) -> u32 {
        let wanted: Box<str> = [stem, extension].concat().into();
        let (mut name, mut rivals) = (wanted.clone(), 0);
        while let Some(claim) = self.claims.get(&(parent, name.clone())) {
            rivals = if rivals == 0 { claim.rivals + 1 } else { rivals + 1 };
            name = format!("{stem}~{}{extension}", rivals + 1).into();
        }
        if rivals > 0 {
            self.claims.insert((parent, name.clone()), Claim::default());
        }
        self.claims.entry((parent, wanted)).or_default().rivals = rivals;
        self.entries.push(Entry { name, parent, listed: false, leaf });
        self.entries.len() as u32 - 1
    }

    pub fn finish(self) -> Names<T> {
        let entries = self.entries.into_boxed_slice();
        let mut order: Box<[u32]> = (1..entries.len() as u32).collect();
        order.sort_unstable_by_key(|&entry| entries[entry as usize].sort_key());
        Names { entries, order }
    }
}

fn path<T>(entries: &[Entry<T>], entry: u32) -> String {
    match &entries[entry as usize] {
        Entry { name, parent: ROOT | u32::MAX, .. } => name.to_string(),
        Entry { name, parent, .. } => format!("{}/{name}", path(entries, *parent)),
    }
}

impl<T> Entry<T> {
    fn sort_key(&self) -> (u32, bool, &str) {
        (self.parent, !self.listed, &self.name)
    }
}

/// A tree of names. Entries are numbered in the order of their claims.
pub struct Names<T> {
    entries: Box<[Entry<T>]>,
    /// Entries by folder: the listed ones by name, then the unlisted.
    order: Box<[u32]>,
}

impl<T> Names<T> {
    pub fn len(&self) -> u32 {
        self.entries.len() as u32
    }

    pub fn name(&self, entry: u32) -> &str {
        &self.entries[entry as usize].name
    }

    pub fn parent(&self, entry: u32) -> u32 {
        self.entries[entry as usize].parent
    }

    pub fn is_listed(&self, entry: u32) -> bool {
        self.entries[entry as usize].listed
    }

    pub fn leaf(&self, entry: u32) -> Option<&T> {
        self.entries.get(entry as usize)?.leaf.as_ref()
    }

    pub fn leaves(&self) -> impl Iterator<Item = (u32, &T)> {
        (0..).zip(&self.entries).filter_map(|(entry, it)| Some((entry, it.leaf.as_ref()?)))
    }

    pub fn path(&self, entry: u32) -> String {
        path(&self.entries, entry)
    }

    fn place(&self, key: (u32, bool, &str)) -> Result<usize, usize> {
        self.order.binary_search_by(|&entry| self.entries[entry as usize].sort_key().cmp(&key))
    }

    pub fn find(&self, folder: u32, name: &str) -> Option<u32> {
        self.place((folder, false, name))
            .or_else(|_| self.place((folder, true, name)))
            .ok()
            .map(|at| self.order[at])
    }

    pub fn listed(&self, folder: u32) -> &[u32] {
        let [start, end] =
            [false, true].map(|unlisted| self.place((folder, unlisted, "")).unwrap_or_else(|at| at));
        &self.order[start..end]
    }

    pub fn weight(&self) -> usize {
        self.entries
            .iter()
            .map(|entry| size_of_val(entry) + 4 + (entry.name.len() + 8).next_multiple_of(16).max(32))
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_claim_gets_a_name_of_its_own() {
        let keys: [&[u8]; 8] = [b"a", b"a", b"a~2", b"a.json/b", b"a.json/c", b"../x", b"", b"50%\0\xff:"];
        let mut builder = Builder::default();
        let entries = keys.map(|key| {
            let (folder, stem) = builder.place(key);
            builder.file(folder, &stem, ".json", true, ())
        });
        let names = builder.finish();
        let expected = [
            "a.json",
            "a~2.json",
            "a~2~2.json",
            "a.json~3/b.json",
            "a.json~3/c.json",
            "%2E%2E/x.json",
            "%.json",
            "50%25%00%FF%3A.json",
        ];
        assert_eq!(entries.map(|entry| names.path(entry)), expected);
    }

    #[test]
    fn long_parts_are_cut_and_stay_distinct() {
        let [a, b] = ["a", "b"].map(|end| escape(("é".repeat(300) + end).as_bytes()).into_owned());
        assert!(a != b && a.len() <= PART_BYTES);
    }
}
