//! A shard's index, to and from its saved form.

use std::sync::Arc;

use super::index::Index;
use crate::container::Damage;
use crate::container::deflate::{Boundary, Checkpoint, Codec, Compressed, Mark, SpanTable};
use crate::runtime::Runtime;
use crate::source::SharedSource;
use crate::state::{Blobs, latest as saved, mirror_enum};

mirror_enum!(Damage <=> saved::Damage: Payload, Header, Framing, Cut, TooLarge(length), Stream(fault));
mirror_enum!(Codec <=> saved::Codec: Gzip, Zlib, Deflate);

/// Leaves out the entries, which are saved as a blob.
pub fn freeze_index(index: &Index, compression: Option<saved::Compression>) -> saved::Index {
    saved::Index {
        carries: index.carries.clone(),
        end: index.end,
        damage: index.damage.iter().map(|(&number, damage)| (number, damage.clone().into())).collect(),
        is_complete: true,
        compression,
    }
}

pub fn thaw_index(saved: saved::Index, entries: Vec<u8>) -> Index {
    Index {
        entries,
        carries: saved.carries,
        end: saved.end,
        damage: saved.damage.into_iter().map(|(number, damage)| (number, damage.into())).collect(),
        is_complete: saved.is_complete,
    }
}

/// Leaves out the windows, which are saved as blobs.
pub fn freeze_compressed(compressed: &Compressed) -> saved::Compression {
    let spans = compressed.spans();
    saved::Compression {
        codec: compressed.codec.into(),
        marks: spans.marks.into_iter().map(freeze_mark).collect(),
        is_complete: spans.is_complete,
        fault: spans.fault,
    }
}

pub fn thaw_compressed(
    saved: saved::Compression,
    source: SharedSource,
    windows: Blobs,
    runtime: &Arc<Runtime>,
) -> Compressed {
    let marks = saved.marks.into_iter().map(thaw_mark).collect();
    let spans = SpanTable { marks, is_complete: saved.is_complete, fault: saved.fault };
    Compressed::restore(source, saved.codec.into(), spans, windows, runtime)
}

fn freeze_mark(mark: Mark) -> saved::Mark {
    let checkpoint = mark.checkpoint.map(|Checkpoint { boundary, window_blob }| saved::Checkpoint {
        stored_offset: boundary.stored_offset,
        unread_bits: boundary.unread_bits,
        window_blob: window_blob as u64,
    });
    saved::Mark { inflated_offset: mark.inflated_offset, stored_offset: mark.stored_offset, checkpoint }
}

fn thaw_mark(saved: saved::Mark) -> Mark {
    let checkpoint = saved.checkpoint.map(|saved::Checkpoint { stored_offset, unread_bits, window_blob }| {
        Checkpoint { boundary: Boundary { stored_offset, unread_bits }, window_blob: window_blob as usize }
    });
    Mark { inflated_offset: saved.inflated_offset, stored_offset: saved.stored_offset, checkpoint }
}
