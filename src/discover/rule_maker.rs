//! A dataset's rules, from the options, its `tfr.toml` and its other sidecars. The earlier of these wins.

use std::sync::Arc;

use prost_reflect::MessageDescriptor;

use super::sidecars::FolderSidecars;
use super::statements::Statements;
use crate::error::{Error, Result};
use crate::meaning::Rules;
use crate::meaning::sidecars::{Metadata, OnLine};
use crate::options::{Derived, Options};
use crate::runtime::text::printable;
use crate::source::Finder;

pub struct RuleMaker {
    of_options: Statements,
    lists_derived: bool,
}

impl RuleMaker {
    /// Reads the files that the options name.
    pub fn new(options: &Options, finder: &Finder) -> Result<Self> {
        let lists_derived = options.derived != Some(Derived::Hide);
        Ok(Self { of_options: Statements::of_options(options, finder)?, lists_derived })
    }

    /// `stated` is what `tfr.toml` says.
    pub fn rules(
        &self,
        dataset: &str,
        mut stated: Statements,
        metadata: Arc<Metadata>,
        beside: &FolderSidecars,
    ) -> Result<Rules> {
        stated.override_with(&self.of_options);
        let mut rules = Rules { metadata, lists_derived: self.lists_derived, ..Rules::default() };
        if let Some(OnLine { value: name, place }) = &stated.message {
            rules.parser.descriptor = Some(message_named(name, place, &stated)?);
        }
        for hint in &stated.hints {
            if let Some(name) = hint.message_name() {
                rules.message_types.insert(name.into(), message_named(name, &hint.as_typed(), &stated)?);
            }
        }
        if let Some(OnLine { place, .. }) = &self.of_options.message_types
            && stated.message.is_none()
            && rules.message_types.is_empty()
        {
            let error = Error::input("nothing names a message of this file").about(place);
            return Err(
                error.advise("add --message NAME for the records, or --as KEY=message:NAME for a feature")
            );
        }
        rules.label_map = stated.label_map.or_else(|| beside.label_map_for(dataset));
        rules.image_key = stated.image_key;
        rules.class_key = stated.class_key;
        rules.file_entries = stated.entries;
        Ok(rules.with_hints(stated.hints))
    }
}

fn message_named(name: &str, place: &str, stated: &Statements) -> Result<MessageDescriptor> {
    let Some(types) = &stated.message_types else {
        let error = Error::input(format!("no file defines the message {}", printable(name))).about(place);
        return Err(error.advise("name one with --proto, or with proto in tfr.toml"));
    };
    types.value.find(name).map_err(|error| error.about(place))
}
