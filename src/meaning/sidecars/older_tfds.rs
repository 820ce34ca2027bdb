//! The folders of TFDS 1 to 3, which have no `features.json`.
//!
//! What they state is spread over `KEY.labels.txt`, `KEY.image.json` and the schema in
//! `dataset_info.json`. A file's name spells a key in more than one way, so a record says which is meant.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::json::{self, member};
use super::sidecar::check_sizes;
use super::{BoxFeature, BoxLayout, LabelMap, Metadata, Sidecar, TfdsInfo, Unfit};
use crate::meaning::declaration::{Declaration, Dim, Spec};
use crate::meaning::declared_picture::DeclaredPicture;
use crate::meaning::{DType, signature};
use crate::message::{List, Message};
use crate::runtime::text::counted;

const BOX_NAME: &str = "bbox";
const BOX_CORNERS: u64 = 4;
const MOST_BOX_KEYS: usize = 16;

/// Its maps are by the plain spelling of a key.
#[derive(Default)]
pub struct OlderTfds {
    class_names: BTreeMap<String, LabelMap>,
    shapes: BTreeMap<String, Vec<Dim>>,
    nothing: Arc<Metadata>,
}

/// Nesting is written as `-` in a file's name, and a slash within a name as `.`.
fn plain(key: &str) -> String {
    key.replace(['-', '.'], "/").to_lowercase()
}

impl OlderTfds {
    pub fn add_info(&mut self, info: &TfdsInfo) {
        for shape in &info.shapes {
            self.shapes.insert(plain(&shape.key), shape.dims.clone());
        }
    }

    /// `stem` is the file's name before `.labels.txt`.
    pub fn add_class_names(&mut self, stem: &str, names: LabelMap) {
        self.class_names.insert(plain(stem), names);
    }

    /// `stem` is the file's name before `.image.json`.
    pub fn add_image(&mut self, stem: &str, image: &Value) {
        if let Ok(dims) = json::dims(member(image, "shape"))
            && dims.len() == 3
        {
            self.shapes.insert(plain(stem), dims);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.class_names.is_empty() && self.shapes.is_empty()
    }

    fn add_feature(&self, key: &str, list: List, metadata: &mut Metadata) -> Result<(), Unfit> {
        let plain_key = plain(key);
        if let Some(names) = self.class_names.get(&plain_key)
            && matches!(list, List::Int64(_))
        {
            let count = names.items.len();
            if let Some(id) = list.ints().find(|&id| id >= count as i64) {
                let reason =
                    format!("it holds class {id}, and {} has {}", names.origin, counted(count, "name"));
                return Err(Unfit::of_key(key, &reason));
            }
            metadata.classes.insert(key.into(), Some(names.clone()));
        }
        let Some(dims) = self.shapes.get(&plain_key) else { return Ok(()) };
        let open_dims = dims.iter().filter(|dim| dim.fixed().is_none()).count();
        match list.kind() {
            Some(_) if matches!(list, List::Bytes(_)) => add_picture(key, list, dims, metadata),
            Some(kind) if dims.len() > 1 && open_dims <= 1 => {
                metadata.declare_array(key, kind.into(), dims.clone());
            }
            _ => {}
        }
        Ok(())
    }
}

fn add_picture(key: &str, list: List, dims: &[Dim], metadata: &mut Metadata) {
    // A video has one more dimension, for its frames.
    let frame_dims = match dims.len() {
        3 => dims,
        4 => &dims[1..],
        _ => return,
    };
    let file = list.strings().next().and_then(signature::recognise);
    let Some(stored) = file.and_then(|file| file.picture) else { return };
    let picture = DeclaredPicture::new(stored.dtype, frame_dims);
    let declaration = Declaration { spec: Spec::Picture(picture), ..Declaration::default() };
    metadata.declare(key, Declaration { is_list: dims.len() > 3, ..declaration });
}

/// No file states them, but TFDS had one layout for boxes, and one name.
fn add_boxes(key: &str, record: &Message, metadata: &mut Metadata) {
    metadata.boxes.push(BoxFeature { key: key.into(), layout: BoxLayout::RelativeYxyx });
    let folder = &key[..key.len() - BOX_NAME.len()];
    if folder.is_empty() {
        return;
    }
    metadata.declare_array(key, DType::F32, vec![Dim::Unknown, Dim::Fixed(BOX_CORNERS)]);
    // Its neighbours have a value for each box, even where there is one box.
    for feature in record.features.iter().filter(|feature| feature.key.starts_with(folder.as_bytes())) {
        if let Ok(neighbour) = str::from_utf8(feature.key) {
            metadata.mark_as_list(neighbour);
        }
    }
}

impl Sidecar for OlderTfds {
    fn stated(&self) -> &Arc<Metadata> {
        &self.nothing
    }

    fn fit(&self, record: &Message) -> Result<Arc<Metadata>, Unfit> {
        let mut metadata = Metadata::default();
        let mut box_keys = Vec::new();
        for feature in record.features.iter().filter(|feature| !feature.value.is_steps()) {
            let Ok(key) = str::from_utf8(feature.key) else { continue };
            let list = feature.value.lists()[0];
            self.add_feature(key, list, &mut metadata)?;
            let has_corners =
                matches!(list, List::Float(_)) && (list.len() as u64).is_multiple_of(BOX_CORNERS);
            if has_corners && key.rsplit('/').next() == Some(BOX_NAME) {
                box_keys.push(key);
            }
        }
        if !metadata.is_empty() {
            for key in box_keys.into_iter().take(MOST_BOX_KEYS) {
                add_boxes(key, record, &mut metadata);
            }
        }
        let metadata = Arc::new(metadata);
        if !metadata.declarations.is_empty() {
            check_sizes(&metadata, record)?;
        }
        Ok(metadata)
    }
}
