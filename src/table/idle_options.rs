//! Options that name a key and have no effect: the key is mistyped, or holds something else.

use std::collections::HashSet;

use super::Table;
use crate::meaning::{Form, Hint, Note, Reading, Rules};
use crate::runtime::text::{self, printable};

/// Records of each dataset that are searched for the keys that options name.
const RECORDS_SEARCHED: u64 = 16;

/// An option that names a key.
#[derive(Clone, Copy)]
enum KeyOption<'a> {
    Hint(&'a Hint),
    ImageKey(&'a str),
    ClassKey(&'a str),
}

/// One that has had no effect so far.
struct IdleOption<'a> {
    option: KeyOption<'a>,
    typed: String,
    /// Why it did not fit the first value that it was tried on.
    misfit: Option<String>,
}

pub(super) fn warnings(tables: &[Table]) -> Vec<String> {
    // Datasets differ in what their `tfr.toml` says.
    let mut seen = HashSet::new();
    let mut idle = Vec::new();
    for rules in tables.iter().map(|table| &table.dataset().rules) {
        for option in KeyOption::all_of(rules) {
            let typed = option.as_typed(rules);
            if seen.insert(typed.clone()) {
                idle.push(IdleOption { option, typed, misfit: None });
            }
        }
    }
    let mut first_keys = String::new();
    for number in 0..RECORDS_SEARCHED {
        for table in tables {
            if idle.is_empty() {
                return Vec::new();
            }
            // A record that cannot be read is reported by whoever needs it.
            let Ok(Some(record)) = table.whole().load_unskipped(number) else { continue };
            record.with_reading(|reading| {
                idle.retain_mut(|option| option.stays_idle(reading));
                if first_keys.is_empty() {
                    let keys = reading.message.features.iter().map(|feature| text::excerpt(feature.key, 40));
                    first_keys = text::first_few(keys, 8);
                }
            });
        }
    }
    idle.iter().map(|option| option.warning(&first_keys)).collect()
}

impl IdleOption<'_> {
    fn stays_idle(&mut self, reading: &Reading) -> bool {
        for (position, feature) in reading.message.features.iter().enumerate() {
            if self.option.matches(feature.key) {
                let Some(misfit) = self.option.misfit(reading, position) else { return false };
                self.misfit.get_or_insert(misfit);
            }
        }
        true
    }

    fn warning(&self, first_keys: &str) -> String {
        let typed = &self.typed;
        match &self.misfit {
            Some(misfit) => {
                format!("{typed} fits none of the first records, which are read without it: {misfit}")
            }
            None => format!("{typed} matches no key of the first records, which have: {first_keys}"),
        }
    }
}

impl<'a> KeyOption<'a> {
    fn all_of(rules: &'a Rules) -> Vec<Self> {
        let mut options: Vec<Self> = rules.hints.iter().map(Self::Hint).collect();
        options.extend(rules.image_key.as_deref().map(Self::ImageKey));
        options.extend(rules.class_key.as_deref().map(Self::ClassKey));
        options
    }

    fn matches(self, found: &[u8]) -> bool {
        match self {
            Self::Hint(hint) => hint.matches(found),
            Self::ImageKey(key) | Self::ClassKey(key) => key.as_bytes() == found,
        }
    }

    /// Why it has no effect on the feature at this position, if it has none.
    fn misfit(self, reading: &Reading, position: usize) -> Option<String> {
        let meaning = &reading.meanings[position];
        let is_readable = matches!(meaning.form, Form::Numbers(_) | Form::Text);
        match self {
            Self::Hint(_) => match &meaning.note {
                Some(Note::Misfit(reason)) => Some(format!("{reason}; without it, `tfr show` gives a guess")),
                _ => None,
            },
            Self::ImageKey(_) if reading.scene.picture != Some(position) => {
                Some("the key holds no single picture; --as gives raw pixels a shape".into())
            }
            Self::ClassKey(_) if !is_readable => Some("the key holds neither numbers nor text".into()),
            Self::ImageKey(_) | Self::ClassKey(_) => None,
        }
    }

    fn as_typed(self, rules: &Rules) -> String {
        let (name, key) = match self {
            Self::Hint(hint) => return hint.as_typed(),
            Self::ImageKey(key) => ("image_key", printable(key)),
            Self::ClassKey(key) => ("class_key", printable(key)),
        };
        match rules.file_entries.get(name) {
            Some(entry) => format!("{}: {name} {key}", entry.place),
            None => format!("--{} {key}", name.replace('_', "-")),
        }
    }
}
