//! The name of a feature across records.

use std::fmt::{self, Display};

use super::{Feature, Message};
use crate::runtime::text;

/// Names a feature. A SequenceExample may use one name twice: in its context, and for a feature list.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FeatureKey {
    pub(crate) name: Vec<u8>,
    pub(crate) is_steps: bool,
}

impl FeatureKey {
    /// The key of an ordinary feature, such as `image/encoded`.
    pub fn new(name: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), is_steps: false }
    }

    /// The key of a feature list, which has values for each step of a sequence.
    pub fn steps(name: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), is_steps: true }
    }

    /// The name as it is stored. It is nearly always UTF-8.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// Whether it names a feature list.
    pub fn is_steps(&self) -> bool {
        self.is_steps
    }

    pub(crate) fn of(feature: &Feature) -> Self {
        Self { name: feature.key.into(), is_steps: feature.value.is_steps() }
    }

    /// The position of its feature in a message. For a lone step, it is that of the plain feature.
    pub(crate) fn position_in(&self, message: &Message) -> Option<usize> {
        let of_lone_step = || message.list_position(self.lone_step_in(message)?.key);
        message.position(&self.name, self.is_steps).or_else(of_lone_step)
    }

    pub(crate) fn lone_step_in<'m, 'a>(&self, message: &'m Message<'a>) -> Option<&'m Feature<'a>> {
        if self.is_steps { message.lone_step(&self.name) } else { None }
    }

    /// Its feature in a message, even if that has no kind.
    pub(crate) fn feature_in<'m, 'a>(&self, message: &'m Message<'a>) -> Option<&'m Feature<'a>> {
        match message.position(&self.name, self.is_steps) {
            Some(position) => Some(&message.features[position]),
            None => self.lone_step_in(message),
        }
    }

    /// Its feature in a message. One that has no kind counts as absent.
    pub(crate) fn find_in<'m, 'a>(&self, message: &'m Message<'a>) -> Option<&'m Feature<'a>> {
        let feature = self.feature_in(message)?;
        feature.value.has_kind().then_some(feature)
    }
}

/// The start of the name, safe to print.
impl Display for FeatureKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::excerpt(&self.name, 80))
    }
}
