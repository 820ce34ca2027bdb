//! A typed record: its features as arrays, text and bytes. It needs no scan, and knows no file names.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use super::loaded::MessageMemory;
use super::typed::TypedFeature;
use crate::dataset::{Dataset, RecordId};
use crate::message::{Arena, FeatureKey, Message};

self_cell::self_cell!(
    struct OwnedMessage {
        owner: MessageMemory,
        #[covariant]
        dependent: Message,
    }
);

/// When a record's message is built.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Parsing {
    /// By the thread that has read it, which may be one of several.
    AtOnce,
    OnDemand,
}

/// A record whose checksums have been verified. A feature is interpreted only when it is asked for.
pub struct Record {
    payload: Bytes,
    message: OnceLock<OwnedMessage>,
    dataset: Arc<Dataset>,
    id: RecordId,
    row: u64,
}

impl Record {
    #[inline]
    pub(super) fn new(payload: Bytes, dataset: &Arc<Dataset>, id: RecordId, row: u64) -> Self {
        Self { payload, message: OnceLock::new(), dataset: dataset.clone(), id, row }
    }

    /// The first call builds it.
    pub(super) fn message(&self) -> &Message<'_> {
        let parse = || {
            let memory = MessageMemory { payload: self.payload.clone(), arena: Arena::default() };
            OwnedMessage::new(memory, |memory| self.dataset.rules.parse(&memory.payload, &memory.arena))
        };
        self.message.get_or_init(parse).borrow_dependent()
    }

    /// Its file and number, for messages.
    pub(super) fn name(&self) -> String {
        let origin = self.dataset.shards[self.id.shard].origin(self.id.record);
        if self.row == origin.record {
            origin.to_string()
        } else {
            format!("{origin} ({} of the dataset)", self.row)
        }
    }

    /// The serialized message, as it is stored.
    pub fn payload(&self) -> &[u8] {
        &self.payload
    }

    /// Its features, in the byte order of their keys.
    pub fn features(&self) -> impl ExactSizeIterator<Item = TypedFeature<'_>> {
        let message = self.message();
        message.features.iter().map(|feature| TypedFeature::new(message, feature, &self.dataset.rules))
    }

    /// See [`Message::lone_steps`].
    pub(super) fn lone_steps(&self) -> impl Iterator<Item = TypedFeature<'_>> {
        let message = self.message();
        message.lone_steps.iter().map(|feature| TypedFeature::new(message, feature, &self.dataset.rules))
    }

    pub(super) fn has_lone_step(&self, key: &FeatureKey) -> bool {
        key.lone_step_in(self.message()).is_some()
    }

    /// The feature with this key.
    pub fn feature(&self, key: &FeatureKey) -> Option<TypedFeature<'_>> {
        let message = self.message();
        let feature = key.feature_in(message)?;
        Some(TypedFeature::new(message, feature, &self.dataset.rules))
    }
}
