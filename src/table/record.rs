//! A typed record: its features as arrays, text and bytes. It needs no scan, and knows no file names.

use std::sync::Arc;

use bytes::Bytes;

use super::loaded::MessageMemory;
use super::typed::TypedFeature;
use crate::meaning::Rules;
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
    rules: Arc<Rules>,
}

impl Record {
    pub(super) fn new(payload: Bytes, rules: &Arc<Rules>) -> Self {
        let memory = MessageMemory { payload, arena: Arena::default() };
        let message = OwnedMessage::new(memory, |memory| rules.parser.parse(&memory.payload, &memory.arena));
        Self { message, rules: rules.clone() }
    }

    /// The serialized message, as it is stored.
    pub fn payload(&self) -> &[u8] {
        &self.message.borrow_owner().payload
    }

    /// Its features, in the byte order of their keys.
    pub fn features(&self) -> impl ExactSizeIterator<Item = TypedFeature<'_>> {
        let message = self.message.borrow_dependent();
        message.features.iter().map(|feature| TypedFeature::new(message, feature, &self.rules))
    }

    /// The feature with this key.
    pub fn feature(&self, key: &FeatureKey) -> Option<TypedFeature<'_>> {
        let message = self.message.borrow_dependent();
        let feature = &message.features[key.position_in(message)?];
        Some(TypedFeature::new(message, feature, &self.rules))
    }
}
