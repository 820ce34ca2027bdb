//! A dataset's rules, from the options and from its sidecars. The options win.

use std::path::Path;
use std::sync::Arc;

use super::sidecars::{FolderSidecars, named_label_map};
use crate::error::{Error, Result};
use crate::meaning::sidecars::{LabelMap, Metadata};
use crate::meaning::{Hint, Rules};
use crate::message::load_descriptor;
use crate::options::{Derived, Options};
use crate::source::{Finder, LocalFile, SharedSource, is_url};

pub struct RuleMaker<'a> {
    options: &'a Options,
    hints: Vec<Hint>,
    label_map: Option<Arc<LabelMap>>,
    descriptor: Option<prost_reflect::MessageDescriptor>,
}

impl<'a> RuleMaker<'a> {
    /// Reads the files that the options name.
    pub fn new(options: &'a Options, finder: &mut Finder) -> Result<Self> {
        let mut maker = Self { options, hints: Vec::new(), label_map: None, descriptor: None };
        for hint in &options.hints {
            maker.hints.push(hint.parse().map_err(Error::input)?);
        }
        if let Some(path) = &options.label_map {
            let file = open_named(path, finder)?;
            maker.label_map = Some(named_label_map(&file)?.into());
        }
        if let Some(path) = &options.proto {
            let file = open_named(path, finder)?;
            let message = options.message.as_deref().unwrap_or("");
            maker.descriptor = Some(load_descriptor(&file, message)?);
        }
        Ok(maker)
    }

    pub fn rules(&self, dataset: &str, metadata: Arc<Metadata>, beside: &FolderSidecars) -> Rules {
        let mut rules = Rules {
            metadata,
            label_map: self.label_map.clone().or_else(|| beside.label_map_for(dataset)),
            image_key: self.options.image_key.clone(),
            class_key: self.options.class_key.clone(),
            lists_derived: self.options.derived != Some(Derived::Hide),
            ..Rules::default()
        };
        rules.parser.descriptor = self.descriptor.clone();
        rules.with_hints(self.hints.clone())
    }
}

fn open_named(path: &Path, finder: &mut Finder) -> Result<SharedSource> {
    if !is_url(path) {
        return LocalFile::named(path, finder.runtime);
    }
    let mut files = finder.find(path)?.files.into_iter();
    Ok(files.next().expect("a URL that names no object is an error"))
}
