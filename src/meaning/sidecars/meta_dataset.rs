//! The `dataset_spec.json` of Meta-Dataset, which names the classes. Each class has a file of its own.

use std::sync::Arc;

use serde_json::Value;

use super::json::{self, member};
use super::{LabelMap, Metadata, Sidecar, Unfit};
use crate::message::Message;

const LABEL: &str = "label";

struct DatasetSpec {
    metadata: Arc<Metadata>,
}

pub(super) fn is_meant(spec: &Value) -> bool {
    let is_its_class = json::string(member(spec, "__class__")).ends_with("DatasetSpecification");
    json::has(spec, "class_names") && (is_its_class || json::has(spec, "images_per_class"))
}

pub(super) fn read(spec: &Value) -> Result<Box<dyn Sidecar>, String> {
    let mut names = Vec::new();
    for (id, name) in json::members(member(spec, "class_names")) {
        let id = id.parse().map_err(|_| "its class_names are not listed by number")?;
        names.push((id, name.as_str().map_or_else(|| name.to_string(), String::from)));
    }
    if names.is_empty() {
        return Err("its class_names are not listed by number".into());
    }
    let mut metadata = Metadata::default();
    metadata.classes.insert(LABEL.into(), Some(LabelMap::of_names(names, "dataset_spec.json".into())?));
    Ok(Box::new(DatasetSpec { metadata: metadata.into() }))
}

impl Sidecar for DatasetSpec {
    fn stated(&self) -> &Arc<Metadata> {
        &self.metadata
    }

    fn fit(&self, record: &Message) -> Result<Arc<Metadata>, Unfit> {
        let id = record.int(LABEL).ok_or(Unfit::OtherKeys)?;
        let is_named = self.metadata.classes.values().flatten().any(|names| names.items.contains_key(&id));
        if !is_named {
            return Err(Unfit::of_key(LABEL, &format!("class {id} is not among its class_names")));
        }
        Ok(self.metadata.clone())
    }

    /// Almost any dataset has a `label` that would fit, so the file must be named by its class too.
    fn reaches(&self, file_name: &str) -> bool {
        let Some(stem) = file_name.strip_suffix(".tfrecords") else { return false };
        let class = stem.split_once('_').map_or(stem, |(class, _)| class);
        let Ok(id) = class.parse() else { return false };
        self.metadata.classes.values().flatten().any(|names| names.items.contains_key(&id))
    }
}
