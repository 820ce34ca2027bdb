//! `tfr.toml`: what a dataset's owner says of it, in place of options.
//!
//! It comes with other people's data. So it only describes, and every path in it stays within its folder.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use toml::Spanned;

use crate::meaning::{Hint, HintSource};
use crate::runtime::limits;
use crate::runtime::text::{self, counted, excerpt, printable};

pub const HINTS_FILE_NAME: &str = "tfr.toml";
pub const HINTS_FILE_VERSION: u32 = 1;
/// In a URL or on Windows, these could lead anywhere.
const UNSAFE_IN_A_PATH: [char; 8] = ['\\', ':', '%', '?', '#', '*', '[', '@'];
const QUOTE_WIDTH: usize = 200;

pub struct HintsFile {
    /// The one for all datasets, and then those of single ones, the shortest name first.
    pub sections: Vec<Section>,
}

pub struct Section {
    /// None if it is for all datasets.
    pub dataset: Option<OnLine<String>>,
    /// In the order of the file.
    pub hints: Vec<Hint>,
    pub label_map: Option<OnLine<String>>,
    pub image_key: Option<OnLine<String>>,
    pub class_key: Option<OnLine<String>>,
    pub proto: Option<OnLine<String>>,
    pub message: Option<OnLine<String>>,
}

pub type Entries = BTreeMap<&'static str, OnLine<String>>;

#[derive(Clone)]
pub struct OnLine<T> {
    pub value: T,
    /// The file and the line, for messages.
    pub place: String,
}

/// The lines of `[as]` that say what some hints do, each with its key.
///
/// They are in the order in which they apply, and a key has one line, where it was last given.
pub fn hint_lines(hints: &[Hint]) -> impl Iterator<Item = (&str, String)> {
    let is_last_of_its_key =
        |&last: &usize| hints[last + 1..].iter().all(|later| later.key != hints[last].key);
    (0..hints.len())
        .filter(is_last_of_its_key)
        .map(|last| (hints[last].key.as_str(), line_of(&hints[..=last])))
}

/// That of the last hint's key, without any spec that a hint in between has replaced.
fn line_of(hints: &[Hint]) -> String {
    let key = &hints[hints.len() - 1].key;
    let mut specs = Vec::new();
    for (position, hint) in hints.iter().enumerate() {
        let is_replaced = || hints[position + 1..].iter().any(|later| hint.is_replaced_by(later));
        if hint.key == *key && !is_replaced() {
            specs.push(text::quoted(&hint.spec));
        }
    }
    match &specs[..] {
        [only] => format!("{} = {only}\n", text::quoted(key)),
        several => format!("{} = [{}]\n", text::quoted(key), several.join(", ")),
    }
}

/// It is read first, because a later version may have other fields.
#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<u32>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct WrittenSection {
    version: Option<Spanned<u32>>,
    #[serde(rename = "as", default)]
    hints: BTreeMap<Spanned<String>, Specs>,
    label_map: Option<Spanned<String>>,
    image_key: Option<Spanned<String>>,
    class_key: Option<Spanned<String>>,
    proto: Option<Spanned<String>>,
    message: Option<Spanned<String>>,
    #[serde(default)]
    dataset: BTreeMap<Spanned<String>, WrittenSection>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "a hint is a SPEC in quotes, or a list of them; a key with a dot needs quotes too"
)]
enum Specs {
    One(String),
    Several(Vec<String>),
}

struct Reader<'a> {
    text: &'a str,
    name: &'a str,
    line_feeds: Vec<usize>,
    hint_count: usize,
}

impl Section {
    /// All that it has but hints, by name.
    pub fn entries(&self) -> Entries {
        let all = [
            ("label_map", &self.label_map),
            ("image_key", &self.image_key),
            ("class_key", &self.class_key),
            ("proto", &self.proto),
            ("message", &self.message),
        ];
        all.into_iter().filter_map(|(name, entry)| Some((name, entry.clone()?))).collect()
    }
}

impl HintsFile {
    /// An error names the file and the line.
    pub fn parse(bytes: &[u8], name: &str) -> Result<Self, String> {
        let text = text::decode(bytes).map_err(|cause| format!("{name}: {cause}"))?;
        let line_feeds = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let mut reader = Reader { text: &text, name, line_feeds, hint_count: 0 };
        let with_example =
            |cause| format!("{cause}; in TOML a hint is written \"KEY\" = \"SPEC\", with the quotes");
        reader.parse::<IgnoredAny>().map_err(with_example)?;
        if let Some(version) = reader.parse::<Versioned>()?.version
            && *version.get_ref() != HINTS_FILE_VERSION
        {
            let cause = format!(
                "this release reads only version {HINTS_FILE_VERSION}; for a later one, upgrade tfr-mount"
            );
            return Err(reader.error(version.span(), &cause));
        }

        let mut general: WrittenSection = reader.parse()?;
        let mut by_dataset: Vec<_> = std::mem::take(&mut general.dataset).into_iter().collect();
        by_dataset.sort_by_key(|(dataset, _)| dataset.get_ref().len());
        let mut sections = vec![reader.section(None, general)?];
        for (dataset, written) in by_dataset {
            if written.version.is_some() || !written.dataset.is_empty() {
                let cause =
                    "a dataset's section has no version and no datasets; put them before the first section";
                return Err(reader.error(dataset.span(), cause));
            }
            sections.push(reader.section(Some(dataset), written)?);
        }
        Ok(Self { sections })
    }
}

impl Reader<'_> {
    fn parse<T: DeserializeOwned>(&self) -> Result<T, String> {
        toml::from_str(self.text).map_err(|error| {
            let cause = excerpt(error.message().trim().replace('\n', "; "), 2 * QUOTE_WIDTH);
            self.error(error.span().unwrap_or(0..0), &cause)
        })
    }

    fn section(
        &mut self,
        dataset: Option<Spanned<String>>,
        written: WrittenSection,
    ) -> Result<Section, String> {
        Ok(Section {
            hints: self.hints(written.hints)?,
            dataset: dataset.map(|dataset| self.on_line(dataset)),
            label_map: written.label_map.map(|path| self.path(path)).transpose()?,
            image_key: written.image_key.map(|key| self.on_line(key)),
            class_key: written.class_key.map(|key| self.on_line(key)),
            proto: written.proto.map(|path| self.path(path)).transpose()?,
            message: written.message.map(|name| self.on_line(name)),
        })
    }

    fn hints(&mut self, written: BTreeMap<Spanned<String>, Specs>) -> Result<Vec<Hint>, String> {
        let mut written: Vec<_> = written.into_iter().collect();
        written.sort_by_key(|(key, _)| key.span().start);
        let mut hints = Vec::new();
        for (key, specs) in written {
            let specs = match specs {
                Specs::One(spec) => vec![spec],
                Specs::Several(specs) => specs,
            };
            if specs.is_empty() {
                return Err(self.error(key.span(), "the list has no SPEC; give one, or remove the line"));
            }
            self.hint_count += specs.len();
            if self.hint_count > limits::HINTS_IN_FILE {
                let cause = format!(
                    "over the limit of {}; a key may be a glob",
                    counted(limits::HINTS_IN_FILE, "hint")
                );
                return Err(self.error(key.span(), &cause));
            }
            for spec in specs {
                let hint = Hint::new(key.get_ref(), &spec, HintSource::File(self.place(key.span())));
                hints.push(hint.map_err(|cause| self.error(key.span(), &cause))?);
            }
        }
        Ok(hints)
    }

    fn path(&self, path: Spanned<String>) -> Result<OnLine<String>, String> {
        let mut on_line = self.on_line(path);
        on_line.value = on_line.value.trim_start_matches("./").into();
        let path = &on_line.value;
        let leaves_the_folder =
            path.split('/').any(|part| matches!(part, "" | "..")) || path.starts_with('~');
        if leaves_the_folder || path.contains(UNSAFE_IN_A_PATH) {
            let unsafe_characters = String::from_iter(UNSAFE_IN_A_PATH);
            return Err(format!(
                "{}: {} is not a path within this file's folder; write it with / and without .. or any of {unsafe_characters}",
                on_line.place,
                excerpt(path, QUOTE_WIDTH)
            ));
        }
        Ok(on_line)
    }

    fn on_line(&self, written: Spanned<String>) -> OnLine<String> {
        OnLine { place: self.place(written.span()), value: written.into_inner() }
    }

    fn place(&self, span: Range<usize>) -> String {
        let line = 1 + self.line_feeds.partition_point(|&offset| offset < span.start);
        format!("{}: line {line}", printable(self.name))
    }

    fn error(&self, span: Range<usize>, cause: &str) -> String {
        format!("{}: {cause}", self.place(span))
    }
}
