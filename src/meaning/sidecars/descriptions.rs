//! What the authors of a dataset say of it in words. None of it bears on what a value means.

use std::collections::BTreeMap;

use crate::runtime::text;

/// By key. A key here may also be the folder of several, such as `steps`.
#[derive(Debug, Default)]
pub struct Descriptions {
    pub by_key: BTreeMap<Vec<u8>, String>,
}

impl Descriptions {
    /// A description as a cell of a table, safe to print.
    pub fn one_line(description: &str) -> String {
        const WIDTH: usize = 500;
        text::excerpt(description.split_whitespace().collect::<Vec<_>>().join(" "), WIDTH)
    }

    /// Also for the keys that TFDS stores a feature's values under.
    pub fn of(&self, key: &[u8]) -> Option<&String> {
        let feature = key.strip_suffix(b"/ragged_flat_values").or_else(|| key.strip_suffix(b"/value"));
        self.by_key.get(key).or_else(|| self.by_key.get(feature?))
    }

    pub(super) fn add(&mut self, key: &str, description: &str) {
        let description = description.trim();
        if !key.is_empty() && !description.is_empty() {
            self.by_key.insert(key.into(), description.into());
        }
    }
}
