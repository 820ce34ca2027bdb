//! What the options or a section of `tfr.toml` say of the data, with the files that they name read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::sidecars::named_label_map;
use crate::error::{Error, Result};
use crate::meaning::Hint;
use crate::meaning::sidecars::{Entries, LabelMap, OnLine, Section};
use crate::message::{Imports, MessageTypes};
use crate::options::Options;
use crate::source::{Confinement, Finder, is_url};

#[derive(Clone, Default)]
pub struct Statements {
    pub hints: Vec<Hint>,
    pub label_map: Option<Arc<LabelMap>>,
    pub image_key: Option<String>,
    pub class_key: Option<String>,
    pub message_types: Option<OnLine<MessageTypes>>,
    /// The type of each record.
    pub message: Option<OnLine<String>>,
    /// Those of the above that come from a file, as they are written there.
    pub entries: Entries,
}

impl Statements {
    pub fn of_options(options: &Options, finder: &Finder) -> Result<Self> {
        let mut statements = Self {
            image_key: options.image_key.clone(),
            class_key: options.class_key.clone(),
            message: options.message.clone().map(|value| OnLine { value, place: "--message".into() }),
            ..Self::default()
        };
        for hint in &options.hints {
            statements.hints.push(hint.parse().map_err(Error::input)?);
        }
        if let Some(path) = &options.label_map {
            statements.label_map = Some(named_label_map(&finder.named(path)?)?.into());
        }
        if let Some(path) = &options.proto {
            let value = MessageTypes::load(finder.named(path)?, Imports::Anywhere)?;
            statements.message_types = Some(OnLine { value, place: "--proto".into() });
        }
        Ok(statements)
    }

    /// `file` is the one that has the section.
    pub fn of_section(section: &Section, file: &Path, finder: &Finder) -> Result<Self> {
        let mut statements = Self {
            hints: section.hints.clone(),
            image_key: section.image_key.as_ref().map(|key| key.value.clone()),
            class_key: section.class_key.as_ref().map(|key| key.value.clone()),
            message: section.message.clone(),
            entries: section.entries(),
            ..Self::default()
        };
        let confinement = Confinement::around(file);
        let open = |name: &str| finder.named(&confined_path(name, file, &confinement)?);
        if let Some(OnLine { value: name, place }) = &section.label_map {
            let label_map = open(name).and_then(|file| named_label_map(&file));
            statements.label_map = Some(label_map.map_err(|error| error.about(place))?.into());
        }
        if let Some(OnLine { value: name, place }) = &section.proto {
            let types =
                open(name).and_then(|file| MessageTypes::load(file, Imports::Within(confinement.clone())));
            let value = types.map_err(|error| error.about(place))?;
            statements.message_types = Some(OnLine { value, place: place.clone() });
        }
        Ok(statements)
    }

    /// What `later` says wins, and what it leaves open stays.
    pub fn override_with(&mut self, later: &Self) {
        let Self { hints, label_map, image_key, class_key, message_types, message, entries } = later.clone();
        for (name, is_replaced) in [
            ("label_map", label_map.is_some()),
            ("image_key", image_key.is_some()),
            ("class_key", class_key.is_some()),
            ("proto", message_types.is_some()),
            ("message", message.is_some()),
        ] {
            if is_replaced {
                self.entries.remove(name);
            }
        }
        self.entries.extend(entries);
        self.hints.extend(hints);
        self.label_map = label_map.or(self.label_map.take());
        self.image_key = image_key.or(self.image_key.take());
        self.class_key = class_key.or(self.class_key.take());
        self.message_types = message_types.or(self.message_types.take());
        self.message = message.or(self.message.take());
    }
}

fn confined_path(name: &str, file: &Path, confinement: &Confinement) -> Result<PathBuf> {
    let path = file.with_file_name(name);
    // A path that leads nowhere gets the usual error.
    if !is_url(&path) && path.is_file() && !confinement.admits(&path) {
        return Err(Error::input("the path is a link to a file outside this file's folder")
            .advise("copy that file in"));
    }
    Ok(path)
}
