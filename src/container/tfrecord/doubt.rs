//! A second look at remote bytes, before they are called damaged.
//!
//! One answer of a server may be wrong, and damage is saved and shifts the numbers of later records.
//! So whoever meets damage in a remote file doubts the bytes, reads them again, and believes only
//! that second reading. It must read again even if another thread has doubted them first.

use std::ops::Range;

use super::TfRecordFile;
use super::stream::Stream;
use crate::container::codec::Unpacker;

impl TfRecordFile {
    pub(super) fn is_remote(&self) -> bool {
        self.source.facts().is_remote
    }

    /// From now on, this range of the stream is made only of bytes on which two fetches agree.
    pub(super) fn doubt(&self, range: Range<u64>) {
        if self.confirmed_stream.get().is_some() {
            return;
        }
        match self.compressed() {
            None => self.source.doubt(range),
            Some(compressed) if self.can_be_kept(compressed) => compressed.doubt(range),
            Some(compressed) => {
                self.source.doubt(0..self.source.size());
                self.confirmed_stream.get_or_init(|| {
                    Stream::new(self.source.clone(), Some(compressed.codec()), &self.runtime)
                });
            }
        }
    }

    fn can_be_kept(&self, compressed: &dyn Unpacker) -> bool {
        // No fault gets into an index before a second pass has confirmed it.
        let has_unconfirmed_fault = compressed.fault().is_some() && !self.index.read().is_complete;
        compressed.is_proof_against_bad_fetches() && !has_unconfirmed_fault
    }
}
