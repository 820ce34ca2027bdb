//! Reading the label maps and metadata that lie beside a folder's data.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use crate::dataset::{Notice, NoticeKind};
use crate::error::{Error, Result};
use crate::meaning::sidecars::{LabelMap, Metadata, Split, parse_json, splits};
use crate::source::SharedSource;

#[derive(Default)]
pub struct Sidecars {
    pub metadata: Arc<Metadata>,
    pub label_maps: Vec<Arc<LabelMap>>,
    pub splits: Vec<Split>,
    pub notices: Vec<Notice>,
}

fn lower_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn is_sidecar(path: &Path) -> bool {
    let name = lower_name(path);
    matches!(&*name, "features.json" | "dataset_info.json" | "meta.json")
        || [".pbtxt", ".labels.txt", "mixer.json"].iter().any(|ending| name.ends_with(ending))
}

pub fn is_named_like_a_label_map(path: &Path) -> bool {
    let name = lower_name(path);
    name.ends_with(".pbtxt") && name.contains("label")
}

/// The label map of `--label-map`. Unlike one that we found, it has to be readable.
pub fn named_label_map(file: &SharedSource) -> Result<LabelMap> {
    LabelMap::parse(&file.read_sidecar()?, file.name())
        .map_err(|cause| Error::input(format!("{}: {cause}", file.shown())))
}

impl Sidecars {
    /// A sidecar that cannot be read becomes a notice, and the data still opens.
    pub fn read(files: &[SharedSource], wants_label_map: bool) -> Self {
        let notices = RefCell::new(Vec::new());
        let attempt = |file: &SharedSource, parse: &mut dyn FnMut(&[u8]) -> Result<(), String>| {
            let unreadable = |error: Error| error.without_subject().to_string();
            if let Err(cause) = file.read_sidecar().map_err(unreadable).and_then(|bytes| parse(&bytes)) {
                let cause = format!("{cause}; the data opens without this file");
                notices.borrow_mut().push(Notice {
                    kind: NoticeKind::Sidecar,
                    file: file.path().into(),
                    cause,
                });
            }
        };
        let label_file = |name: &str| {
            let (file, mut names) =
                (files.iter().find(|file| lower_name(file.path()) == name.to_lowercase())?, None);
            attempt(file, &mut |bytes| {
                LabelMap::parse_lines(bytes, file.name()).map(|parsed| names = Some(parsed))
            });
            names
        };
        let (mut sidecars, mut metadata) = (Self::default(), Metadata::default());
        let mixers = files.iter().filter(|file| lower_name(file.path()).ends_with("mixer.json")).count();
        for file in files {
            match lower_name(file.path()).as_str() {
                "features.json" => {
                    attempt(file, &mut |bytes| metadata.add_tfds_features(&parse_json(bytes)?, &label_file))
                }
                "meta.json" => attempt(file, &mut |bytes| metadata.add_mesh_meta(&parse_json(bytes)?)),
                "dataset_info.json" => {
                    attempt(file, &mut |bytes| parse_json(bytes).map(|info| sidecars.splits = splits(&info)))
                }
                name if name.ends_with("mixer.json") => attempt(file, &mut |bytes| {
                    let earlier = metadata.patch;
                    metadata.add_mixer(&parse_json(bytes)?)?;
                    if mixers > 1 && earlier.is_some_and(|earlier| Some(earlier) != metadata.patch) {
                        metadata.patch = None;
                        return Err(
                            "it contradicts another mixer file; give each export a folder of its own".into(),
                        );
                    }
                    Ok(())
                }),
                name if name.ends_with(".pbtxt") && wants_label_map => attempt(file, &mut |bytes| {
                    if LabelMap::is_meant(bytes) || is_named_like_a_label_map(file.path()) {
                        sidecars.label_maps.push(LabelMap::parse(bytes, file.name())?.into());
                    }
                    Ok(())
                }),
                _ => {}
            }
        }
        Self { metadata: metadata.into(), notices: notices.into_inner(), ..sidecars }
    }

    /// The one label map, or among several that differ the one named after the dataset.
    pub fn label_map_for(&self, dataset: &str) -> Option<Arc<LabelMap>> {
        let first = self.label_maps.first()?;
        let mut own = self
            .label_maps
            .iter()
            .filter(|map| map.origin.to_lowercase() == format!("{dataset}_label_map.pbtxt").to_lowercase());
        if self.label_maps.iter().all(|map| map.items == first.items) {
            Some(first.clone())
        } else {
            own.next().cloned()
        }
    }

    /// The split whose shards have this stem: `mnist-train` is `train`.
    pub fn split_for(&self, stem: &str) -> Option<&Split> {
        let fits = |split: &&Split| {
            stem.strip_suffix(&split.name).is_some_and(|rest| rest.is_empty() || rest.ends_with('-'))
        };
        self.splits.iter().filter(fits).max_by_key(|split| split.name.len())
    }
}
