//! From keys to paths: escaping what a name cannot hold, and settling who gets a name that two want.
//!
//! A [`NamesBuilder`] takes claims to names, and becomes [`Names`], which never change. Both know a
//! file or folder as an *entry*: its number in the order of the claims. Inode numbers are computed
//! from entries, so the same claims must always be made in the same order.

mod builder;
mod spelling;

pub use builder::{KeyPlace, NamesBuilder};
pub use spelling::{
    escape, name_of_file, numbered, plain_number, record_name, record_number, stem_of, visible_name,
};

/// The entry of the top folder.
pub const ROOT: u32 = 0;
/// The parent of the top folder.
const NO_PARENT: u32 = u32::MAX;

/// A tree of names, with a `T` for each that is no folder.
pub struct Names<T> {
    entries: Box<[NameEntry<T>]>,
    /// All entries but the root, by their [`NameOrder`].
    order: Box<[u32]>,
}

struct NameEntry<T> {
    name: Box<str>,
    parent: u32,
    is_listed: bool,
    /// None for a folder.
    leaf: Option<T>,
}

/// In the derived order, a folder's listing is one run of entries, and its unlisted ones follow.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct NameOrder<'a> {
    parent: u32,
    is_unlisted: bool,
    name: &'a str,
}

impl<T> NameEntry<T> {
    fn sort_key(&self) -> NameOrder<'_> {
        NameOrder { parent: self.parent, is_unlisted: !self.is_listed, name: &self.name }
    }

    fn weight(&self) -> usize {
        let name_allocation = (self.name.len() + 8).next_multiple_of(16).max(32);
        size_of::<Self>() + name_allocation
    }
}

fn path_in<T>(entries: &[NameEntry<T>], entry: u32) -> String {
    let NameEntry { name, parent, .. } = &entries[entry as usize];
    match *parent {
        ROOT | NO_PARENT => name.to_string(),
        parent => format!("{}/{name}", path_in(entries, parent)),
    }
}

impl<T> Names<T> {
    fn new(entries: Box<[NameEntry<T>]>) -> Self {
        let mut order: Box<[u32]> = (ROOT + 1..entries.len() as u32).collect();
        order.sort_unstable_by_key(|&entry| entries[entry as usize].sort_key());
        Self { entries, order }
    }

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
        self.entries[entry as usize].is_listed
    }

    pub fn leaf(&self, entry: u32) -> Option<&T> {
        self.entries.get(entry as usize)?.leaf.as_ref()
    }

    /// Each with its entry, in the order of their claims.
    pub fn leaves(&self) -> impl Iterator<Item = (u32, &T)> {
        (ROOT..self.len()).filter_map(|entry| Some((entry, self.leaf(entry)?)))
    }

    pub fn path(&self, entry: u32) -> String {
        path_in(&self.entries, entry)
    }

    /// A folder's entry, listed or not.
    pub fn find(&self, folder: u32, name: &str) -> Option<u32> {
        for is_unlisted in [false, true] {
            if let Ok(position) = self.search(NameOrder { parent: folder, is_unlisted, name }) {
                return Some(self.order[position]);
            }
        }
        None
    }

    /// A folder's listing, in the order of the names.
    pub fn listed(&self, folder: u32) -> &[u32] {
        let start_of_run = |is_unlisted| {
            let (Ok(position) | Err(position)) =
                self.search(NameOrder { parent: folder, is_unlisted, name: "" });
            position
        };
        &self.order[start_of_run(false)..start_of_run(true)]
    }

    /// About how much memory it takes.
    pub fn weight(&self) -> usize {
        self.entries.iter().map(|entry| entry.weight() + size_of::<u32>()).sum()
    }

    fn search(&self, key: NameOrder) -> Result<usize, usize> {
        self.order.binary_search_by(|&entry| self.entries[entry as usize].sort_key().cmp(&key))
    }
}
