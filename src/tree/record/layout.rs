//! Which files a record's folder has, and their names.

use super::Reading;
use super::files::{File, Part};
use crate::meaning::{Array, Content, Form, Item, Meaning, Rules};
use crate::message::{Feature, List, Value};
use crate::render::png;
use crate::tree::names::{Builder, Names, ROOT};

/// Stands in a key's folder for all of `0000.bin`, `0001.bin`, ... No lookup can spell it.
pub(super) const BINS: &str = "/";

pub(super) fn of_damage() -> Names<File> {
    let mut names = Builder::default();
    names.file(ROOT, "DAMAGED", ".txt", true, File::Damage);
    names.finish()
}

pub(super) fn of(Reading { message, meanings, scene }: &Reading, rules: &Rules) -> Names<File> {
    let mut names = Builder::default();
    names.file(ROOT, "record", ".txt", true, File::Summary);
    names.file(ROOT, "record", ".json", true, File::Json);
    names.file(ROOT, "record", ".pb", !message.message_type.is_example(), File::Payload);
    names.file(ROOT, "record", ".tfrecord", false, File::Frame);
    if scene.is_annotated(meanings) {
        names.file(ROOT, "annotated", ".png", rules.lists_derived, File::Annotated);
    }
    let mut bins = 0;
    for (index, (feature, meaning)) in (0..).zip(message.features.iter().zip(meanings)) {
        let (folder, stem) = names.place(feature.key);
        let mut key = Key { names: &mut names, feature: index, lists_derived: rules.lists_derived };
        key.add(Spot { folder, stem: &stem, item: None, listed: true }, feature, meaning);
        if let count @ 1.. = bin_count(feature, meaning) {
            let folder = names.folder(folder, &stem);
            names.file(folder, BINS, "", false, File::Bins { first: bins, count });
            bins += count;
        }
    }
    names.finish()
}

/// How many `KEY/0000.bin` a feature has.
pub(super) fn bin_count(feature: &Feature, meaning: &Meaning) -> u32 {
    let has_no_other_files = !feature.value.is_steps() || matches!(meaning.form, Form::Unsorted);
    let lists =
        feature.value.lists().iter().filter(|list| has_no_other_files && matches!(list, List::Bytes(_)));
    lists.map(|list| list.len() as u32).sum()
}

/// The name of one of `count` values, with enough digits to sort.
pub fn numbered(index: usize, count: usize) -> String {
    format!("{index:0width$}", width = (count.saturating_sub(1).max(1).ilog10() as usize + 1).max(4))
}

/// Where files go, and which of a feature's values they are of.
#[derive(Clone, Copy)]
struct Spot<'a> {
    folder: u32,
    stem: &'a str,
    item: Option<u32>,
    listed: bool,
}

struct Key<'a> {
    names: &'a mut Builder<File>,
    feature: u32,
    lists_derived: bool,
}

impl Key<'_> {
    fn file(&mut self, spot: Spot, extension: &str, listed: bool, part: Part) {
        let file = File::Of { feature: self.feature, item: spot.item, part };
        self.names.file(spot.folder, spot.stem, extension, spot.listed && listed, file);
    }

    fn add(&mut self, spot: Spot, feature: &Feature, meaning: &Meaning) {
        let (first, is_steps) = (Spot { item: Some(0), ..spot }, feature.value.is_steps());
        let lists_json = match &meaning.form {
            Form::Nothing | Form::Unsorted => true,
            Form::Numbers(array) => {
                self.array(spot, array, true, meaning.is_picture());
                true
            }
            Form::Ragged(_) => {
                self.file(spot, ".values.npy", true, Part::Values);
                self.file(spot, ".offsets.npy", true, Part::Offsets);
                true
            }
            Form::Text if is_steps => true,
            Form::Text => {
                self.file(spot, ".txt", true, Part::Text);
                false
            }
            Form::One(item) => {
                self.item(first, item, false);
                false
            }
            Form::Many { items, stack } => {
                self.many(spot, &feature.value, items, stack.as_ref());
                is_steps && items.is_empty()
            }
        };
        self.file(spot, ".json", lists_json, Part::Json);
        if meaning.sample_rate.is_some() {
            self.file(spot, ".wav", self.lists_derived, Part::Wav);
        }
        if bin_count(feature, meaning) == 1 && !matches!(meaning.form, Form::One(_)) {
            self.file(first, ".bin", false, Part::Stored);
        }
    }

    fn array(&mut self, spot: Spot, array: &Array, listed: bool, is_picture: bool) {
        self.file(spot, ".npy", listed, Part::Npy);
        if is_picture {
            self.file(spot, ".png", self.lists_derived, Part::Png);
        } else if png::has_odd_channels(array) {
            self.file(spot, ".channels.png", self.lists_derived, Part::Channels);
        }
    }

    /// A value's own array is not listed if it is `stacked` with the others.
    fn item(&mut self, spot: Spot, item: &Item, stacked: bool) {
        match &item.content {
            Content::Text => self.file(spot, ".txt", true, Part::Text),
            Content::Opaque => {}
            Content::Array(array) => self.array(spot, array, !stacked, array.is_picture()),
            Content::File { file_type, pixels, .. } => {
                self.file(spot, &[".", file_type.extension()].concat(), true, Part::File);
                if pixels.is_some() {
                    self.file(spot, ".npy", self.lists_derived && !stacked, Part::Npy);
                }
            }
            Content::Strings { strings, .. } => self.strings(spot, strings),
        }
        self.file(spot, ".bin", matches!(item.content, Content::Opaque), Part::Stored);
    }

    /// numpy's strings lose trailing NULs, so the elements of a tensor also get exact files.
    fn strings(&mut self, spot: Spot, strings: &[Item]) {
        let all_text = strings.iter().all(|string| matches!(string.content, Content::Text));
        self.file(spot, ".npy", true, Part::Npy);
        if all_text {
            return self.file(spot, ".txt", true, Part::Text);
        }
        let folder = self.names.folder(spot.folder, &[spot.stem, ".strings"].concat());
        for (index, string) in strings.iter().enumerate() {
            let extension = match &string.content {
                Content::File { file_type, .. } => file_type.extension(),
                Content::Text => "txt",
                _ => "bin",
            };
            let stem = &numbered(index, strings.len());
            self.file(
                Spot { folder, stem, ..spot },
                &[".", extension].concat(),
                true,
                Part::Element(index as u32),
            );
        }
    }

    fn many(&mut self, spot: Spot, value: &Value, items: &[Item], stack: Option<&Array>) {
        let is_raw_stack = super::files::raw_stack(value, items).is_some();
        if is_raw_stack {
            self.file(spot, ".bytes.npy", value.is_steps(), Part::RawStack);
        }
        if stack.is_some() {
            let is_decoded = items.iter().any(|item| matches!(item.content, Content::File { .. }));
            self.file(spot, ".npy", self.lists_derived || !is_decoded, Part::Npy);
        }
        let (folder, lists) = (self.names.folder(spot.folder, spot.stem), value.lists());
        let listed = !(is_raw_stack && value.is_steps());
        let is_nested = value.is_steps() && lists.iter().any(|step| step.len() != 1);
        let mut items = (0..).zip(items);
        for (step, list) in lists.iter().enumerate() {
            let step = numbered(step, lists.len());
            let folder = if is_nested { self.names.folder(folder, &step) } else { folder };
            if is_nested && listed {
                self.names.list(folder);
            }
            for (index, (number, item)) in items.by_ref().take(list.len()).enumerate() {
                let stem = if value.is_steps() && !is_nested { &step } else { &numbered(index, list.len()) };
                self.item(Spot { folder, stem, item: Some(number), listed }, item, stack.is_some());
            }
        }
    }
}
