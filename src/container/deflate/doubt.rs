//! Inflating anew what may have come from a bad fetch.

use std::ops::Range;

use super::{Codec, Compressed};

impl Compressed {
    /// Whether the stream ends with a checksum of all that it inflates to.
    pub fn has_checksum(&self) -> bool {
        self.codec != Codec::Deflate
    }

    /// Doubts the stored bytes behind an inflated range, and forgets what they inflated to.
    /// It cannot mend a checkpoint, so those have to be right.
    pub fn doubt(&self, range: Range<u64>) {
        let spans = self.spans.read();
        let Some(first) = spans.mark_before(range.start) else { return };
        let end = spans.marks.partition_point(|mark| mark.inflated_offset < range.end);
        let checkpoint = spans.marks[..=first].iter().rfind(|mark| mark.checkpoint.is_some());
        let resumed_at = checkpoint.map_or(0, |mark| mark.inflated_offset);
        drop(spans);

        self.source.doubt(self.stored_range(resumed_at..range.end));
        *self.parked.lock() = None;
        for span in first..end {
            let key = self.owner.key(span as u64);
            self.runtime.streaming.remove(key);
            self.runtime.cache.remove(key);
        }
    }
}
