//! Reading the label maps and metadata that lie beside a folder's data.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use crate::dataset::{Notice, NoticeKind};
use crate::error::{Error, Result};
use crate::meaning::sidecars::{LabelMap, Metadata, Split, parse_json, splits};
use crate::source::{SharedSource, name_of};

#[derive(Clone, Copy, PartialEq)]
enum SidecarKind {
    TfdsFeatures,
    TfdsInfo,
    /// Class names, which are read only if `features.json` refers to them.
    TfdsLabels,
    MeshMeta,
    /// Earth Engine's description of an export.
    Mixer,
    /// A label map, or any other message in protobuf's text format.
    TextProto,
    SuccessMarker,
}

impl SidecarKind {
    fn of(path: &Path) -> Option<Self> {
        match lower_name(path).as_str() {
            "features.json" => Some(Self::TfdsFeatures),
            "dataset_info.json" => Some(Self::TfdsInfo),
            "_success" => Some(Self::SuccessMarker),
            "meta.json" => Some(Self::MeshMeta),
            name if name.ends_with(".labels.txt") => Some(Self::TfdsLabels),
            name if name.ends_with("mixer.json") => Some(Self::Mixer),
            name if name.ends_with(".pbtxt") => Some(Self::TextProto),
            _ => None,
        }
    }
}

fn lower_name(path: &Path) -> String {
    name_of(path).to_lowercase()
}

pub fn is_sidecar(path: &Path) -> bool {
    SidecarKind::of(path).is_some()
}

pub fn is_text_proto(path: &Path) -> bool {
    SidecarKind::of(path) == Some(SidecarKind::TextProto)
}

pub fn is_named_like_a_label_map(path: &Path) -> bool {
    is_text_proto(path) && lower_name(path).contains("label")
}

/// The label map of `--label-map`. Unlike one that we found, it has to be readable.
pub fn named_label_map(file: &SharedSource) -> Result<LabelMap> {
    let bytes = file.read_sidecar()?;
    LabelMap::parse_any(&bytes, file.name()).map_err(|cause| Error::input(cause).about(file.shown()))
}

/// What the sidecars of one folder say.
#[derive(Default)]
pub struct Sidecars {
    pub metadata: Arc<Metadata>,
    pub label_maps: Vec<Arc<LabelMap>>,
    splits: Vec<Split>,
    /// Hadoop or Spark finished writing here, and they write a part even for no records.
    pub marks_finished_job: bool,
    pub notices: Vec<Notice>,
}

impl Sidecars {
    /// A sidecar that cannot be read becomes a notice, and the data still opens.
    pub fn read(files: &[SharedSource]) -> Self {
        let mut reader = SidecarReader { files, metadata: Metadata::default(), sidecars: Self::default() };
        for file in files {
            if let Err(cause) = reader.add(file) {
                reader.sidecars.notices.push(unusable(file, &cause));
            }
        }
        Self { metadata: reader.metadata.into(), ..reader.sidecars }
    }

    /// The one label map, or among several that differ the one named after the dataset.
    pub fn label_map_for(&self, dataset: &str) -> Option<Arc<LabelMap>> {
        let first = self.label_maps.first()?;
        if self.label_maps.iter().all(|map| map.items == first.items) {
            return Some(first.clone());
        }
        let own_name = format!("{dataset}_label_map.pbtxt").to_lowercase();
        self.label_maps.iter().find(|map| map.origin.to_lowercase() == own_name).cloned()
    }

    /// The split whose shards have this stem: `mnist-train` is `train`.
    pub fn split_for(&self, stem: &str) -> Option<&Split> {
        let ends_the_stem = |split: &&Split| {
            let Some(before) = stem.strip_suffix(&split.name) else { return false };
            before.is_empty() || before.ends_with('-')
        };
        self.splits.iter().filter(ends_the_stem).max_by_key(|split| split.name.len())
    }
}

/// Its errors are causes for a notice, which names the file itself.
struct SidecarReader<'a> {
    files: &'a [SharedSource],
    metadata: Metadata,
    /// All but the metadata, which is shared once it is whole.
    sidecars: Sidecars,
}

impl SidecarReader<'_> {
    fn add(&mut self, file: &SharedSource) -> Result<(), String> {
        match SidecarKind::of(file.path()) {
            Some(SidecarKind::TfdsFeatures) => self.add_tfds_features(file)?,
            Some(SidecarKind::TfdsInfo) => self.sidecars.splits = splits(&json_of(file)?),
            Some(SidecarKind::MeshMeta) => self.metadata.add_mesh_meta(&json_of(file)?)?,
            Some(SidecarKind::Mixer) => self.add_mixer(file)?,
            Some(SidecarKind::TextProto) => self.add_if_label_map(file)?,
            Some(SidecarKind::SuccessMarker) => self.sidecars.marks_finished_job = true,
            Some(SidecarKind::TfdsLabels) | None => {}
        }
        Ok(())
    }

    fn add_tfds_features(&mut self, file: &SharedSource) -> Result<(), String> {
        let features = json_of(file)?;
        let notices = RefCell::new(&mut self.sidecars.notices);
        let read_labels = |name: &str| {
            let name = name.to_lowercase();
            let file = self.files.iter().find(|file| lower_name(file.path()) == name)?;
            let labels = bytes_of(file).and_then(|bytes| LabelMap::parse_lines(&bytes, file.name()));
            if let Err(cause) = &labels {
                notices.borrow_mut().push(unusable(file, cause));
            }
            labels.ok()
        };
        self.metadata.add_tfds_features(&features, &read_labels)
    }

    fn add_mixer(&mut self, file: &SharedSource) -> Result<(), String> {
        let earlier_patch = self.metadata.patch;
        self.metadata.add_mixer(&json_of(file)?)?;
        if earlier_patch.is_some() && earlier_patch != self.metadata.patch {
            self.metadata.patch = None;
            return Err("it contradicts another mixer file; give each export a folder of its own".into());
        }
        Ok(())
    }

    fn add_if_label_map(&mut self, file: &SharedSource) -> Result<(), String> {
        let bytes = bytes_of(file)?;
        if LabelMap::is_meant(&bytes) || is_named_like_a_label_map(file.path()) {
            let label_map = LabelMap::parse(&bytes, file.name())?;
            self.sidecars.label_maps.push(label_map.into());
        }
        Ok(())
    }
}

fn bytes_of(file: &SharedSource) -> Result<Bytes, String> {
    file.read_sidecar().map_err(|error| error.without_subject().to_string())
}

fn json_of(file: &SharedSource) -> Result<serde_json::Value, String> {
    parse_json(&bytes_of(file)?)
}

fn unusable(file: &SharedSource, cause: &str) -> Notice {
    let cause = format!("{cause}; the data opens without this file");
    Notice { kind: NoticeKind::Sidecar, file: file.path().into(), cause }
}
