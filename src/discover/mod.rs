//! From sources to datasets.

mod file_name;
mod group;
mod sidecars;
mod sift;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use crate::container::Shard;
use crate::dataset::{Dataset, Notice, NoticeKind};
use crate::error::{Error, Result};
use crate::meaning::sidecars::LabelMap;
use crate::meaning::{Hint, Rules};
use crate::message::load_descriptor;
use crate::options::{Derived, Options};
use crate::runtime::Runtime;
use crate::runtime::text::{self, counted};
use crate::runtime::text::{shown, without_secrets};
use crate::source::{Finder, LocalFile, SharedSource, is_url};
use file_name::FileName;
pub use group::split_word;
use group::{Group, group};
use sidecars::Sidecars;
use sift::{Candidate, Verdict, sift};

/// Beside a file's folder, these are where label maps are usually kept.
const LABEL_MAP_FOLDERS: [&str; 4] = ["..", "../data", "../annotations", "../labels"];

pub struct Discovery {
    /// Each with its place below the root, which is empty if it is the only one.
    pub datasets: Vec<(PathBuf, Dataset)>,
    /// What was joined on a guess, in words.
    pub joins: Vec<String>,
}

/// The files that the sources hold.
#[derive(Default)]
struct Found {
    candidates: Vec<Candidate>,
    root: Option<PathBuf>,
    /// Folders whose sidecars are among the candidates.
    listed: BTreeSet<PathBuf>,
}

/// By `deadline`, files that are named like TFRecords are taken at their word.
pub fn discover(
    sources: &[PathBuf],
    options: &Options,
    runtime: &Arc<Runtime>,
    deadline: Option<Instant>,
) -> Result<Discovery> {
    let mut finder = Finder { runtime, anonymous: options.anonymous, unreadable: Vec::new() };
    let maker = RuleMaker::new(options, &mut finder)?;
    let found = find(sources, &mut finder)?;
    let verdicts = sift(&found.candidates, deadline, runtime);
    let mut folders = BTreeMap::<&Path, Vec<&Candidate>>::new();
    let mut lost = unreadable_data(&finder);
    for (candidate, verdict) in found.candidates.iter().zip(&verdicts) {
        match verdict {
            Verdict::Data => folders.entry(candidate.folder()).or_default().push(candidate),
            Verdict::Lost(cause) => lost.push(Notice {
                kind: NoticeKind::Unreadable,
                file: candidate.source.path().into(),
                cause: cause.clone(),
            }),
            Verdict::Other(_) => {}
        }
    }
    if folders.is_empty() {
        return Err(nothing_found(sources, &found.candidates, &verdicts, &lost));
    }
    let mut folders: Vec<_> = folders.into_iter().collect();
    folders.sort_by(|a, b| text::natural_order(&a.0.to_string_lossy(), &b.0.to_string_lossy()));
    let mut discovery = Discovery { datasets: Vec::new(), joins: Vec::new() };
    let mut sidecar_files = BTreeMap::<&Path, Vec<SharedSource>>::new();
    for candidate in found.candidates.iter().filter(|it| sidecars::is_sidecar(it.source.path())) {
        sidecar_files.entry(candidate.folder()).or_default().push(candidate.source.clone());
    }
    let above_data: BTreeSet<PathBuf> = folders
        .iter()
        .flat_map(|(folder, _)| {
            found.below_root(folder).ancestors().skip(1).map(Path::to_owned).collect::<Vec<_>>()
        })
        .collect();
    for (folder, files) in &folders {
        let beside = match found.listed.contains(*folder) {
            true => sidecar_files.get(folder).cloned().unwrap_or_default(),
            false => finder.beside(folder, sidecars::is_sidecar),
        };
        let mut sidecars = Sidecars::read(&beside, maker.label_map.is_none());
        let groups =
            group(&files.iter().map(|file| file.name.clone()).collect::<Vec<_>>(), !options.no_merge);
        let place = found.below_root(folder);
        let is_the_folder = groups.len() == 1 && !above_data.contains(&place);
        for Group { name, files: members, is_guess } in groups {
            let members: Vec<&Candidate> = members.iter().map(|&at| files[at]).collect();
            if is_guess && !options.merge {
                let (count, names) = (
                    counted(members.len(), "file"),
                    text::first_few(members.iter().map(|it| &it.name.full), 3),
                );
                discovery.joins.push(text::printable(format!(
                    "Joined {count} as {name}: {names}. --no-merge keeps them apart."
                )));
            }
            let place = if is_the_folder { place.clone() } else { place.join(&name) };
            let mut dataset = assemble(name, &members, &sidecars, &maker, &finder);
            dataset.notices.append(&mut sidecars.notices);
            dataset.notices.extend(lost.extract_if(.., |notice| members[0].is_kin_of(&notice.file)));
            if dataset.rules.label_map.is_none() {
                dataset.suggested_label_map = distant_label_map(folder, &sidecar_files, &finder);
            }
            discovery.datasets.push((place, dataset));
        }
    }
    discovery.datasets[0].1.notices.append(&mut lost);
    if options.merge {
        discovery.merge(runtime);
    }
    if let [(place, _)] = &mut discovery.datasets[..] {
        place.clear();
    }
    Ok(discovery)
}

fn find(sources: &[PathBuf], finder: &mut Finder) -> Result<Found> {
    let (mut found, mut seen) = (Found::default(), BTreeSet::new());
    for source in sources {
        let listing = finder.find(source)?;
        let folder = normal(&listing.folder);
        let common = |root: &PathBuf| {
            root.ancestors().find(|it| folder.starts_with(it)).unwrap_or(Path::new("")).to_owned()
        };
        found.root = Some(found.root.as_ref().map_or_else(|| folder.clone(), common));
        // Web URLs that differ only in their query look alike, and are different files.
        for source in listing
            .files
            .into_iter()
            .filter(|file| seen.insert(normal(file.path())) || file.path().starts_with("https:"))
        {
            let candidate =
                Candidate { name: FileName::parse(&source.name()), source, is_named: listing.is_named };
            if listing.is_whole && !found.listed.contains(candidate.folder()) {
                found.listed.insert(candidate.folder().into());
            }
            found.candidates.push(candidate);
        }
    }
    Ok(found)
}

/// An absolute path without `..`, so that paths can be compared.
fn normal(path: &Path) -> PathBuf {
    let absolute = if is_url(path) {
        path.into()
    } else {
        std::path::absolute(Path::new(".").join(path)).unwrap_or_default()
    };
    let mut normal = PathBuf::new();
    for component in absolute.components() {
        match component {
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

impl Found {
    fn below_root(&self, folder: &Path) -> PathBuf {
        let folder = normal(folder);
        let below = self.root.as_ref().and_then(|root| folder.strip_prefix(root).ok()).unwrap_or(&folder);
        below.components().filter(|part| matches!(part, Component::Normal(_))).collect()
    }
}

impl Candidate {
    fn is_kin_of(&self, path: &Path) -> bool {
        let name = FileName::parse(&path.file_name().unwrap_or_default().to_string_lossy());
        path.parent() == Some(self.folder()) && name.family() == self.name.family()
    }
}

impl Discovery {
    /// The first dataset's sidecars speak for all.
    fn merge(&mut self, runtime: &Arc<Runtime>) {
        let parts: Vec<Dataset> = self.datasets.drain(..).map(|(_, dataset)| dataset).collect();
        let members = parts.iter().flat_map(|part| part.shards.iter().cloned()).collect();
        if parts.iter().any(|part| part.fingerprint() != parts[0].fingerprint()) {
            runtime.warn(
                "the merged files have different label maps or metadata; those of the first are used".into(),
            );
        }
        let mut merged = Dataset::new("data".into(), members, parts[0].rules.clone(), runtime);
        merged.notices = parts.into_iter().flat_map(|part| part.notices).collect();
        self.datasets.push((PathBuf::new(), merged));
    }
}

/// The part of the rules that comes from the options.
struct RuleMaker<'a> {
    options: &'a Options,
    hints: Vec<Hint>,
    label_map: Option<Arc<LabelMap>>,
    descriptor: Option<prost_reflect::MessageDescriptor>,
}

impl<'a> RuleMaker<'a> {
    fn new(options: &'a Options, finder: &mut Finder) -> Result<Self> {
        let hints =
            options.hints.iter().map(|hint| hint.parse().map_err(Error::input)).collect::<Result<_>>()?;
        let mut open = |path: &PathBuf| match is_url(path) {
            true => finder.find(path).map(|mut listing| listing.files.swap_remove(0)),
            false => LocalFile::named(path, finder.runtime),
        };
        let label_map =
            options.label_map.as_ref().map(|path| sidecars::named_label_map(&open(path)?)).transpose()?;
        let name = options.message.as_deref().unwrap_or_default();
        let descriptor =
            options.proto.as_ref().map(|path| load_descriptor(&open(path)?, name)).transpose()?;
        Ok(Self { options, hints, label_map: label_map.map(Arc::new), descriptor })
    }

    fn rules(&self, dataset: &str, sidecars: &Sidecars) -> Rules {
        let mut rules = Rules {
            metadata: sidecars.metadata.clone(),
            label_map: self.label_map.clone().or_else(|| sidecars.label_map_for(dataset)),
            image_key: self.options.image_key.clone(),
            class_key: self.options.class_key.clone(),
            lists_derived: self.options.derived != Some(Derived::Hide),
            ..Rules::default()
        };
        rules.parser.descriptor = self.descriptor.clone();
        rules.with_hints(self.hints.clone())
    }
}

fn assemble(
    name: String,
    files: &[&Candidate],
    sidecars: &Sidecars,
    maker: &RuleMaker,
    finder: &Finder,
) -> Dataset {
    let (first, runtime) = (files[0], finder.runtime);
    let split = sidecars.split_for(&first.name.stem).filter(|_| first.name.shard.is_some());
    let member = |file: &&Candidate| {
        let stated = split
            .zip(file.name.shard)
            .filter(|(split, (_, count))| split.shard_lengths.len() as u64 == *count);
        let stated_count =
            stated.and_then(|(split, (number, _))| split.shard_lengths.get(number as usize).copied());
        Arc::new(Shard::new(file.source.clone(), stated_count, runtime))
    };
    let rules = maker.rules(&name, sidecars);
    if rules.label_map.is_none() && sidecars.label_maps.len() > 1 {
        let names = text::first_few(sidecars.label_maps.iter().map(|map| text::printable(&map.origin)), 4);
        runtime
            .warn(format!("several label maps lie beside the data ({names}); choose one with --label-map"));
    }
    let mut dataset = Dataset::new(name, files.iter().map(member).collect(), rules.into(), runtime);
    // Someone who names one shard, or asks for each on its own, does not miss the others.
    let wants_all = !(maker.options.no_merge || files.len() == 1 && first.is_named);
    if let Some((_, count)) = first.name.shard.filter(|_| wants_all) {
        let mut notice =
            |kind, cause| dataset.notices.push(Notice { kind, file: first.source.path().into(), cause });
        let present: BTreeSet<u64> = files.iter().filter_map(|file| Some(file.name.shard?.0)).collect();
        // A few writers count from 1.
        let from = u64::from(present.contains(&count) && !present.contains(&0));
        if let missing @ 1.. = count.saturating_sub(present.len() as u64) {
            let numbers = (from..).filter(|number| !present.contains(number)).take(missing.min(8) as usize);
            let numbers = numbers.map(|number| format!("{number:05}")).collect::<Vec<_>>().join(", ");
            let (more, verb) =
                (if missing > 8 { ", ..." } else { "" }, if missing == 1 { "is" } else { "are" });
            notice(
                NoticeKind::MissingShard,
                format!("{missing} of its set's {count} shards {verb} missing ({numbers}{more})"),
            );
        }
        if let Some(stated) =
            split.map(|split| split.shard_lengths.len()).filter(|&stated| stated as u64 != count)
        {
            notice(
                NoticeKind::WrongCount,
                format!("its name says {count} shards, but dataset_info.json says {stated}"),
            );
        }
    }
    dataset
}

/// Folders and files that could not be looked into, unless their name says that they are no data.
fn unreadable_data(finder: &Finder) -> Vec<Notice> {
    let may_be_data = |(path, _): &&(PathBuf, String)| {
        path.as_os_str().as_encoded_bytes().ends_with(b"/") && !path.ends_with("lost+found")
            || FileName::parse(&path.file_name().unwrap_or_default().to_string_lossy()).says_tfrecord()
    };
    let notice = |(file, cause): &(PathBuf, String)| Notice {
        kind: NoticeKind::Unreadable,
        file: file.clone(),
        cause: cause.clone(),
    };
    finder.unreadable.iter().filter(may_be_data).map(notice).collect()
}

fn distant_label_map(
    folder: &Path,
    listed: &BTreeMap<&Path, Vec<SharedSource>>,
    finder: &Finder,
) -> Option<PathBuf> {
    let is_label_map = |file: &SharedSource| {
        file.path().parent() != Some(folder) && sidecars::is_named_like_a_label_map(file.path())
    };
    let near = LABEL_MAP_FOLDERS
        .iter()
        .filter(|_| !is_url(folder))
        .flat_map(|it| finder.beside(&folder.join(it), sidecars::is_named_like_a_label_map));
    let cousins =
        listed.iter().filter(|(other, _)| other.parent().is_some_and(|parent| folder.starts_with(parent)));
    cousins
        .flat_map(|(_, files)| files.iter().cloned())
        .chain(near)
        .find(is_label_map)
        .map(|file| file.path().into())
}

fn nothing_found(
    sources: &[PathBuf],
    candidates: &[Candidate],
    verdicts: &[Verdict],
    lost: &[Notice],
) -> Error {
    let others = candidates.iter().zip(verdicts).filter_map(|(candidate, verdict)| match verdict {
        Verdict::Other(what) => Some((candidate.source.path(), what)),
        _ => None,
    });
    let mut all: Vec<_> = lost.iter().map(|notice| (&*notice.file, &notice.cause)).chain(others).collect();
    if let ([(file, cause)], [Candidate { is_named: true, .. }]) = (&all[..], candidates) {
        return Error::input(format!("{}: {cause}", shown(file)));
    }
    all.sort_by_key(|(_, cause)| cause.ends_with("a text file"));
    let describe = |(file, cause): &(&Path, &String)| {
        format!(
            "{} ({})",
            shown(Path::new(file.file_name().unwrap_or_default())),
            cause.trim_start_matches("not a TFRecord: it is ")
        )
    };
    let held = if all.is_empty() {
        "it is empty".into()
    } else {
        format!("it holds {}", text::first_few(all.iter().map(describe), 3))
    };
    let sources = text::first_few(
        sources.iter().map(|source| text::printable(without_secrets(&source.to_string_lossy()))),
        3,
    );
    Error::input(format!("{sources}: no TFRecord file found; {held}"))
}
