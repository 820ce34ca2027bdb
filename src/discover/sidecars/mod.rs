//! Finding the label maps and metadata of each dataset.
//!
//! Names say which files are worth a look, content says what a file is, and the first records say
//! whether it applies. If nothing beside the data applies, the folder above gets its turn. A shard
//! must get the same rules whether it is opened alone or with its folder, or its scan would not be found.

mod choice;
mod folder;
mod names;
mod sample;

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use choice::Choice;
pub use folder::FolderSidecars;
use folder::{FolderReader, Misses, Outcome, Position};
use names::{INFO_NAME, Shortlist, SidecarName};
pub use names::{is_named_like_a_label_map, is_sidecar};
use sample::Sample;

use super::inventory::{Candidate, Inventory, Kin};
use crate::dataset::{About, Notice};
use crate::error::{Error, Result};
use crate::meaning::sidecars::{HINTS_FILE_NAME, LabelMap, Metadata, Split};
use crate::runtime::text::{printable, shown};
use crate::source::{Finder, SharedSource, is_url, normal_path};

/// How far below its metadata TFDS's `filepathTemplate` is followed.
const MOST_LEVELS: usize = 4;

/// The label map of `--label-map`. Unlike one that we found, it has to be readable.
pub fn named_label_map(file: &SharedSource) -> Result<LabelMap> {
    let bytes = file.read_sidecar()?;
    LabelMap::parse_any(&bytes, file.name()).map_err(|cause| Error::input(cause).about(file.shown()))
}

/// What the sidecars say of one dataset.
pub struct DatasetSidecars {
    pub metadata: Arc<Metadata>,
    pub split: Option<Split>,
    pub about: About,
    pub notices: Vec<Notice>,
}

pub struct SidecarSearch<'a> {
    inventory: &'a Inventory,
    finder: &'a Finder<'a>,
    wants_label_maps: bool,
    misses: Misses,
    /// Many folders of data may share one above them.
    folders_above: HashMap<PathBuf, Rc<FolderSidecars>>,
    /// By fingerprint, so that a thousand datasets share one set of class names.
    made_metadata: HashMap<[u8; 16], Arc<Metadata>>,
    /// Requests are slow, so one remote file speaks for its kin.
    last_remote_sample: Option<KinSample<'a>>,
}

struct KinSample<'a> {
    kin: Kin<'a>,
    sample: Rc<Sample>,
}

impl<'a> SidecarSearch<'a> {
    pub fn new(inventory: &'a Inventory, finder: &'a Finder<'a>, wants_label_maps: bool) -> Self {
        Self {
            inventory,
            finder,
            wants_label_maps,
            misses: Misses::default(),
            folders_above: HashMap::new(),
            made_metadata: HashMap::new(),
            last_remote_sample: None,
        }
    }

    /// `first_files` are the names of the first file of each dataset in the folder.
    pub fn beside<'n>(
        &mut self,
        folder: &Path,
        first_files: impl Iterator<Item = &'n str>,
    ) -> Result<FolderSidecars> {
        let mut shortlist = Shortlist::beside(folder, first_files);
        let files = self.inventory.sidecars_in(folder, self.finder, |path| shortlist.takes(path));
        FolderReader::new(&files, Position::Beside, self.wants_label_maps, &mut self.misses).read()
    }

    pub fn of_dataset(
        &mut self,
        files: &[&'a Candidate],
        beside: &FolderSidecars,
    ) -> Result<DatasetSidecars> {
        let first = files[0];
        let mut choice = Choice::new(files, self.finder.runtime);
        if let Some(last) = self.last_remote_sample.as_ref().filter(|last| last.kin == first.kin()) {
            choice.sample = Some(last.sample.clone());
        }
        choice.about.info = beside.info.clone();
        choice.consider(beside, 0)?;
        let split = match &beside.info {
            Some(info) => {
                let by_template = || info.split_at(first.name.full.as_ref());
                info.split_named_in(&first.name.stem).or_else(by_template).cloned()
            }
            None if choice.metadata.is_none() => self.look_above(first, &mut choice)?,
            None => None,
        };

        if let Some(sample) = choice.sample
            && first.source.facts().is_remote
        {
            self.last_remote_sample = Some(KinSample { kin: first.kin(), sample });
        }
        let metadata = self.shared(choice.metadata.unwrap_or_default());
        let split = split.filter(|split| first.name.shard.is_some() && !split.shard_lengths.is_empty());
        Ok(DatasetSidecars { metadata, split, about: choice.about, notices: choice.notices })
    }

    /// Gives the file's split, if TFDS's metadata up there has one for it.
    fn look_above(&mut self, file: &Candidate, choice: &mut Choice) -> Result<Option<Split>> {
        let mut folder = file.folder().to_owned();
        for levels in 1..=MOST_LEVELS {
            let Some(parent) = folder_above(&folder) else { break };
            folder = parent;
            if levels > 1 && !self.inventory.is_known_to_hold(&folder, INFO_NAME) {
                continue;
            }
            let above = self.above(&folder)?;
            let path = last_parts(file.source.path(), levels + 1);
            let split = above.info.as_ref().and_then(|info| info.split_at(&path));
            if split.is_some() {
                choice.about.info = above.info.clone();
            }
            if levels == 1 || split.is_some() {
                choice.consider(&above, levels)?;
            }
            if split.is_some() || choice.metadata.is_some() {
                return Ok(split.cloned());
            }
        }
        Ok(None)
    }

    /// The `tfr.toml` of a folder above the data.
    pub fn hints_file_above(&mut self, folder: &Path) -> Result<Option<SharedSource>> {
        if is_url(folder) {
            return Ok(self.above(folder)?.hints_file.clone());
        }
        // That folder may be huge, and one file needs no listing.
        Ok(self.finder.named(&folder.join(HINTS_FILE_NAME)).ok())
    }

    fn above(&mut self, folder: &Path) -> Result<Rc<FolderSidecars>> {
        if let Some(known) = self.folders_above.get(folder) {
            return Ok(known.clone());
        }
        let mut shortlist = Shortlist::above(folder);
        let files = self.inventory.sidecars_above_data(folder, self.finder, |path| shortlist.takes(path));
        let found = Rc::new(FolderReader::new(&files, Position::Above, false, &mut self.misses).read()?);
        for Notice { file, cause, .. } in &found.notices {
            self.finder.runtime.warn(format!("{}: {}", shown(file), printable(cause)));
        }
        self.folders_above.insert(folder.into(), found.clone());
        Ok(found)
    }

    fn shared(&mut self, metadata: Arc<Metadata>) -> Arc<Metadata> {
        let is_shared_already = Arc::strong_count(&metadata) > 1;
        if is_shared_already {
            return metadata;
        }
        self.made_metadata.entry(metadata.fingerprint()).or_insert(metadata).clone()
    }

    /// Call it when all the datasets of a folder have had their turn.
    pub fn warn_of_unused(&self, folder: &Path, beside: &FolderSidecars) {
        for file in &beside.metadata_files {
            // A file of any other name may belong to data that the user has not asked for.
            let is_for_this_data =
                self.inventory.is_whole(folder) || SidecarName::of(&file.path) != Some(SidecarName::Other);
            if file.outcome.get() == Outcome::OtherKeys && file.sidecar.is_unmistakable() && is_for_this_data
            {
                self.finder.runtime.warn(format!(
                    "{} is not applied: the records beside it lack what this metadata of {} describes",
                    shown(&file.path),
                    file.kind.writer()
                ));
            }
        }
    }
}

pub fn folder_above(folder: &Path) -> Option<PathBuf> {
    match folder.components().next_back() {
        Some(Component::Normal(_)) => {
            let parent = folder.parent()?;
            // Nothing is above a bucket.
            if is_url(folder) && !is_url(parent) { None } else { Some(parent.into()) }
        }
        Some(Component::RootDir) => None,
        _ => Some(folder.join("..")),
    }
}

/// `b/c` for two parts of `a/b/c`.
pub fn last_parts(path: &Path, count: usize) -> PathBuf {
    let path = normal_path(path);
    let parts: Vec<Component> = path.components().collect();
    parts[parts.len().saturating_sub(count)..].iter().collect()
}
