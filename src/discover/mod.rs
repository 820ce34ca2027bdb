//! From sources to datasets.
//!
//! The files that the sources hold are listed, looked into, and sifted for TFRecords. Those of each
//! folder are then grouped by name, and each group becomes a dataset with that folder's sidecars.

mod file_name;
mod group;
mod hints_search;
mod inventory;
mod probe;
mod rejection;
mod rule_maker;
mod shard_set;
mod sidecars;
mod sift;
mod statements;
mod variant;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use file_name::FileName;
use group::{DEFAULT_NAME, Joining, SplitWord, group, name_of_its_set};
use hints_search::{FolderHints, HintsSearch, LoadedHints};
use inventory::{Candidate, Inventory};
use probe::{fail_if_unreachable, probe_all};
use rejection::{RejectedFile, nothing_found};
use rule_maker::RuleMaker;
use sidecars::{FolderSidecars, SidecarSearch};
use sift::{Sifted, sift};

use crate::container::Shard;
use crate::dataset::{Dataset, Notice};
use crate::error::Result;
use crate::options::Options;
use crate::runtime::Runtime;
use crate::runtime::text::{self, counted};
use crate::source::{Finder, name_of};

#[derive(Default)]
pub struct Discovery {
    pub datasets: Vec<FoundDataset>,
    /// What was joined on a guess, in words.
    pub joins: Vec<String>,
}

pub struct FoundDataset {
    /// Where it lies below the root. Empty if it is the only one.
    pub place: PathBuf,
    pub dataset: Dataset,
}

impl FoundDataset {
    fn name(&self) -> String {
        if self.place.as_os_str().is_empty() {
            self.dataset.name.clone()
        } else {
            self.place.to_string_lossy().into()
        }
    }
}

/// By `deadline`, files that are named like TFRecords are taken at their word.
pub fn discover(
    sources: &[PathBuf],
    options: &Options,
    runtime: &Arc<Runtime>,
    deadline: Option<Instant>,
) -> Result<Discovery> {
    let mut finder = Finder::new(runtime, options.anonymous);
    let rule_maker = RuleMaker::new(options, &finder)?;
    let named_hints = match &options.hints_file {
        Some(path) => Some(LoadedHints::load(&finder.named(path)?, &finder)?),
        None => None,
    };
    let inventory = Inventory::take(sources, &mut finder)?;
    let probes = probe_all(&inventory.candidates, deadline, runtime);
    fail_if_unreachable(&inventory.candidates, &probes)?;
    let Sifted { data, twins, lost, unrelated } = sift(&inventory.candidates, probes, &finder.unreadable);
    if !twins.is_empty() {
        let names = text::first_few(twins.iter().map(|twin| twin.source.shown()), 3);
        runtime.warn(format!(
            "TFRecords of the same name are read in place of {names}; to read such a file, name it"
        ));
    }
    if data.is_empty() {
        let rejected = lost.into_iter().chain(unrelated).collect();
        return Err(nothing_found(sources, &inventory.candidates, rejected));
    }

    let folders = by_folder(data, &inventory);
    let mut maker = DatasetMaker {
        options,
        finder: &finder,
        sidecar_search: SidecarSearch::new(&inventory, &finder, options.label_map.is_none()),
        hints_search: HintsSearch::new(named_hints, &inventory, &finder),
        rule_maker,
        inventory: &inventory,
        places_above_data: places_above(&folders),
        lost: lost.into_iter().map(RejectedFile::into_notice).collect(),
        discovery: Discovery::default(),
    };
    for folder in &folders {
        maker.add_folder(folder)?;
    }
    Ok(maker.finish())
}

/// The word with which a name says which split it is.
pub fn split_word(name: &str) -> Option<&'static str> {
    SplitWord::find(name).map(|found| found.word)
}

/// A folder that has TFRecords directly in it.
struct DataFolder<'a> {
    path: &'a Path,
    /// Where it is shown, below the root.
    place: PathBuf,
    files: Vec<&'a Candidate>,
}

fn by_folder<'a>(data: Vec<&'a Candidate>, inventory: &Inventory) -> Vec<DataFolder<'a>> {
    let mut files_by_path = BTreeMap::<&Path, Vec<&Candidate>>::new();
    for file in data {
        files_by_path.entry(file.folder()).or_default().push(file);
    }
    let mut folders = Vec::new();
    for (path, files) in files_by_path {
        folders.push(DataFolder { path, place: inventory.place_of(path), files });
    }
    folders.sort_by(|a, b| text::natural_order(&a.path.to_string_lossy(), &b.path.to_string_lossy()));
    folders
}

fn places_above(folders: &[DataFolder]) -> BTreeSet<PathBuf> {
    folders.iter().flat_map(|folder| folder.place.ancestors().skip(1)).map(Path::to_owned).collect()
}

struct DatasetMaker<'a> {
    options: &'a Options,
    finder: &'a Finder<'a>,
    sidecar_search: SidecarSearch<'a>,
    hints_search: HintsSearch<'a>,
    rule_maker: RuleMaker,
    inventory: &'a Inventory,
    /// The places that have a folder of data somewhere below them.
    places_above_data: BTreeSet<PathBuf>,
    /// Of the files that may be lost data, those that no dataset has claimed yet.
    lost: Vec<Notice>,
    discovery: Discovery,
}

impl<'a> DatasetMaker<'a> {
    fn add_folder(&mut self, folder: &DataFolder<'a>) -> Result<()> {
        let names: Vec<&FileName> = folder.files.iter().map(|file| &file.name).collect();
        let joining = if self.options.no_merge { Joining::Never } else { Joining::ByName };
        let groups = group(&names, joining);
        let first_files = groups.iter().map(|group| names[group.files[0]].full.as_str());
        let mut sidecars = self.sidecar_search.beside(folder.path, first_files)?;
        let hints = self.hints_search.of_folder(folder.path, &sidecars, &mut self.sidecar_search)?;
        // A lone dataset takes its folder's place, unless other datasets need that to be a folder.
        let takes_folders_place = groups.len() == 1 && !self.places_above_data.contains(&folder.place);

        for group in groups {
            let files: Vec<&Candidate> = group.files.iter().map(|&file| folder.files[file]).collect();
            if group.is_guess && !self.options.merge {
                self.discovery.joins.push(describe_join(&group.name, &files));
            }
            let place =
                if takes_folders_place { folder.place.clone() } else { folder.place.join(&group.name) };
            let mut dataset = self.assemble(group.name, &files, &sidecars, hints.as_ref())?;
            if !takes_folders_place {
                dataset.former_name = group.former_name;
            }
            // The folder's first dataset takes these, so that each is told once.
            dataset.notices.append(&mut sidecars.notices);
            dataset.notices.extend(self.lost.extract_if(.., |notice| is_kin(files[0], &notice.file)));
            if dataset.rules.label_map.is_none() {
                dataset.suggested_label_map = self.inventory.label_map_near(folder.path, self.finder);
            }
            self.discovery.datasets.push(FoundDataset { place, dataset });
        }
        self.sidecar_search.warn_of_unused(folder.path, &sidecars);
        Ok(())
    }

    fn assemble(
        &mut self,
        name: String,
        files: &[&'a Candidate],
        sidecars: &FolderSidecars,
        hints: Option<&FolderHints>,
    ) -> Result<Dataset> {
        let runtime = self.finder.runtime;
        let mut own = self.sidecar_search.of_dataset(files, sidecars)?;
        own.about.remarks.extend(hints.map(|hints| hints.remark.clone()));
        let may_be_a_part = self.options.no_merge || !self.inventory.is_whole(files[0].folder());
        let whole = if may_be_a_part { name_of_its_set(&files[0].name) } else { name.clone() };
        let stated = hints.map(|hints| hints.of_dataset(&[&name, &whole])).unwrap_or_default();
        let rules = self.rule_maker.rules(&name, stated, own.metadata, sidecars)?;
        if rules.label_map.is_none() && sidecars.label_maps.len() > 1 {
            let names =
                text::first_few(sidecars.label_maps.iter().map(|map| text::printable(&map.origin)), 4);
            runtime.warn(format!(
                "several label maps lie beside the data ({names}); choose one with --label-map"
            ));
        }

        own.about.files.extend(rules.label_map.as_ref().and_then(|map| sidecars.file_of(map)).cloned());

        let first = files[0];
        let split = own.split.as_ref();
        let mut shards = Vec::new();
        for file in files {
            let stated_records = shard_set::stated_records(&file.name, split);
            let mut shard = Shard::new(file.source.clone(), stated_records, runtime);
            shard.may_be_empty = sidecars.marks_finished_job;
            shards.push(Arc::new(shard));
        }
        let mut dataset = Dataset::new(name, shards, rules.into(), runtime);
        dataset.about = own.about.into();
        dataset.notices = own.notices;

        // Someone who names one shard, or asks for each on its own, does not miss the others.
        let is_one_named_file = files.len() == 1 && first.is_named;
        if !is_one_named_file && !self.options.no_merge {
            dataset.notices.extend(shard_set::notices(files, split));
        }
        Ok(dataset)
    }

    fn finish(self) -> Discovery {
        let Self { options, finder, hints_search, lost, mut discovery, .. } = self;
        let names: Vec<String> = discovery.datasets.iter().map(FoundDataset::name).collect();
        hints_search.warn_of_unused_sections(&names);
        let first = discovery.datasets.first_mut().expect("every file of data is in a dataset");
        first.dataset.notices.extend(lost);
        if options.merge {
            let parts = discovery.datasets.into_iter().map(|found| found.dataset).collect();
            let dataset = merge(parts, finder.runtime);
            discovery.datasets = vec![FoundDataset { place: PathBuf::new(), dataset }];
        }
        if let [only] = &mut discovery.datasets[..] {
            only.place.clear();
        }
        discovery
    }
}

fn is_kin(file: &Candidate, other: &Path) -> bool {
    other.parent() == Some(file.folder()) && FileName::parse(&name_of(other)).family() == file.name.family()
}

fn describe_join(dataset: &str, files: &[&Candidate]) -> String {
    let count = counted(files.len(), "file");
    let names = text::first_few(files.iter().map(|file| &file.name.full), 3);
    text::printable(format!("Joined {count} as {dataset}: {names}. --no-merge keeps them apart."))
}

/// The first dataset's sidecars speak for all.
fn merge(parts: Vec<Dataset>, runtime: &Arc<Runtime>) -> Dataset {
    let first = &parts[0];
    if parts.iter().any(|part| part.fingerprint() != first.fingerprint()) {
        runtime.warn(
            "the merged files have different hints, label maps or metadata; those of the first are used"
                .into(),
        );
    }
    let shards = parts.iter().flat_map(|part| part.shards.iter().cloned()).collect();
    let mut merged = Dataset::new(DEFAULT_NAME.into(), shards, first.rules.clone(), runtime);
    merged.about = first.about.clone();
    merged.suggested_label_map = first.suggested_label_map.clone();
    merged.notices = parts.into_iter().flat_map(|part| part.notices).collect();
    merged
}
