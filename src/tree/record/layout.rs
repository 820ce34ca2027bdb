//! Which files a record's folder has, and their names.
//!
//! The order matters: of two files that want one name, the earlier gets it.

use super::content::{has_nested_steps, raw_stack_shape};
use super::guessed::GUESS_FILES;
use super::{FileForm, RecordFile};
use crate::meaning::guess::is_undescribed;
use crate::meaning::{Array, Content, Form, Item, Meaning, NumberedName, Reading, Rules};
use crate::message::{Feature, List, Message, Role, Value};
use crate::render::png;
use crate::tree::names::{KeyPlace, Names, NamesBuilder, ROOT, numbered};

/// Stands in a key's folder for all of `0000.bin`, `0001.bin`, ... No lookup can spell it.
pub(super) const BINS_MARKER: &str = "/";

const LISTED: bool = true;
const UNLISTED: bool = false;

pub(super) fn of_damage() -> Names<RecordFile> {
    let mut names = NamesBuilder::default();
    names.file(ROOT, "DAMAGED", ".txt", LISTED, RecordFile::Damage);
    names.finish()
}

pub(super) fn of(reading: &Reading, rules: &Rules) -> Names<RecordFile> {
    let Reading { message, meanings, scene } = reading;
    let mut names = NamesBuilder::default();
    names.file(ROOT, "record", ".txt", LISTED, RecordFile::Summary);
    names.file(ROOT, "record", ".json", LISTED, RecordFile::Json);
    names.file(ROOT, "record", ".pb", !message.message_type.is_example(), RecordFile::Payload);
    names.file(ROOT, "record", ".tfrecord", UNLISTED, RecordFile::Frame);
    if scene.is_annotated(meanings) {
        names.file(ROOT, "annotated", ".png", rules.lists_derived, RecordFile::Annotated);
    }

    let bins = bins_of(reading);
    let mut positions: Vec<usize> = (0..meanings.len()).collect();
    // What is derived takes no name from what is stored.
    positions.sort_by_key(|&position| message.role(position).is_derived());
    for &position in &positions {
        let feature = &message.features[position];
        let KeyPlace { folder, stem } = names.place(feature.key);
        let spot = Spot { folder, stem: &stem, item: None, is_listed: LISTED };
        let mut layout = FeatureLayout {
            names: &mut names,
            position: position as u32,
            lists_derived: rules.lists_derived,
            shares_its_folder: has_steps_in_its_folder(feature, message),
        };
        layout.add_feature(spot, feature, &meanings[position]);
        if let Some(marker) = bins[position] {
            let bins_folder = names.folder(folder, &stem);
            names.file(bins_folder, BINS_MARKER, "", UNLISTED, marker);
        }
    }
    add_movies(&mut names, reading, rules.lists_derived);
    add_guesses(&mut names, reading);
    if !message.is_as_stored() {
        names.hide(|file| {
            matches!(*file, RecordFile::Feature { feature, .. } if message.role(feature as usize) == Role::Positional)
        });
    }
    names.finish()
}

/// As the stack of `image/0` and `image/1` has.
fn has_steps_in_its_folder(feature: &Feature, message: &Message) -> bool {
    let first_step = message.first_steps.get(feature.key).and_then(|key| NumberedName::of(key));
    first_step.is_some_and(|name| name.after.is_empty())
}

/// The marker of each feature that has bins.
fn bins_of(reading: &Reading) -> Vec<Option<RecordFile>> {
    let mut markers = Vec::with_capacity(reading.meanings.len());
    let mut first = 0;
    for (position, feature) in reading.message.features.iter().enumerate() {
        let count = bin_count(feature, &reading.meanings[position]);
        markers.push((count > 0).then_some(RecordFile::Bins { feature: position as u32, first, count }));
        first += count;
    }
    markers
}

fn add_movies(names: &mut NamesBuilder<RecordFile>, reading: &Reading, lists_derived: bool) {
    for (position, meaning) in reading.meanings.iter().enumerate() {
        if meaning.array().is_some_and(|array| array.frame().is_some()) {
            let KeyPlace { folder, stem } = names.place(reading.message.features[position].key);
            names.file(folder, &stem, ".gif", lists_derived, RecordFile::of_feature(position, FileForm::Gif));
        }
    }
}

/// Those that exist are listed all the same.
fn add_guesses(names: &mut NamesBuilder<RecordFile>, reading: &Reading) {
    for (position, feature) in reading.message.features.iter().enumerate() {
        if is_undescribed(reading, position) {
            let KeyPlace { folder, stem } = names.place(feature.key);
            for (form, ending) in GUESS_FILES {
                names.file(
                    folder,
                    &stem,
                    ending,
                    UNLISTED,
                    RecordFile::Guess { feature: position as u32, form },
                );
            }
        }
    }
}

/// How many `KEY/0000.bin` a feature has. Steps have none, unless they get no other files.
pub(super) fn bin_count(feature: &Feature, meaning: &Meaning) -> u32 {
    if feature.value.is_steps() && !matches!(meaning.form, Form::Unsorted) {
        return 0;
    }
    let bytes_lists = feature.value.lists().iter().filter(|list| matches!(list, List::Bytes(_)));
    bytes_lists.map(|list| list.len() as u32).sum()
}

/// `KEY.json` is listed unless the feature's other files show it better.
fn lists_json(value: &Value, meaning: &Meaning) -> bool {
    match &meaning.form {
        Form::Nothing | Form::Unsorted | Form::Numbers(_) | Form::Ragged(_) => true,
        Form::Text => value.is_steps(),
        Form::One(_) | Form::Octets(_) => false,
        Form::Many { items, .. } => value.is_steps() && items.is_empty(),
    }
}

/// Where files go, and which of a feature's values they are of.
#[derive(Clone, Copy)]
struct Spot<'a> {
    folder: u32,
    stem: &'a str,
    /// None for the whole feature.
    item: Option<u32>,
    /// If not, none of the files is.
    is_listed: bool,
}

/// Adds the files of one feature.
struct FeatureLayout<'a> {
    names: &'a mut NamesBuilder<RecordFile>,
    /// The feature's, in its message.
    position: u32,
    lists_derived: bool,
    /// Its values are in its folder already, under their own keys.
    shares_its_folder: bool,
}

impl FeatureLayout<'_> {
    fn add(&mut self, spot: Spot, extension: &str, is_listed: bool, form: FileForm) {
        let file = RecordFile::Feature { feature: self.position, item: spot.item, form };
        self.names.file(spot.folder, spot.stem, extension, spot.is_listed && is_listed, file);
    }

    fn add_feature(&mut self, spot: Spot, feature: &Feature, meaning: &Meaning) {
        let value = &feature.value;
        let first_item = Spot { item: Some(0), ..spot };
        match &meaning.form {
            Form::Nothing | Form::Unsorted => {}
            Form::Numbers(array) => {
                self.add(spot, ".npy", LISTED, FileForm::Npy);
                self.add_picture(spot, array, meaning.is_picture());
            }
            Form::Octets(array) => {
                self.add(spot, ".npy", LISTED, FileForm::Npy);
                self.add_picture(spot, array, meaning.is_picture());
                self.add(spot, ".bytes.npy", UNLISTED, FileForm::RawStack);
            }
            Form::Ragged(_) => {
                self.add(spot, ".values.npy", LISTED, FileForm::Values);
                self.add(spot, ".offsets.npy", LISTED, FileForm::Offsets);
            }
            Form::Text if value.is_steps() => {}
            Form::Text => self.add(spot, ".txt", LISTED, FileForm::Text),
            Form::One(item) => self.add_item(first_item, item, LISTED),
            Form::Many { items, stack } => self.add_many(spot, value, items, stack.is_some()),
        }
        self.add(spot, ".json", lists_json(value, meaning), FileForm::Json);
        if meaning.sample_rate.is_some() {
            self.add(spot, ".wav", self.lists_derived, FileForm::Wav);
        }
        self.add_clips(spot, meaning.clip_count());
        // Any single value can be had as `KEY.bin`. An item has that file already.
        if bin_count(feature, meaning) == 1 && !matches!(meaning.form, Form::One(_)) {
            self.add(first_item, ".bin", UNLISTED, FileForm::Stored);
        }
    }

    /// `KEY/0000.wav`
    fn add_clips(&mut self, spot: Spot, count: usize) {
        if count == 0 {
            return;
        }
        let folder = self.names.folder(spot.folder, spot.stem);
        for index in 0..count {
            let stem = numbered(index, count);
            let clip = Spot { folder, stem: &stem, item: Some(index as u32), ..spot };
            self.add(clip, ".wav", self.lists_derived, FileForm::Wav);
        }
    }

    /// Adds a PNG of an array, if it can be looked at.
    fn add_picture(&mut self, spot: Spot, array: &Array, is_picture: bool) {
        if is_picture {
            self.add(spot, ".png", self.lists_derived, FileForm::Png);
        } else if png::has_odd_channels(array) {
            self.add(spot, ".channels.png", self.lists_derived, FileForm::Channels);
        }
    }

    fn add_item(&mut self, spot: Spot, item: &Item, lists_array: bool) {
        match &item.content {
            Content::Text => self.add(spot, ".txt", LISTED, FileForm::Text),
            Content::Opaque => {}
            Content::Array(array) => {
                self.add(spot, ".npy", lists_array, FileForm::Npy);
                self.add_picture(spot, array, array.is_picture());
            }
            Content::File { file_type, pixels, .. } => {
                self.add(spot, &with_dot(file_type.extension()), LISTED, FileForm::File);
                if pixels.is_some() {
                    self.add(spot, ".npy", self.lists_derived && lists_array, FileForm::Npy);
                }
            }
            Content::Strings { strings, .. } => self.add_strings(spot, strings),
        }
        let has_no_other_file = matches!(item.content, Content::Opaque);
        self.add(spot, ".bin", has_no_other_file, FileForm::Stored);
    }

    /// numpy's strings lose trailing NULs, so the elements of a tensor also get exact files.
    fn add_strings(&mut self, spot: Spot, strings: &[Item]) {
        self.add(spot, ".npy", LISTED, FileForm::Npy);
        if strings.iter().all(|string| matches!(string.content, Content::Text)) {
            self.add(spot, ".txt", LISTED, FileForm::Text);
            return;
        }
        let folder = self.names.folder(spot.folder, &[spot.stem, ".strings"].concat());
        for (index, string) in strings.iter().enumerate() {
            let extension = match &string.content {
                Content::File { file_type, .. } => file_type.extension(),
                Content::Text => "txt",
                _ => "bin",
            };
            let stem = numbered(index, strings.len());
            let element = Spot { folder, stem: &stem, ..spot };
            self.add(element, &with_dot(extension), LISTED, FileForm::Element(index as u32));
        }
    }

    /// Adds an array of all the values if they are alike, and a folder with the files of each.
    fn add_many(&mut self, spot: Spot, value: &Value, items: &[Item], is_stacked: bool) {
        let is_raw_stack = raw_stack_shape(value, items).is_some();
        // For steps, the one array is listed in place of a file for each.
        let lists_raw_stack = is_raw_stack && value.is_steps();
        if is_raw_stack {
            self.add(spot, ".bytes.npy", lists_raw_stack, FileForm::RawStack);
        }
        if is_stacked {
            let is_derived = items.iter().any(|item| matches!(item.content, Content::File { .. }));
            self.add(spot, ".npy", self.lists_derived || !is_derived, FileForm::Npy);
        }

        let folder = self.names.folder(spot.folder, spot.stem);
        let run = ItemRun {
            folder,
            first_item: 0,
            is_listed: spot.is_listed && !lists_raw_stack && !self.shares_its_folder,
            lists_arrays: !is_stacked,
        };
        if has_nested_steps(value) {
            self.add_step_folders(run, value.lists(), items);
        } else {
            self.add_numbered(run, items);
        }
    }

    /// `KEY/STEP/0000.jpg`
    fn add_step_folders(&mut self, all: ItemRun, steps: &[List], items: &[Item]) {
        let mut first_item = 0;
        for (number, step) in steps.iter().enumerate() {
            let folder = self.names.folder(all.folder, &numbered(number, steps.len()));
            // An empty step is listed too.
            if all.is_listed {
                self.names.list(folder);
            }
            let end = first_item + step.len();
            self.add_numbered(ItemRun { folder, first_item, ..all }, &items[first_item..end]);
            first_item = end;
        }
    }

    /// `0000.jpg`, `0001.jpg`, ...
    fn add_numbered(&mut self, run: ItemRun, items: &[Item]) {
        for (index, item) in items.iter().enumerate() {
            let stem = numbered(index, items.len());
            let number = (run.first_item + index) as u32;
            let spot = Spot { folder: run.folder, stem: &stem, item: Some(number), is_listed: run.is_listed };
            self.add_item(spot, item, run.lists_arrays);
        }
    }
}

/// Neighbouring values of a feature that share a folder.
#[derive(Clone, Copy)]
struct ItemRun {
    folder: u32,
    /// Among all of the feature's values.
    first_item: usize,
    is_listed: bool,
    /// A value's own array is not listed if it is stacked with the others.
    lists_arrays: bool,
}

fn with_dot(extension: &str) -> String {
    [".", extension].concat()
}
