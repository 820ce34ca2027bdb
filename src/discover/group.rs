//! Grouping the files of one folder into datasets, by their names alone.

use std::collections::{BTreeMap, BTreeSet};

use super::file_name::FileName;
use crate::runtime::text::{self, natural_order};

/// More lone files than this in a folder, and their names are hashes.
const MAX_LONE_FILES: usize = 16;
const SEPARATORS: [char; 4] = ['-', '_', '.', ' '];
/// Each split's words, the longest first.
const SPLITS: [&[&str]; 5] = [
    &["training", "train"],
    &["evaluation", "eval"],
    &["validation", "validate", "valid", "val"],
    &["testing", "test"],
    &["development", "dev"],
];

pub struct Group {
    pub name: String,
    /// Places in the list of names, in the order of the records.
    pub files: Vec<usize>,
    /// The names do not state that the files belong together, so the user is told.
    pub is_guess: bool,
}

fn group_by<K: Ord>(files: impl IntoIterator<Item = usize>, key: impl Fn(usize) -> K) -> Vec<Vec<usize>> {
    let mut groups = BTreeMap::<K, Vec<usize>>::new();
    files.into_iter().for_each(|file| groups.entry(key(file)).or_default().push(file));
    groups.into_values().collect()
}

/// Twins hold the same records in another form, so they never share a dataset.
fn without_twins(files: Vec<usize>, names: &[FileName]) -> Vec<Vec<usize>> {
    let distinct: BTreeSet<_> = files.iter().map(|&file| (&names[file].stem, names[file].shard)).collect();
    if distinct.len() == files.len() { vec![files] } else { group_by(files, |file| &names[file].tail) }
}

pub fn group(names: &[FileName], merge: bool) -> Vec<Group> {
    let family = |file: usize| if merge { (names[file].family(), 0) } else { (Default::default(), file) };
    let mut families: Vec<_> =
        group_by(0..names.len(), family).into_iter().flat_map(|files| without_twins(files, names)).collect();
    let is_unsharded = |files: &Vec<usize>| names[files[0]].shard.is_none();
    let lone: Vec<usize> = families
        .iter()
        .filter(|files| files.len() == 1 && is_unsharded(files))
        .map(|files| files[0])
        .collect();
    let mut groups = Vec::new();
    if merge && lone.len() > MAX_LONE_FILES {
        // Among many hashes some differ only in digits by chance.
        let lengths: BTreeSet<usize> = lone.iter().map(|&file| names[file].stem.len()).collect();
        let is_hash = |files: &mut Vec<usize>| {
            is_unsharded(files) && files.iter().all(|&file| lengths.contains(&names[file].stem.len()))
        };
        let hashed: Vec<usize> = families.extract_if(.., is_hash).flatten().collect();
        let splits = group_by(hashed, |file| split_word(&names[file].stem).map(|found| found.0));
        for files in splits.into_iter().flat_map(|files| without_twins(files, names)) {
            let words = files.iter().filter_map(|&file| split_word(&names[file].stem)).map(|found| found.1);
            groups.push(Group {
                name: words.min_by_key(|word| word.len()).unwrap_or("data").into(),
                files,
                is_guess: true,
            });
        }
    }
    for files in families {
        let is_guess = files.len() > 1 && is_unsharded(&files);
        let name = if merge || is_unsharded(&files) {
            common_name(&files, names)
        } else {
            names[files[0]].full.clone()
        };
        groups.push(Group { name, files, is_guess });
    }
    let mut uses = BTreeMap::<String, usize>::new();
    groups.iter().for_each(|group| *uses.entry(group.name.clone()).or_default() += 1);
    for Group { name, files, .. } in &mut groups {
        files.sort_by(|&a, &b| {
            names[a].shard.cmp(&names[b].shard).then_with(|| natural_order(&names[a].stem, &names[b].stem))
        });
        let first = &names[files[0]];
        *name = match first.shard {
            _ if uses[name] == 1 => continue,
            _ if files.len() == 1 => first.full.clone(),
            Some((_, count)) => format!("{name}-of-{count:05}{}", first.tail),
            None => format!("{name}{}", first.tail),
        };
    }
    groups.sort_by(|a, b| natural_order(&a.name, &b.name));
    groups
}

/// The split that a stem names, and its word for it. A whole word beats one inside `retrieval`.
pub fn split_word(stem: &str) -> Option<(usize, &'static str)> {
    let stem = &stem.to_lowercase();
    let words =
        SPLITS.iter().enumerate().flat_map(|(split, words)| words.iter().map(move |word| (split, *word)));
    let places =
        words.flat_map(|(split, word)| stem.match_indices(word).map(move |(at, _)| (at, split, word)));
    let best = places.min_by_key(|&(at, _, word)| {
        (
            stem[..at].ends_with(char::is_alphabetic),
            stem[at + word.len()..].starts_with(char::is_alphabetic),
            at,
        )
    });
    best.map(|(_, split, word)| (split, word))
}

/// The stem without the digits that vary, and without the separators that they leave dangling.
fn common_name(files: &[usize], names: &[FileName]) -> String {
    let stems: Vec<Vec<&str>> = files.iter().map(|&file| text::runs(&names[file].stem).collect()).collect();
    let (mut name, mut after_gap) = (String::new(), false);
    for (at, run) in stems[0].iter().enumerate() {
        let varies = stems.iter().any(|stem| stem.get(at) != Some(run));
        let is_dangling = after_gap && (name.is_empty() || name.ends_with(SEPARATORS));
        name += if varies {
            ""
        } else if is_dangling {
            run.trim_start_matches(SEPARATORS)
        } else {
            run
        };
        after_gap = varies;
    }
    let name = if files.len() > 1 { name.trim_end_matches(SEPARATORS) } else { &name };
    if name.is_empty() { "data".into() } else { name.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grouped<S: AsRef<str>>(files: impl IntoIterator<Item = S>) -> Vec<(String, String)> {
        let names: Vec<_> = files.into_iter().map(|name| FileName::parse(name.as_ref())).collect();
        let members = |files: &[usize]| {
            files.iter().map(|&file| names[file].full.as_str()).collect::<Vec<_>>().join(" ")
        };
        group(&names, true).iter().map(|group| (group.name.clone(), members(&group.files))).collect()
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
            .map(|stem| split_word(stem).unwrap().1);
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
