//! Claims to names. The earlier claim keeps a name, and later ones get `~2`, `~3`, ... after their stem.

use std::borrow::Cow;
use std::collections::HashMap;

use super::{NO_PARENT, NameEntry, Names, ROOT, escape, path_in};
use crate::runtime::limits;

/// Leaves room within 4,096 bytes for the mount point and the dataset.
const PATH_BYTES: usize = 2048;
/// Enough for most records, so that their tables never grow.
const USUAL_ENTRIES: usize = 48;

pub struct NamesBuilder<T> {
    entries: Vec<NameEntry<T>>,
    /// Every name that is taken.
    claims: HashMap<NameInFolder, Claim>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct NameInFolder {
    folder: u32,
    name: Box<str>,
}

#[derive(Default)]
struct Claim {
    /// The folder that wanted this name, whether or not it got it.
    folder: Option<u32>,
    /// How many numbered forms of it are known to be taken, so that none is tried twice.
    rivals: u32,
}

/// Where a key's files go: those of `image/encoded` in the folder `image`, with the stem `encoded`.
pub struct KeyPlace<'k> {
    pub folder: u32,
    pub stem: Cow<'k, str>,
}

impl<T> Default for NamesBuilder<T> {
    fn default() -> Self {
        let mut entries = Vec::with_capacity(USUAL_ENTRIES);
        entries.push(NameEntry { name: "".into(), parent: NO_PARENT, is_listed: true, leaf: None });
        Self { entries, claims: HashMap::with_capacity(USUAL_ENTRIES) }
    }
}

impl<T> NamesBuilder<T> {
    /// Claims a key's folders. What is too deep or too long for a path stays in the stem, escaped.
    pub fn place<'k>(&mut self, key: &'k [u8]) -> KeyPlace<'k> {
        let mut folder = ROOT;
        let mut rest = key;
        let mut path_bytes = 0;
        for _ in 0..limits::DEPTH {
            if path_bytes >= PATH_BYTES {
                break;
            }
            let Some(slash) = rest.iter().position(|&byte| byte == b'/') else { break };
            let name = escape(&rest[..slash]);
            folder = self.folder(folder, &name);
            path_bytes += name.len();
            rest = &rest[slash + 1..];
        }
        KeyPlace { folder, stem: escape(rest) }
    }

    /// Folders of one name merge. A folder is listed once something in it is, or by [`Self::list`].
    pub fn folder(&mut self, parent: u32, name: &str) -> u32 {
        let wanted = NameInFolder { folder: parent, name: name.into() };
        if let Some(claim) = self.claims.get(&wanted)
            && let Some(folder) = claim.folder
        {
            return folder;
        }
        let folder = self.rival_folder(parent, name);
        self.claim_of(&wanted).folder = Some(folder);
        folder
    }

    /// A folder that merges with no other.
    pub fn rival_folder(&mut self, parent: u32, name: &str) -> u32 {
        self.add_entry(parent, name, "", None)
    }

    pub fn file(&mut self, parent: u32, stem: &str, extension: &str, is_listed: bool, leaf: T) -> u32 {
        let entry = self.add_entry(parent, stem, extension, Some(leaf));
        if is_listed {
            self.list(entry);
        }
        entry
    }

    /// Lists an entry and the folders above it.
    pub fn list(&mut self, entry: u32) {
        let mut entry = &mut self.entries[entry as usize];
        // The root is listed, so this ends there at the latest.
        while !entry.is_listed {
            entry.is_listed = true;
            let parent = entry.parent;
            entry = &mut self.entries[parent as usize];
        }
    }

    /// Unlists these files, or else the outermost folders that list nothing but them.
    pub fn hide(&mut self, is_hidden: impl Fn(&T) -> bool) {
        let mut is_needed = vec![false; self.entries.len()];
        is_needed[ROOT as usize] = true;
        // A folder comes before all that is in it.
        for (position, entry) in self.entries.iter().enumerate().skip(1).rev() {
            is_needed[position] |=
                entry.is_listed && entry.leaf.as_ref().is_some_and(|leaf| !is_hidden(leaf));
            is_needed[entry.parent as usize] |= is_needed[position];
        }
        for (position, entry) in self.entries.iter_mut().enumerate().skip(1) {
            entry.is_listed &= is_needed[position] || !is_needed[entry.parent as usize];
        }
    }

    pub fn has(&self, folder: u32, name: &str) -> bool {
        self.claims.contains_key(&NameInFolder { folder, name: name.into() })
    }

    /// How many parts an entry's path has.
    pub fn depth(&self, entry: u32) -> usize {
        if entry == ROOT { 0 } else { 1 + self.depth(self.entries[entry as usize].parent) }
    }

    pub fn path(&self, entry: u32) -> String {
        path_in(&self.entries, entry)
    }

    pub fn finish(self) -> Names<T> {
        Names::new(self.entries.into())
    }

    fn add_entry(&mut self, parent: u32, stem: &str, extension: &str, leaf: Option<T>) -> u32 {
        let free = self.free_name(parent, stem, extension);
        let entry = self.entries.len() as u32;
        self.entries.push(NameEntry { name: free.name.clone(), parent, is_listed: false, leaf });
        self.claims.insert(free, Claim::default());
        entry
    }

    fn free_name(&mut self, folder: u32, stem: &str, extension: &str) -> NameInFolder {
        let wanted = NameInFolder { folder, name: [stem, extension].concat().into() };
        let Some(claim) = self.claims.get(&wanted) else { return wanted };
        let mut rivals = claim.rivals;
        loop {
            rivals += 1;
            let number = rivals + 1;
            let numbered = NameInFolder { folder, name: format!("{stem}~{number}{extension}").into() };
            // A key may itself end in `~2`.
            if !self.claims.contains_key(&numbered) {
                self.claim_of(&wanted).rivals = rivals;
                return numbered;
            }
        }
    }

    fn claim_of(&mut self, wanted: &NameInFolder) -> &mut Claim {
        self.claims.get_mut(wanted).expect("a name that has been wanted is taken")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_claim_gets_a_name_of_its_own() {
        let keys: [&[u8]; 8] = [b"a", b"a", b"a~2", b"a.json/b", b"a.json/c", b"../x", b"", b"50%\0\xff:"];
        let mut builder = NamesBuilder::default();
        let entries = keys.map(|key| {
            let KeyPlace { folder, stem } = builder.place(key);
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
}
