//! All the files that the sources hold, each once.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Component, Path, PathBuf};

use super::file_name::{Family, FileName};
use super::sidecars::{is_named_like_a_label_map, is_sidecar};
use crate::error::Result;
use crate::source::{Finder, Search, SharedSource, SourceFiles, is_url, normal_path};

/// Files with these endings are taken for something else, unless the user names them.
const OTHER_EXTENSIONS: [&str; 15] = [
    "toml", "jpg", "jpeg", "png", "txt", "json", "xml", "csv", "md", "pbtxt", "npy", "wav", "mp4", "py",
    "idx",
];
/// From the data's folder, these are where label maps are usually kept.
const LABEL_MAP_FOLDERS: [&str; 4] = ["..", "../data", "../annotations", "../labels"];

/// A file that may hold records.
pub struct Candidate {
    pub source: SharedSource,
    pub name: FileName,
    /// The user named this very file.
    pub is_named: bool,
}

/// Files of one folder whose names say that they belong together.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Kin<'a> {
    pub folder: &'a Path,
    pub family: Family<'a>,
}

impl Candidate {
    pub fn folder(&self) -> &Path {
        self.source.path().parent().unwrap_or(Path::new(""))
    }

    pub fn kin(&self) -> Kin<'_> {
        Kin { folder: self.folder(), family: self.name.family() }
    }

    pub fn has_other_extension(&self) -> bool {
        self.name.has_extension(&OTHER_EXTENSIONS)
    }

    /// Whether its name leaves open what it is, or the user is owed a sure answer.
    pub fn needs_a_look(&self) -> bool {
        self.is_named || !(self.name.says_tfrecord() || self.has_other_extension())
    }
}

#[derive(Default)]
pub struct Inventory {
    pub candidates: Vec<Candidate>,
    /// The deepest folder that holds all sources, as a normal path. None until there is a source.
    root: Option<PathBuf>,
    /// The folders of which every file is among the candidates.
    whole_folders: BTreeSet<PathBuf>,
    /// The folders below which every file is among the candidates.
    whole_trees: BTreeSet<PathBuf>,
    /// The candidates that are named like sidecars, by their folder.
    sidecars: BTreeMap<PathBuf, Vec<SharedSource>>,
    /// The first candidate of each folder that is named like a label map.
    label_maps: BTreeMap<PathBuf, PathBuf>,
}

impl Inventory {
    pub fn take(sources: &[PathBuf], finder: &mut Finder) -> Result<Self> {
        let mut inventory = Self::default();
        let mut seen = HashSet::new();
        for source in sources {
            let mut found = finder.find(source)?;
            found.files.retain(|file| seen.insert(file.id()));
            inventory.add(found);
        }
        Ok(inventory)
    }

    fn add(&mut self, found: SourceFiles) {
        self.widen_root(normal_path(&found.folder));
        if found.is_whole && !found.is_named {
            self.whole_trees.insert(found.folder);
        }
        for source in found.files {
            let candidate =
                Candidate { name: FileName::parse(&source.name()), source, is_named: found.is_named };
            let folder = candidate.folder();
            if found.is_whole && !self.whole_folders.contains(folder) {
                self.whole_folders.insert(folder.into());
            }
            if is_sidecar(candidate.source.path()) {
                self.sidecars.entry(folder.into()).or_default().push(candidate.source.clone());
            }
            if is_named_like_a_label_map(candidate.source.path()) {
                self.label_maps.entry(folder.into()).or_insert_with(|| candidate.source.path().into());
            }
            self.candidates.push(candidate);
        }
    }

    fn widen_root(&mut self, folder: PathBuf) {
        let Some(root) = &self.root else {
            self.root = Some(folder);
            return;
        };
        // A URL and a local path have nothing in common.
        let common = root.ancestors().find(|ancestor| folder.starts_with(ancestor)).unwrap_or(Path::new(""));
        self.root = Some(common.into());
    }

    /// The relative path at which a folder is shown.
    pub fn place_of(&self, folder: &Path) -> PathBuf {
        let folder = normal_path(folder);
        let root = self.root.as_deref().unwrap_or(Path::new(""));
        let below_root = folder.strip_prefix(root).unwrap_or(&folder);
        below_root.components().filter(|part| matches!(part, Component::Normal(_))).collect()
    }

    pub fn is_whole(&self, folder: &Path) -> bool {
        self.whole_folders.contains(folder)
    }

    /// Whether it lies within a folder that is being opened whole.
    pub fn is_listed(&self, folder: &Path) -> bool {
        !folder.ends_with("..") && folder.ancestors().any(|tree| self.whole_trees.contains(tree))
    }

    pub fn sidecars_in(
        &self,
        folder: &Path,
        finder: &Finder,
        is_wanted: impl FnMut(&Path) -> bool,
    ) -> Vec<SharedSource> {
        if self.is_whole(folder) {
            return self.listed_sidecars(folder, is_wanted);
        }
        finder.beside(folder, Search::Thorough, is_wanted)
    }

    pub fn sidecars_above_data(
        &self,
        folder: &Path,
        finder: &Finder,
        is_wanted: impl FnMut(&Path) -> bool,
    ) -> Vec<SharedSource> {
        if self.is_listed(folder) || self.is_whole(folder) {
            return self.listed_sidecars(folder, is_wanted);
        }
        finder.beside(folder, Search::Glance, is_wanted)
    }

    fn listed_sidecars(&self, folder: &Path, mut is_wanted: impl FnMut(&Path) -> bool) -> Vec<SharedSource> {
        let files = self.sidecars.get(folder).into_iter().flatten();
        files.filter(|file| is_wanted(file.path())).cloned().collect()
    }

    /// Whether a folder has a sidecar of this name, as far as that can be told without a request.
    pub fn is_known_to_hold(&self, folder: &Path, name: &str) -> bool {
        let path = folder.join(name);
        if !is_url(folder) {
            return path.is_file();
        }
        self.sidecars.get(folder).is_some_and(|files| files.iter().any(|file| file.path() == path))
    }

    /// A label map in a folder near the data's, which is suggested to the user and never applied.
    pub fn label_map_near(&self, folder: &Path, finder: &Finder) -> Option<PathBuf> {
        for (other_folder, label_map) in &self.label_maps {
            let is_near = other_folder.parent().is_some_and(|parent| folder.starts_with(parent));
            if is_near && other_folder != folder {
                return Some(label_map.clone());
            }
        }
        if is_url(folder) {
            return None;
        }
        LABEL_MAP_FOLDERS.iter().find_map(|usual| {
            let files = finder.beside(&folder.join(usual), Search::Glance, is_named_like_a_label_map);
            Some(files.first()?.path().to_owned())
        })
    }
}
