//! A typed record: its features as arrays, text and bytes. It needs no scan, and knows no file names.

use std::sync::Arc;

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

/// A record whose checksums have been verified. A feature is interpreted only when it is asked for.
pub struct Record {
    message: OwnedMessage,
    dataset: Arc<Dataset>,
    id: RecordId,
    row: u64,
}

impl Record {
    pub(super) fn new(payload: Bytes, dataset: &Arc<Dataset>, id: RecordId, row: u64) -> Self {
        let memory = MessageMemory { payload, arena: Arena::default() };
        let message = OwnedMessage::new(memory, |memory| dataset.rules.parse(&memory.payload, &memory.arena));
        Self { message, dataset: dataset.clone(), id, row }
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
        &self.message.borrow_owner().payload
    }

    /// Its features, in the byte order of their keys.
    pub fn features(&self) -> impl ExactSizeIterator<Item = TypedFeature<'_>> {
        let message = self.message.borrow_dependent();
        message.features.iter().map(|feature| TypedFeature::new(message, feature, &self.dataset.rules))
    }

    /// See [`Message::lone_steps`].
    pub(super) fn lone_steps(&self) -> impl Iterator<Item = TypedFeature<'_>> {
        let message = self.message.borrow_dependent();
        message.lone_steps.iter().map(|feature| TypedFeature::new(message, feature, &self.dataset.rules))
    }

    pub(super) fn has_lone_step(&self, key: &FeatureKey) -> bool {
        key.lone_step_in(self.message.borrow_dependent()).is_some()
    }

    /// The feature with this key.
    pub fn feature(&self, key: &FeatureKey) -> Option<TypedFeature<'_>> {
        let message = self.message.borrow_dependent();
        let feature = key.feature_in(message)?;
        Some(TypedFeature::new(message, feature, &self.dataset.rules))
    }
}
