//! TFDS's `dataset_info.json`: what the dataset is, and which files and how many records each split has.

use std::path::Path;

use serde_json::Value;

use super::json::{self, member};
use crate::meaning::declaration::Dim;
use crate::runtime::limits;

/// No real shard has this many records, and sums of smaller counts cannot overflow.
const ABSURD_SHARD_LENGTH: u64 = 1 << 36;
const USUAL_TEMPLATE: &str = "{DATASET}-{SPLIT}.";
/// These are the names of files, and filling one into the other must not multiply them.
const LONGEST_NAME: usize = 1024;

pub struct TfdsInfo {
    /// `mnist 3.0.1`, or `voc/2007 4.0.0`.
    pub title: String,
    pub description: String,
    pub homepage: String,
    pub license: String,
    pub citation: String,
    splits: Vec<Split>,
    /// The shapes of decoded features, which the oldest versions state only here.
    pub(super) shapes: Vec<StatedShape>,
}

#[derive(Clone)]
pub struct Split {
    name: String,
    /// Empty if they are not stated.
    pub shard_lengths: Vec<u64>,
    /// What the paths of its files start with, below the folder of the metadata.
    path_start: String,
}

pub(super) struct StatedShape {
    pub key: String,
    pub dims: Vec<Dim>,
}

impl TfdsInfo {
    /// None for any other file of that name, such as that of Hugging Face.
    pub fn read(info: &Value) -> Option<Self> {
        let text = |value: &Value| json::string(value).trim().to_owned();
        let splits = member(info, "splits");
        let is_versioned = member(info, "name").is_string() && member(info, "version").is_string();
        let is_of_tfds = if splits.is_null() { is_versioned } else { splits.is_array() };
        if !is_of_tfds {
            return None;
        }
        let descriptions = ["description", "configDescription"].map(|name| text(member(info, name)));
        let urls = json::elements(member(member(info, "location"), "urls"));
        let features = json::elements(member(member(info, "schema"), "feature"));
        Some(Self {
            title: title(info),
            description: descriptions.join("\n\n").trim().into(),
            homepage: urls.first().map_or(String::new(), text),
            license: text(member(member(info, "redistributionInfo"), "license")),
            citation: text(member(info, "citation")),
            splits: json::elements(splits).iter().filter_map(|split| Split::read(split, info)).collect(),
            shapes: features.iter().filter_map(stated_shape).collect(),
        })
    }

    /// The split that a file is of, by its path below the folder of the metadata.
    pub fn split_at(&self, path: &Path) -> Option<&Split> {
        let path = path.to_str()?;
        let name = path.rsplit('/').next()?;
        // People also move the files of each split into a folder.
        let holds =
            |split: &&Split| path.starts_with(&split.path_start) || name.starts_with(&split.path_start);
        let is_told_by_its_start = |split: &&Split| split.path_start.contains(&split.name);
        self.splits
            .iter()
            .filter(is_told_by_its_start)
            .filter(holds)
            .max_by_key(|split| split.path_start.len())
    }

    /// The split whose shards have this stem: `mnist-train` is `train`.
    pub fn split_named_in(&self, stem: &str) -> Option<&Split> {
        let ends_the_stem = |split: &&Split| {
            let Some(before) = stem.strip_suffix(&split.name) else { return false };
            before.is_empty() || before.ends_with('-')
        };
        self.splits.iter().filter(ends_the_stem).max_by_key(|split| split.name.len())
    }
}

fn title(info: &Value) -> String {
    let mut title = json::string(member(info, "name")).to_owned();
    for (separator, name) in [("/", "configName"), (" ", "version")] {
        if let Some(part) = member(info, name).as_str() {
            title.extend([separator, part]);
        }
    }
    title
}

impl Split {
    fn read(split: &Value, info: &Value) -> Option<Self> {
        let name = member(split, "name").as_str()?;
        let dataset = json::string(member(info, "name"));
        let template = member(split, "filepathTemplate").as_str().unwrap_or(USUAL_TEMPLATE);
        if name.len() + dataset.len() + template.len() > LONGEST_NAME {
            return None;
        }
        let filled = template.replace("{DATASET}", dataset).replace("{SPLIT}", name);
        let filled = filled.replace("{FILEFORMAT}", "tfrecord");
        // What is left to fill in are the numbers of the shard.
        let path_start = filled.split('{').next()?.to_owned();
        Some(Self { name: name.into(), shard_lengths: shard_lengths(split).unwrap_or_default(), path_start })
    }
}

fn shard_lengths(split: &Value) -> Option<Vec<u64>> {
    let plausible = |length: &Value| json::count(length).filter(|&length| length < ABSURD_SHARD_LENGTH);
    json::elements(member(split, "shardLengths")).iter().map(plausible).collect()
}

fn stated_shape(feature: &Value) -> Option<StatedShape> {
    let key = member(feature, "name").as_str()?;
    let sizes = json::elements(member(member(feature, "shape"), "dim"));
    let dims: Vec<Dim> = sizes.iter().map(|dim| json::dim(member(dim, "size"))).collect();
    if dims.is_empty() || dims.len() > limits::DIMENSIONS {
        return None;
    }
    Some(StatedShape { key: key.into(), dims })
}
