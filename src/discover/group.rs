//! Grouping the files of one folder into datasets, by their names alone.
//!
//! A file is known here by its place in the list of names.

use std::collections::{BTreeMap, BTreeSet};

use super::file_name::FileName;
use super::variant::stated_sizes;
use crate::runtime::text::{self, natural_order};

/// More lone files than this in a folder, and their names are hashes.
const MAX_LONE_FILES: usize = 16;
pub const SEPARATORS: [char; 4] = ['-', '_', '.', ' '];
/// Too common to say that a file holds records, but no part of a dataset's name.
const PLAIN_ENDINGS: [&str; 9] =
    ["tfr", "tfrs", "tfrecs", "tf_records", "records", "tfexample", "tfexamples", "bin", "dat"];
/// For a dataset whose files' names give it none.
pub const DEFAULT_NAME: &str = "data";
/// Each split's words, the longest first.
const SPLITS: [&[&str]; 5] = [
    &["training", "train"],
    &["evaluation", "eval"],
    &["validation", "validate", "valid", "val"],
    &["testing", "test"],
    &["development", "dev"],
];

#[derive(Clone, Copy)]
pub enum Joining {
    ByName,
    /// Each file is a dataset of its own.
    Never,
}

pub struct FileGroup {
    pub name: String,
    /// The name with its files' ending, which earlier releases showed.
    pub former_name: Option<String>,
    /// In the order of the records. There is one at least.
    pub files: Vec<usize>,
    /// The names do not state that the files belong together, so the user is told.
    pub is_guess: bool,
}

impl FileGroup {
    fn new(name: String, files: Vec<usize>, is_guess: bool) -> Self {
        Self { name, former_name: None, files, is_guess }
    }
}

/// The groups come in the natural order of their names.
pub fn group(names: &[&FileName], joining: Joining) -> Vec<FileGroup> {
    let mut groups = match joining {
        Joining::ByName => join_by_name(names),
        Joining::Never => (0..names.len()).map(|file| alone(file, names)).collect(),
    };
    for group in &mut groups {
        group.files.sort_by(|&a, &b| {
            names[a].shard.cmp(&names[b].shard).then_with(|| natural_order(&names[a].stem, &names[b].stem))
        });
    }
    tell_namesakes_apart(&mut groups, names);
    groups.sort_by(|a, b| natural_order(&a.name, &b.name));
    drop_plain_endings(&mut groups, names);
    groups
}

fn alone(file: usize, names: &[&FileName]) -> FileGroup {
    let name = match names[file].shard {
        Some(_) => names[file].full.clone(),
        None => common_name(&[file], names),
    };
    FileGroup::new(name, vec![file], false)
}

fn join_by_name(names: &[&FileName]) -> Vec<FileGroup> {
    let mut families = partition(0..names.len(), names, |name| name.family());
    let hashed = take_hashed(&mut families, names);

    let mut groups = Vec::new();
    for files in partition(hashed, names, |name| SplitWord::find(&name.stem).map(|found| found.split)) {
        let words = files.iter().filter_map(|&file| SplitWord::find(&names[file].stem));
        let shortest_word = words.map(|found| found.word).min_by_key(|word| word.len());
        groups.push(FileGroup::new(shortest_word.unwrap_or(DEFAULT_NAME).into(), files, true));
    }
    for files in families.into_iter().flat_map(|family| by_size(family, names)) {
        let is_guess = files.len() > 1 && !is_sharded(&files, names);
        groups.push(FileGroup::new(common_name(&files, names), files, is_guess));
    }
    groups
}

/// The same pictures at several sizes are a dataset for each size.
fn by_size(family: Vec<usize>, names: &[&FileName]) -> Vec<Vec<usize>> {
    let Some(sizes) = stated_sizes(&stems_of(&family, names)) else { return vec![family] };
    let size_of_file: BTreeMap<usize, u64> = family.iter().copied().zip(sizes).collect();
    group_by(family, |file| size_of_file[&file])
}

fn stems_of<'a>(files: &[usize], names: &[&'a FileName]) -> Vec<&'a str> {
    files.iter().map(|&file| names[file].stem.as_str()).collect()
}

/// The sets of files that have the same key. Twins hold the same records in another form, such as
/// `a.tfrecord` and `a.tfrecord.gz`, so a set that has any is split again by suffix.
fn partition<'a, K: Ord>(
    files: impl IntoIterator<Item = usize>,
    names: &[&'a FileName],
    key: impl Fn(&'a FileName) -> K,
) -> Vec<Vec<usize>> {
    let mut sets = Vec::new();
    for set in group_by(files, |file| key(names[file])) {
        let distinct: BTreeSet<_> = set.iter().map(|&file| (&names[file].stem, names[file].shard)).collect();
        let has_twins = distinct.len() < set.len();
        if has_twins {
            sets.extend(group_by(set, |file| &names[file].tail));
        } else {
            sets.push(set);
        }
    }
    sets
}

fn group_by<K: Ord>(files: impl IntoIterator<Item = usize>, key: impl Fn(usize) -> K) -> Vec<Vec<usize>> {
    let mut groups = BTreeMap::<K, Vec<usize>>::new();
    for file in files {
        groups.entry(key(file)).or_default().push(file);
    }
    groups.into_values().collect()
}

fn is_sharded(family: &[usize], names: &[&FileName]) -> bool {
    names[family[0]].shard.is_some()
}

/// Takes out the files whose names are hashes, if the folder seems to have such names.
fn take_hashed(families: &mut Vec<Vec<usize>>, names: &[&FileName]) -> Vec<usize> {
    let stem_length = |file: usize| names[file].stem.len();
    let lone = families.iter().filter(|family| family.len() == 1 && !is_sharded(family, names));
    if lone.clone().count() <= MAX_LONE_FILES {
        return Vec::new();
    }
    // Among many hashes some differ only in digits by chance, so it is their length that tells.
    let hash_lengths: BTreeSet<usize> = lone.map(|family| stem_length(family[0])).collect();
    let is_hashed = |family: &mut Vec<usize>| {
        !is_sharded(family, names) && family.iter().all(|&file| hash_lengths.contains(&stem_length(file)))
    };
    families.extract_if(.., is_hashed).flatten().collect()
}

/// Gives groups of the same name more of their files' names.
fn tell_namesakes_apart(groups: &mut [FileGroup], names: &[&FileName]) {
    let mut uses = BTreeMap::<String, usize>::new();
    for group in groups.iter() {
        *uses.entry(group.name.clone()).or_default() += 1;
    }
    for group in groups {
        if uses[&group.name] == 1 {
            continue;
        }
        let first = names[group.files[0]];
        group.name = if group.files.len() == 1 {
            first.full.clone()
        } else if let Some(shard) = first.shard {
            format!("{}-of-{:05}{}", group.name, shard.count, first.tail)
        } else {
            format!("{}{}", group.name, first.tail)
        };
    }
}

/// `train-0.tfr` and `train-1.tfr` are `train`, unless another dataset has or wants that name.
fn drop_plain_endings(groups: &mut [FileGroup], names: &[&FileName]) {
    let short_names: Vec<Option<String>> = groups.iter().map(|group| short_name(group, names)).collect();
    let mut uses = BTreeMap::<String, usize>::new();
    for name in groups.iter().map(|group| &group.name).chain(short_names.iter().flatten()) {
        *uses.entry(name.clone()).or_default() += 1;
    }
    for (group, short_name) in groups.iter_mut().zip(short_names) {
        if let Some(short_name) = short_name
            && uses[&short_name] == 1
        {
            group.former_name = Some(std::mem::replace(&mut group.name, short_name));
        }
    }
}

fn short_name(group: &FileGroup, names: &[&FileName]) -> Option<String> {
    let mut short_stems = Vec::new();
    for stem in stems_of(&group.files, names) {
        let (short_stem, ending) = stem.rsplit_once('.')?;
        if !PLAIN_ENDINGS.contains(&ending.to_lowercase().as_str()) {
            return None;
        }
        short_stems.push(short_stem);
    }
    let is_named_by_its_stems = group.name == common_name(&group.files, names);
    is_named_by_its_stems.then(|| shared_part(&short_stems))
}

fn common_name(files: &[usize], names: &[&FileName]) -> String {
    shared_part(&stems_of(files, names))
}

/// The name that a file's dataset would have beside other files that differ in their last number.
pub fn name_of_its_set(file: &FileName) -> String {
    if file.shard.is_some() {
        return file.stem.clone();
    }
    let Some(last_digit) = file.stem.rfind(|letter: char| letter.is_ascii_digit()) else {
        return file.stem.clone();
    };
    let mut other = file.stem.clone();
    other.insert(last_digit, '0');
    shared_part(&[&file.stem, &other])
}

/// The stem without the digits that vary, and without the separators that they leave dangling.
fn shared_part(stems: &[&str]) -> String {
    let stems: Vec<Vec<&str>> = stems.iter().map(|stem| text::runs(stem).collect()).collect();
    let mut name = String::new();
    let mut follows_gap = false;
    for (place, run) in stems[0].iter().enumerate() {
        let varies = stems.iter().any(|stem| stem.get(place) != Some(run));
        if !varies {
            let is_dangling = follows_gap && (name.is_empty() || name.ends_with(SEPARATORS));
            name += if is_dangling { run.trim_start_matches(SEPARATORS) } else { run };
        }
        follows_gap = varies;
    }
    let name = if stems.len() > 1 { name.trim_end_matches(SEPARATORS) } else { &name };
    if name.is_empty() { DEFAULT_NAME.into() } else { name.into() }
}

/// A word in a name that says which split it is.
#[derive(Clone, Copy)]
pub struct SplitWord {
    /// The same for all words of one split.
    pub split: usize,
    pub word: &'static str,
}

impl SplitWord {
    /// A whole word beats one inside another, as `val` is in `retrieval`. After that the first wins.
    pub fn find(stem: &str) -> Option<Self> {
        let stem = stem.to_lowercase();
        let mut matches = Vec::new();
        for (split, words) in SPLITS.iter().enumerate() {
            for word in *words {
                for (start, _) in stem.match_indices(word) {
                    let starts_inside_word = stem[..start].ends_with(char::is_alphabetic);
                    let ends_inside_word = stem[start + word.len()..].starts_with(char::is_alphabetic);
                    let rank = (starts_inside_word, ends_inside_word, start);
                    matches.push((rank, Self { split, word }));
                }
            }
        }
        let (_, best) = matches.into_iter().min_by_key(|&(rank, _)| rank)?;
        Some(best)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grouped<S: AsRef<str>>(files: impl IntoIterator<Item = S>) -> Vec<(String, String)> {
        let names: Vec<_> = files.into_iter().map(|name| FileName::parse(name.as_ref())).collect();
        let members = |files: &[usize]| {
            files.iter().map(|&file| names[file].full.as_str()).collect::<Vec<_>>().join(" ")
        };
        group(&names.iter().collect::<Vec<_>>(), Joining::ByName)
            .iter()
            .map(|group| (group.name.clone(), members(&group.files)))
            .collect()
    }

    #[test]
    fn names_decide_the_datasets() {
        let cases: [(&str, &[(&str, &str)]); 6] = [
            (
                "m.tfrecord-00001-of-00002 m.tfrecord-00000-of-00002",
                &[("m", "m.tfrecord-00000-of-00002 m.tfrecord-00001-of-00002")],
            ),
            ("train_10.tfrec train_2.tfrec", &[("train", "train_2.tfrec train_10.tfrec")]),
            ("1.record 0.record", &[("data", "0.record 1.record")]),
            ("v2_1_x.TFRecord v2_0_x.TFRecord", &[("v2_x", "v2_0_x.TFRecord v2_1_x.TFRecord")]),
            (
                "a.tfrecord a.tfrecord.gz b",
                &[("a.tfrecord", "a.tfrecord"), ("a.tfrecord.gz", "a.tfrecord.gz"), ("b", "b")],
            ),
            ("x-0-of-1 x-0-of-2 x-1-of-2", &[("x-0-of-1", "x-0-of-1"), ("x-of-00002", "x-0-of-2 x-1-of-2")]),
        ];
        for (files, expected) in cases {
            let expected: Vec<_> =
                expected.iter().map(|&(name, files)| (name.to_owned(), files.to_owned())).collect();
            assert_eq!(grouped(files.split(' ')), expected);
        }
    }

    #[test]
    fn a_whole_split_word_beats_one_within_another_word() {
        let words = ["retrieval-train-x", "device_val", "latest-validation", "trainAb"]
            .map(|stem| SplitWord::find(stem).unwrap().word);
        assert_eq!(words, ["train", "val", "validation", "train"]);
    }

    #[test]
    fn hashes_are_grouped_by_their_split_word() {
        let hashes =
            ('a'..='i').flat_map(|c| [format!("train{c}Z"), format!("validate{c}Z"), format!("{c}Z")]);
        let groups = grouped(hashes.chain(["trainA0", "trainA1", "part0", "part1"].map(String::from)));
        let sizes: Vec<_> =
            groups.iter().map(|(name, files)| (name.as_str(), files.split(' ').count())).collect();
        assert_eq!(sizes, [("data", 9), ("part", 2), ("train", 11), ("validate", 9)]);
    }
}
