//! What a file's name says of it as a sidecar, and which of many files are worth a look.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crate::discover::group::SEPARATORS;
use crate::meaning::sidecars::HINTS_FILE_NAME;
use crate::runtime::text;
use crate::source::{is_url, name_of};

pub const LABELS_ENDING: &str = ".labels.txt";
pub const IMAGE_ENDING: &str = ".image.json";
pub const INFO_NAME: &str = "dataset_info.json";

const LOCAL_ALLOWANCE: Allowance = Allowance { namesakes: 4096, others: 256, of_one_family: 16 };
/// Each look is a request.
const REMOTE_ALLOWANCE: Allowance = Allowance { namesakes: 64, others: 16, of_one_family: 2 };

#[derive(Clone, Copy, PartialEq)]
pub enum SidecarName {
    TfdsFeatures,
    TfdsInfo,
    /// Class names, which are read only if they may be wanted.
    TfdsLabels,
    TfdsImage,
    Mixer,
    /// Its writers use this name, and so do many other programs. The word tells the two apart.
    Usual {
        word: &'static str,
    },
    /// A label map, or any other message in protobuf's text format.
    TextProto,
    SuccessMarker,
    Hints,
    /// Only its content can tell.
    Other,
}

impl SidecarName {
    pub fn of(path: &Path) -> Option<Self> {
        Some(match lower_name(path).as_str() {
            "features.json" => Self::TfdsFeatures,
            INFO_NAME => Self::TfdsInfo,
            "_success" => Self::SuccessMarker,
            HINTS_FILE_NAME => Self::Hints,
            "meta.json" => Self::Usual { word: "\"dtype\"" },
            "metadata.json" => Self::Usual { word: "\"bounds\"" },
            "statistics.json" => Self::Usual { word: "\"num_targets\"" },
            "dataset_spec.json" => Self::Usual { word: "_per_" },
            "graph_schema.pbtxt" => Self::Usual { word: "node_sets" },
            name if name.ends_with(LABELS_ENDING) => Self::TfdsLabels,
            name if name.ends_with(IMAGE_ENDING) => Self::TfdsImage,
            name if name.ends_with("mixer.json") => Self::Mixer,
            name if name.ends_with(".pbtxt") => Self::TextProto,
            name if [".json", ".spec", ".textproto"].iter().any(|ending| name.ends_with(ending)) => {
                Self::Other
            }
            _ => return None,
        })
    }
}

pub fn lower_name(path: &Path) -> String {
    name_of(path).to_lowercase()
}

pub fn is_sidecar(path: &Path) -> bool {
    SidecarName::of(path).is_some()
}

pub fn is_named_like_a_label_map(path: &Path) -> bool {
    let name = lower_name(path);
    name.ends_with(".pbtxt") && name.contains("label")
}

/// How the names of its own data files start: `scene` for `scene.json` and `scene-mixer.json`.
pub fn stem_of(sidecar: &Path) -> String {
    let name = lower_name(sidecar);
    let stem = name.rsplit_once('.').map_or(&name[..], |(stem, _)| stem);
    stem.strip_suffix("mixer").unwrap_or(stem).trim_end_matches(SEPARATORS).into()
}

/// The stems that a sidecar named after this data file may have, the longest first.
pub fn stems_for(data_file: &str) -> Vec<String> {
    let name = data_file.to_lowercase();
    let mut stems = vec![name.clone()];
    for (end, _) in name.rmatch_indices(SEPARATORS) {
        stems.push(name[..end].into());
        // Earth Engine may put a file's number right after the prefix.
        stems.push(name[..end].trim_end_matches(|c: char| c.is_ascii_digit()).into());
    }
    stems.retain(|stem| !stem.is_empty());
    stems
}

/// The same for names that differ only in digits.
pub fn family_of(path: &Path) -> String {
    text::runs(&lower_name(path)).map(|run| if text::is_digits(run) { "0" } else { run }).collect()
}

#[derive(Clone, Copy)]
struct Allowance {
    /// Files that are named after the data.
    namesakes: usize,
    others: usize,
    of_one_family: usize,
}

/// Picks the files of a folder to look into, which may have a JSON file for each of a million pictures.
pub struct Shortlist {
    left: Allowance,
    /// Those of the sidecars that would be named after the data.
    stems: HashSet<String>,
    taken_by_family: HashMap<String, usize>,
    /// There, every mixer file counts, and any text proto may be a label map.
    is_beside_data: bool,
}

impl Shortlist {
    /// `first_files` are the names of the first file of each dataset in the folder.
    pub fn beside<'a>(folder: &Path, first_files: impl Iterator<Item = &'a str>) -> Self {
        Self { stems: first_files.flat_map(stems_for).collect(), is_beside_data: true, ..Self::above(folder) }
    }

    pub fn above(folder: &Path) -> Self {
        Self {
            left: if is_url(folder) { REMOTE_ALLOWANCE } else { LOCAL_ALLOWANCE },
            stems: HashSet::new(),
            taken_by_family: HashMap::new(),
            is_beside_data: false,
        }
    }

    pub fn takes(&mut self, path: &Path) -> bool {
        match SidecarName::of(path) {
            None => false,
            Some(SidecarName::TextProto | SidecarName::Mixer) if self.is_beside_data => true,
            Some(
                SidecarName::TextProto | SidecarName::Mixer | SidecarName::TfdsImage | SidecarName::Other,
            ) => self.has_room_for(path),
            Some(_) => true,
        }
    }

    fn has_room_for(&mut self, path: &Path) -> bool {
        if self.left.namesakes > 0 && self.stems.contains(&stem_of(path)) {
            self.left.namesakes -= 1;
            return true;
        }
        if self.left.others == 0 {
            return false;
        }
        let taken = self.taken_by_family.entry(family_of(path)).or_default();
        if *taken == self.left.of_one_family {
            return false;
        }
        *taken += 1;
        self.left.others -= 1;
        true
    }
}
