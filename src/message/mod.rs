//! Messages: a payload as keys with lists of values, borrowed from the payload wherever they can be.

mod evidence;
mod example;
mod fields;
mod flattened;
mod flattener;
mod folding;
mod key;
mod list;
mod parser;
mod role;
mod scalars;
mod schemas;
pub mod wire;

use std::collections::BTreeMap;

use prost_reflect::MessageDescriptor;

pub use evidence::{evidence_of_a_message, is_plausible_message, may_start_a_message};
pub use example::UsualEntries;
pub use fields::{InnerMessages, InnerReader};
pub use key::FeatureKey;
pub use list::{Kind, List, Strings};
pub use parser::{Parser, RecordLimit};
pub use role::Role;
pub use schemas::{Imports, MessageTypes};

/// The types that prost makes of `proto/`.
#[allow(dead_code, clippy::all)]
pub mod proto {
    include!(concat!(env!("OUT_DIR"), "/tensorflow.rs"));
}

/// The key of a payload that is one plain value.
pub const BARE_KEY: &[u8] = b"value";

/// Holds what cannot be borrowed from the payload, such as a list stored in several runs.
pub type Arena = elsa::sync::FrozenVec<Vec<u8>>;

#[derive(Clone, Debug, PartialEq)]
pub enum MessageType {
    Example,
    SequenceExample,
    /// A message of a built-in type or of the user's, shown by field name.
    Named(MessageDescriptor),
    /// Some protobuf message, shown by field number.
    Numbered,
    /// No message: the payload itself is the value.
    Bare,
    /// Over a limit, so shown as bytes.
    TooLarge(RecordLimit),
}

impl MessageType {
    pub fn is_example(&self) -> bool {
        matches!(self, Self::Example | Self::SequenceExample)
    }

    pub fn is_event(&self) -> bool {
        matches!(self, Self::Named(descriptor) if descriptor.full_name() == "tensorflow.Event")
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Example => "Example",
            Self::SequenceExample => "SequenceExample",
            Self::Named(descriptor) => descriptor.name(),
            Self::Numbered => "unknown protobuf message",
            Self::Bare => "plain value",
            Self::TooLarge(_) => "oversized message",
        }
    }
}

#[derive(Clone, Debug)]
pub enum Value<'a> {
    List(List<'a>),
    /// A feature list of a SequenceExample.
    Steps(Vec<List<'a>>),
}

impl<'a> Value<'a> {
    /// The values in all of its lists.
    pub fn count(&self) -> usize {
        self.lists().iter().map(List::len).sum()
    }

    /// The one list, or the list of each step.
    pub fn lists(&self) -> &[List<'a>] {
        match self {
            Self::List(list) => std::slice::from_ref(list),
            Self::Steps(steps) => steps,
        }
    }

    pub fn is_steps(&self) -> bool {
        matches!(self, Self::Steps(_))
    }

    /// Whether some list of it says what it holds.
    fn has_kind(&self) -> bool {
        self.lists().iter().any(|list| list.kind().is_some())
    }
}

#[derive(Clone, Debug)]
pub struct Feature<'a> {
    pub key: &'a [u8],
    pub value: Value<'a>,
}

pub struct Message<'a> {
    pub message_type: MessageType,
    /// Sorted by key, a plain feature before a feature list of the same key.
    pub features: Vec<Feature<'a>>,
    /// The payload holds fields that `features` does not show.
    pub has_unknown_fields: bool,
    /// Some key ends like the name of a dimension or a type. Most records have none, and need no search.
    pub names_dimensions: bool,
    /// One for each feature, or none at all if every one is just as it is stored.
    roles: Vec<Role>,
    /// For the key of each stacked feature, that of its first step. What is said of that holds for all.
    pub first_steps: BTreeMap<&'a [u8], &'a [u8]>,
    /// Without a schema, a repeated message with one item looks like a single one. So here are the plain
    /// fields of such messages once more, each as one step, for where other records have more. Sorted by key.
    pub lone_steps: Vec<Feature<'a>>,
}

/// What tells a feature from the others of its message, and orders them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SortKey<'a> {
    key: &'a [u8],
    is_steps: bool,
}

impl<'a> Feature<'a> {
    #[inline]
    fn sort_key(&self) -> SortKey<'a> {
        SortKey { key: self.key, is_steps: self.value.is_steps() }
    }

    #[inline]
    fn names_a_dimension(&self) -> bool {
        let key = self.key;
        key.ends_with(b"width")
            || key.ends_with(b"cols")
            || key.ends_with(b"shape")
            || key.ends_with(b"dtype")
    }
}

impl<'a> Message<'a> {
    fn new(message_type: MessageType, mut features: Vec<Feature<'a>>) -> Self {
        if !features.is_sorted_by(|a, b| a.sort_key() < b.sort_key()) {
            // Of two entries with one key the last wins, but `dedup` keeps the first.
            features.reverse();
            features.sort_by_key(Feature::sort_key);
            features.dedup_by_key(|feature| feature.sort_key());
        }
        let names_dimensions = features.iter().any(Feature::names_a_dimension);
        Self {
            message_type,
            features,
            has_unknown_fields: false,
            names_dimensions,
            roles: Vec::new(),
            first_steps: BTreeMap::new(),
            lone_steps: Vec::new(),
        }
    }

    /// Adds features. One whose key is taken is left out, and of two new ones with one key the last wins.
    pub fn add(&mut self, mut all: Vec<(Feature<'a>, Role)>) {
        if all.is_empty() {
            return;
        }
        self.roles.resize(self.features.len(), Role::Stored);
        all.extend(self.features.drain(..).zip(self.roles.drain(..)));
        all.reverse();
        all.sort_by_key(|(feature, _)| feature.sort_key());
        all.dedup_by_key(|(feature, _)| feature.sort_key());
        (self.features, self.roles) = all.into_iter().unzip();
        self.names_dimensions = self.features.iter().any(Feature::names_a_dimension);
    }

    /// Call it once all features have been added.
    pub fn find_lone_steps(&mut self) {
        let is_numbered = self.message_type == MessageType::Numbered;
        for (position, Feature { key, value }) in self.features.iter().enumerate() {
            let is_in_a_message = self.role(position) == Role::Inner || (is_numbered && key.contains(&b'/'));
            if is_in_a_message && self.position(key, true).is_none() {
                self.lone_steps.push(Feature { key, value: Value::Steps(value.lists().into()) });
            }
        }
    }

    pub fn lone_step(&self, key: &[u8]) -> Option<&Feature<'a>> {
        let found = self.lone_steps.binary_search_by(|feature| feature.key.cmp(key)).ok()?;
        Some(&self.lone_steps[found])
    }

    /// Puts the lone steps whose keys pass in the place of their plain features.
    pub fn fold_lone_steps(&mut self, is_repeated: impl Fn(&[u8]) -> bool) {
        self.roles.resize(self.features.len(), Role::Stored);
        for step in std::mem::take(&mut self.lone_steps) {
            if is_repeated(step.key)
                && let Some(position) = self.list_position(step.key)
            {
                self.features[position] = step;
                self.roles[position] = self.roles[position].max(Role::Folded);
            }
        }
    }

    /// That of the feature at this position.
    #[inline]
    pub fn role(&self, position: usize) -> Role {
        self.roles.get(position).copied().unwrap_or(Role::Stored)
    }

    /// That of one of its features.
    #[inline]
    pub fn role_of(&self, feature: &Feature) -> Role {
        if self.is_as_stored() && self.lone_steps.is_empty() {
            return Role::Stored;
        }
        if let Some(position) = self.position(feature.key, feature.value.is_steps()) {
            return self.role(position);
        }
        let plain = self.list_position(feature.key).expect("it is the lone step of a plain feature");
        self.role(plain).max(Role::Folded)
    }

    /// Whether every feature is just as it is stored.
    #[inline]
    pub fn is_as_stored(&self) -> bool {
        self.roles.is_empty()
    }

    /// Whether others give the values of the feature at this position, as they are stored.
    pub fn is_restated(&self, position: usize) -> bool {
        match self.role(position) {
            Role::Stacked => true,
            Role::Folded => self.message_type != MessageType::Numbered,
            _ => false,
        }
    }

    /// Whether a key's values have been read as messages.
    pub fn has_inner_fields(&self, key: &[u8]) -> bool {
        if self.is_as_stored() {
            return false;
        }
        let folder = [key, b"/"].concat();
        let first = self.features.partition_point(|feature| feature.key < folder.as_slice());
        let mut below =
            (first..self.features.len()).take_while(|&at| self.features[at].key.starts_with(&folder));
        below.any(|position| self.role(position) == Role::Inner)
    }

    /// Where a feature, or a feature list, is in `features`.
    pub fn position(&self, key: &[u8], is_steps: bool) -> Option<usize> {
        let wanted = SortKey { key, is_steps };
        self.features.binary_search_by(|feature| feature.sort_key().cmp(&wanted)).ok()
    }

    /// Where a plain feature is in `features`.
    pub fn list_position(&self, key: &[u8]) -> Option<usize> {
        self.position(key, false)
    }

    /// A plain feature's values.
    pub fn list(&self, key: impl AsRef<[u8]>) -> Option<List<'a>> {
        let position = self.list_position(key.as_ref())?;
        self.features[position].value.lists().first().copied()
    }

    /// The value of a feature that holds exactly one integer.
    pub fn int(&self, key: impl AsRef<[u8]>) -> Option<i64> {
        match self.list(key)? {
            List::Int64(ints) if ints.len() == 1 => ints.iter().next(),
            _ => None,
        }
    }
}

/// The bytes as text, if they are UTF-8 with no control character but tab, CR and LF.
pub fn as_text(bytes: &[u8]) -> Option<&str> {
    let text = str::from_utf8(bytes).ok()?;
    // With no early exit this compiles to vector instructions, and most text needs no other test.
    let is_printable_ascii = bytes.iter().fold(true, |so_far, byte| so_far & (b' '..=b'~').contains(byte));
    let is_forbidden = |character: char| character.is_control() && !matches!(character, '\t' | '\r' | '\n');
    if is_printable_ascii || !text.contains(is_forbidden) { Some(text) } else { None }
}

#[cfg(test)]
mod tests;
