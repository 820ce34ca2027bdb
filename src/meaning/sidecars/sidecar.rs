//! What every kind of metadata file has in common, and telling the kinds apart by their content.

use std::sync::Arc;

use serde_json::Value;

use super::{
    Descriptions, LabelMap, Metadata, basenji, gns, graph_schema, mesh, meta_dataset, mixer, tensor_spec,
    tfds,
};
use crate::meaning::{Note, Rules, interpret};
use crate::message::Message;
use crate::runtime::text;

const KEY_WIDTH: usize = 80;

/// A metadata file that has been read.
pub trait Sidecar {
    /// What it says whatever the records hold.
    fn stated(&self) -> &Arc<Metadata>;

    /// What it says of records like this one.
    fn fit(&self, record: &Message) -> Result<Arc<Metadata>, Unfit> {
        check_sizes(self.stated(), record)?;
        Ok(self.stated().clone())
    }

    /// Whether it can be meant for a file of this name in another folder than its own.
    fn reaches(&self, _file_name: &str) -> bool {
        true
    }

    /// Whether its content proves what it is. If not, it may be another program's, and fit nothing.
    fn is_unmistakable(&self) -> bool {
        true
    }

    fn descriptions(&self) -> Option<&Arc<Descriptions>> {
        None
    }
}

/// Why a sidecar does not apply to a record.
#[derive(Debug)]
pub enum Unfit {
    /// It is about other data.
    OtherKeys,
    Sizes(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SidecarKind {
    Mesh,
    Tfds,
    Mixer,
    TfAgents,
    TfGnn,
    Gns,
    Basenji,
    MetaDataset,
    OlderTfds,
}

/// A file's content, as far as it can be parsed without knowing its kind.
pub enum Document<'a> {
    Json(&'a Value),
    TextProto(&'a str),
    /// The one record of a TFRecord file.
    Record(&'a [u8]),
}

/// Reads the class names in the file of a given name that lies beside a sidecar.
pub type LabelFiles<'a> = &'a dyn Fn(&str) -> Option<LabelMap>;

pub struct Recognised {
    pub kind: SidecarKind,
    pub sidecar: Box<dyn Sidecar>,
}

impl SidecarKind {
    /// Whose metadata it is.
    pub fn writer(self) -> &'static str {
        match self {
            Self::Mesh => "MeshGraphNets",
            Self::Tfds | Self::OlderTfds => "TFDS",
            Self::Mixer => "Earth Engine",
            Self::TfAgents => "TF-Agents",
            Self::TfGnn => "TF-GNN",
            Self::Gns => "GNS",
            Self::Basenji => "Basenji",
            Self::MetaDataset => "Meta-Dataset",
        }
    }
}

/// None for a file that is no metadata of ours. An error is for one that is, and cannot be used.
pub fn recognise(document: &Document, label_files: LabelFiles) -> Result<Option<Recognised>, String> {
    let (kind, sidecar) = match *document {
        Document::Json(json) if mixer::is_meant(json) => (SidecarKind::Mixer, mixer::read(json)?),
        Document::Json(json) if mesh::is_meant(json) => (SidecarKind::Mesh, mesh::read(json)?),
        Document::Json(json) if tfds::is_meant(json) => (SidecarKind::Tfds, tfds::read(json, label_files)?),
        Document::Json(json) if gns::is_meant(json) => (SidecarKind::Gns, gns::read(json)?),
        Document::Json(json) if basenji::is_meant(json) => (SidecarKind::Basenji, basenji::read(json)?),
        Document::Json(json) if meta_dataset::is_meant(json) => {
            (SidecarKind::MetaDataset, meta_dataset::read(json)?)
        }
        Document::TextProto(text) if graph_schema::is_meant(text) => {
            (SidecarKind::TfGnn, graph_schema::read(text)?)
        }
        Document::Record(payload) if tensor_spec::is_meant(payload) => {
            (SidecarKind::TfAgents, tensor_spec::read(payload)?)
        }
        _ => return Ok(None),
    };
    Ok(Some(Recognised { kind, sidecar }))
}

/// A sidecar that states each key's type outright.
pub(super) struct Declarations {
    pub metadata: Arc<Metadata>,
    pub descriptions: Arc<Descriptions>,
    pub is_unmistakable: bool,
}

impl Sidecar for Declarations {
    fn stated(&self) -> &Arc<Metadata> {
        &self.metadata
    }

    fn is_unmistakable(&self) -> bool {
        self.is_unmistakable
    }

    fn descriptions(&self) -> Option<&Arc<Descriptions>> {
        Some(&self.descriptions)
    }
}

/// Whether a record has the keys that the metadata declares, in the declared sizes.
pub(super) fn check_sizes(metadata: &Arc<Metadata>, record: &Message) -> Result<(), Unfit> {
    let declared = record.features.iter().filter(|feature| metadata.declarations.contains_key(feature.key));
    let shared_keys = declared.clone().count();
    // Either side may have more: writers leave out optional keys, and users add their own.
    let possible_keys = record.features.len().min(metadata.declarations.len());
    if shared_keys * 2 <= possible_keys {
        return Err(Unfit::OtherKeys);
    }
    let rules = Rules { metadata: metadata.clone(), ..Rules::default() };
    for feature in declared {
        if let Some(Note::Misfit(reason)) = interpret(record, feature, &rules).note {
            return Err(Unfit::of_key(feature.key, &reason));
        }
    }
    Ok(())
}

impl Unfit {
    pub(super) fn of_key(key: impl AsRef<[u8]>, reason: &str) -> Self {
        Self::Sizes(format!("{}: {reason}", text::excerpt(key, KEY_WIDTH)))
    }
}
