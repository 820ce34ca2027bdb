//! Reading the label maps and metadata of one folder.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;

use super::names::{self, IMAGE_ENDING, LABELS_ENDING, SidecarName, is_named_like_a_label_map, lower_name};
use crate::container::sole_payload;
use crate::dataset::{Notice, NoticeKind};
use crate::error::{Error, Result};
use crate::meaning::sidecars::{
    Document, LabelMap, OlderTfds, Recognised, Sidecar, SidecarKind, TfdsInfo, parse_json, recognise,
};
use crate::runtime::sync::Mutex;
use crate::runtime::{in_parallel, limits, text};
use crate::source::SharedSource;

/// Of all the files in a folder whose names say nothing.
const MOST_BYTES_TRIED: u64 = 8 << 20;
const REQUESTS_AT_ONCE: usize = 8;
/// A bucket may have thousands of folders, each with the same unrelated files.
const MOST_MISSES: usize = 64;
const MOST_MISSES_OF_FAMILY: usize = 4;
/// The label files of older TFDS that are read without a `features.json` that asks for them.
const MOST_LABEL_FILES: usize = 64;

/// Where a folder is, as seen from the data.
#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    Beside,
    Above,
}

/// What the sidecars of one folder say.
#[derive(Default)]
pub struct FolderSidecars {
    pub metadata_files: Vec<MetadataFile>,
    pub info: Option<Arc<TfdsInfo>>,
    pub label_maps: Vec<Arc<LabelMap>>,
    /// The file of each of those.
    label_map_files: Vec<SharedSource>,
    /// `tfr.toml`, which has not been read.
    pub hints_file: Option<SharedSource>,
    /// Hadoop or Spark finished writing here, and they write a part even for no records.
    pub marks_finished_job: bool,
    /// Of the sidecars that cannot be read.
    pub notices: Vec<Notice>,
}

pub struct MetadataFile {
    pub path: PathBuf,
    /// All that it is read from.
    pub files: Vec<SharedSource>,
    pub kind: SidecarKind,
    pub sidecar: Box<dyn Sidecar>,
    /// It lies beside the data under its writer's name, so the values that do not fit it are at fault.
    pub is_trusted: bool,
    pub outcome: Cell<Outcome>,
}

/// The most that has come of a file, for any dataset.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Untried,
    OtherKeys,
    /// It was applied, or the user has been told why not.
    Settled,
}

/// The remote files that were fetched in vain.
#[derive(Default)]
pub struct Misses {
    total: usize,
    by_family: HashMap<String, usize>,
}

impl Misses {
    fn add(&mut self, file: &SharedSource) {
        if file.facts().is_remote {
            self.total += 1;
            *self.by_family.entry(names::family_of(file.path())).or_default() += 1;
        }
    }

    fn rule_out(&self, file: &SharedSource, name: SidecarName) -> bool {
        let of_family = self.by_family.get(&names::family_of(file.path())).copied().unwrap_or(0);
        let are_too_many = name == SidecarName::Other && self.total >= MOST_MISSES;
        file.facts().is_remote && (are_too_many || of_family >= MOST_MISSES_OF_FAMILY)
    }
}

impl FolderSidecars {
    /// The one label map, or among several that differ the one named after the dataset.
    pub fn label_map_for(&self, dataset: &str) -> Option<Arc<LabelMap>> {
        let first = self.label_maps.first()?;
        if self.label_maps.iter().all(|map| map.items == first.items) {
            return Some(first.clone());
        }
        let own_name = format!("{dataset}_label_map.pbtxt").to_lowercase();
        self.label_maps.iter().find(|map| map.origin.to_lowercase() == own_name).cloned()
    }

    /// The file of a label map, if it is one of this folder's.
    pub fn file_of(&self, label_map: &Arc<LabelMap>) -> Option<&SharedSource> {
        let position = self.label_maps.iter().position(|own| Arc::ptr_eq(own, label_map))?;
        Some(&self.label_map_files[position])
    }
}

/// A sidecar that cannot be read becomes a notice, and the data still opens.
pub struct FolderReader<'a> {
    files: &'a [SharedSource],
    position: Position,
    /// They are not wanted if the user has named one.
    wants_label_maps: bool,
    misses: &'a mut Misses,
    older_tfds: OlderTfds,
    /// One of the files that `older_tfds` is made of.
    older_tfds_file: Option<PathBuf>,
    has_tfds_features: bool,
    /// Why a file of class names could not be fetched, if another try might succeed.
    passing_failure: OnceCell<Error>,
    found: FolderSidecars,
}

struct NamedFile<'a> {
    file: &'a SharedSource,
    name: SidecarName,
}

impl<'a> FolderReader<'a> {
    pub fn new(
        files: &'a [SharedSource],
        position: Position,
        wants_label_maps: bool,
        misses: &'a mut Misses,
    ) -> Self {
        Self {
            files,
            position,
            wants_label_maps,
            misses,
            older_tfds: OlderTfds::default(),
            older_tfds_file: None,
            has_tfds_features: false,
            passing_failure: OnceCell::new(),
            found: FolderSidecars::default(),
        }
    }

    pub fn read(mut self) -> Result<FolderSidecars> {
        let wanted = self.wanted_files();
        self.found.marks_finished_job = self.named(SidecarName::SuccessMarker).next().is_some();
        self.found.hints_file = self.named(SidecarName::Hints).next().cloned();
        // A few at a time, because each may be large.
        for batch in wanted.chunks(REQUESTS_AT_ONCE) {
            for (named, content) in batch.iter().zip(fetch_all(batch)?) {
                let outcome = match content {
                    Ok(bytes) => self.add(named, &bytes),
                    // Going on without it would read the data in another way than the next time.
                    Err(error) if error.is_server_failing() => return Err(error),
                    Err(error) if self.is_expected(named) => Err(error.without_subject().to_string()),
                    Err(_) => Ok(()),
                };
                if let Err(cause) = outcome {
                    self.found.notices.push(unusable(named.file, &cause));
                }
            }
        }
        if !self.has_tfds_features {
            self.add_older_tfds();
        }
        match self.passing_failure.into_inner() {
            Some(error) => Err(error),
            None => Ok(self.found),
        }
    }

    fn named(&self, name: SidecarName) -> impl Iterator<Item = &'a SharedSource> + use<'a> {
        self.files.iter().filter(move |file| SidecarName::of(file.path()) == Some(name))
    }

    /// Whether its name and its place say that it is a sidecar, so that failing to read it matters.
    fn is_expected(&self, NamedFile { file, name }: &NamedFile) -> bool {
        let is_named_so = match name {
            SidecarName::TfdsFeatures | SidecarName::TfdsInfo | SidecarName::Mixer => true,
            // A large one is the graph of a model.
            SidecarName::TextProto if self.wants_label_maps => {
                file.size() <= limits::SIDECAR_BYTES || is_named_like_a_label_map(file.path())
            }
            _ => false,
        };
        is_named_so && self.position == Position::Beside
    }

    fn wanted_files(&self) -> Vec<NamedFile<'a>> {
        let mut wanted = Vec::new();
        let mut unfamiliar = Vec::new();
        let has_features = self.named(SidecarName::TfdsFeatures).next().is_some();
        for file in self.files {
            let Some(name) = SidecarName::of(file.path()) else { continue };
            let named = NamedFile { file, name };
            match name {
                SidecarName::SuccessMarker | SidecarName::TfdsLabels | SidecarName::Hints => {}
                SidecarName::TfdsImage if has_features => {}
                _ if self.is_expected(&named) => wanted.push(named),
                _ if file.size() == 0 || self.misses.rule_out(file, name) => {}
                _ if file.size() > limits::USUALLY_NAMED_SIDECAR_BYTES => {}
                SidecarName::TfdsFeatures | SidecarName::TfdsInfo | SidecarName::Usual { .. } => {
                    wanted.push(named);
                }
                _ if file.size() <= limits::UNNAMED_SIDECAR_BYTES => unfamiliar.push(named),
                _ => {}
            }
        }
        unfamiliar.sort_by_key(|named| named.file.size());
        let mut bytes = 0;
        for named in unfamiliar {
            bytes += named.file.size();
            if bytes <= MOST_BYTES_TRIED {
                wanted.push(named);
            }
        }
        wanted.sort_by_key(|named| named.file.path());
        wanted
    }

    /// Its errors are causes for a notice, which names the file itself.
    fn add(&mut self, named: &NamedFile, bytes: &[u8]) -> Result<(), String> {
        let file_name = lower_name(named.file.path());
        if file_name.ends_with(".json") {
            return self.add_json(named, bytes);
        }
        if file_name.ends_with(".spec") {
            return match sole_payload(bytes) {
                Some(payload) => self.add_document(named, &Document::Record(payload)),
                None => self.pass_over(named),
            };
        }
        if LabelMap::is_meant(bytes) || is_named_like_a_label_map(named.file.path()) {
            if named.name == SidecarName::TextProto && self.is_expected(named) {
                self.found.label_maps.push(LabelMap::parse(bytes, named.file.name())?.into());
                self.found.label_map_files.push(named.file.clone());
            }
            return Ok(());
        }
        match text::decode(bytes) {
            Ok(text) => self.add_document(named, &Document::TextProto(&text)),
            Err(cause) => self.pass_over_unparsed(named, bytes, cause),
        }
    }

    fn add_json(&mut self, named: &NamedFile, bytes: &[u8]) -> Result<(), String> {
        let json = match parse_json(bytes) {
            Ok(json) => json,
            Err(cause) if self.is_expected(named) => return Err(cause),
            Err(cause) => return self.pass_over_unparsed(named, bytes, cause),
        };
        if named.name == SidecarName::TfdsInfo
            && let Some(info) = TfdsInfo::read(&json)
        {
            self.older_tfds.add_info(&info);
            self.older_tfds_file = Some(named.file.path().into());
            self.found.info = Some(info.into());
            return Ok(());
        }
        if let Some(stem) = lower_name(named.file.path()).strip_suffix(IMAGE_ENDING) {
            self.older_tfds.add_image(stem, &json);
            self.older_tfds_file.get_or_insert_with(|| named.file.path().into());
            return Ok(());
        }
        self.add_document(named, &Document::Json(&json))
    }

    fn add_document(&mut self, named: &NamedFile, document: &Document) -> Result<(), String> {
        let notices = RefCell::new(&mut self.found.notices);
        let read_labels = |name: &str| {
            let name = name.to_lowercase();
            let file = self.files.iter().find(|file| lower_name(file.path()) == name)?;
            let names = read_class_names(file, &self.passing_failure);
            names.inspect_err(|cause| notices.borrow_mut().push(unusable(file, cause))).ok()
        };
        let Some(Recognised { kind, sidecar }) = recognise(document, &read_labels)? else {
            return self.pass_over(named);
        };
        let has_its_own_name = match kind {
            SidecarKind::Tfds => named.name == SidecarName::TfdsFeatures,
            SidecarKind::Mixer => named.name == SidecarName::Mixer,
            SidecarKind::Mesh => lower_name(named.file.path()) == "meta.json",
            _ => false,
        };
        self.has_tfds_features |= kind == SidecarKind::Tfds;
        let is_trusted = has_its_own_name && self.position == Position::Beside;
        let path = named.file.path().into();
        let outcome = Cell::new(Outcome::Untried);
        let mut files = vec![named.file.clone()];
        if kind == SidecarKind::Tfds {
            files.extend(self.other_tfds_files());
        }
        self.found.metadata_files.push(MetadataFile { path, files, kind, sidecar, is_trusted, outcome });
        Ok(())
    }

    /// Those besides `features.json`.
    fn other_tfds_files(&self) -> Vec<SharedSource> {
        let names = [SidecarName::TfdsInfo, SidecarName::TfdsLabels, SidecarName::TfdsImage];
        names.into_iter().flat_map(|name| self.named(name)).cloned().collect()
    }

    fn pass_over(&mut self, named: &NamedFile) -> Result<(), String> {
        self.misses.add(named.file);
        Ok(())
    }

    /// A file that does not parse is a broken sidecar if its name and a word in it both say so.
    fn pass_over_unparsed(&mut self, named: &NamedFile, bytes: &[u8], cause: String) -> Result<(), String> {
        let word = match named.name {
            SidecarName::Usual { word } => word,
            SidecarName::TfdsFeatures => "tensorflow_datasets",
            _ => return self.pass_over(named),
        };
        if String::from_utf8_lossy(bytes).contains(word) { Err(cause) } else { self.pass_over(named) }
    }

    fn add_older_tfds(&mut self) {
        // Any dataset may have a `label`, so names reach into another folder only with more evidence.
        if self.position == Position::Above && self.found.info.is_none() {
            return;
        }
        for file in self.named(SidecarName::TfdsLabels).take(MOST_LABEL_FILES) {
            let name = lower_name(file.path());
            match read_class_names(file, &self.passing_failure) {
                Ok(names) => self.older_tfds.add_class_names(name.trim_end_matches(LABELS_ENDING), names),
                Err(cause) if self.found.info.is_some() => self.found.notices.push(unusable(file, &cause)),
                Err(_) => continue,
            }
            self.older_tfds_file = Some(file.path().into());
        }
        if let Some(path) = self.older_tfds_file.take()
            && !self.older_tfds.is_empty()
        {
            self.found.metadata_files.push(MetadataFile {
                path,
                files: self.other_tfds_files(),
                kind: SidecarKind::OlderTfds,
                sidecar: Box::new(std::mem::take(&mut self.older_tfds)),
                is_trusted: false,
                outcome: Cell::new(Outcome::Untried),
            });
        }
    }
}

/// In the order of the files.
fn fetch_all(files: &[NamedFile]) -> Result<Vec<Result<Bytes>>> {
    let threads = if files[0].file.facts().is_remote { REQUESTS_AT_ONCE } else { 1 };
    let contents = Mutex::new(vec![Ok(Bytes::new()); files.len()]);
    in_parallel(threads, files.iter().enumerate(), |(position, named)| {
        let content = match named.file.read_sidecar() {
            Err(error) if error.is_impatience() => return Err(error),
            content => content,
        };
        contents.lock()[position] = content;
        Ok(())
    })?;
    Ok(contents.into_inner())
}

fn read_class_names(file: &SharedSource, passing_failure: &OnceCell<Error>) -> Result<LabelMap, String> {
    let bytes = match file.read_sidecar() {
        Ok(bytes) => bytes,
        Err(error) => {
            if error.is_server_failing() || error.is_impatience() {
                passing_failure.get_or_init(|| error.clone());
            }
            return Err(error.without_subject().to_string());
        }
    };
    LabelMap::parse_lines(&bytes, file.name())
}

fn unusable(file: &SharedSource, cause: &str) -> Notice {
    let cause = format!("{cause}; the data opens without this file");
    Notice { kind: NoticeKind::Sidecar, file: file.path().into(), cause }
}
