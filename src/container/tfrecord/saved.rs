//! A shard's index, to and from its saved form.

use super::index::Index;
use crate::container::Damage;
use crate::container::deflate::{Boundary, Codec, Mark, Spans};
use crate::state::{latest as saved, mirror_enum};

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
        complete: saved.is_complete,
    }
}

pub fn freeze_spans(codec: Codec, spans: Spans) -> saved::Compression {
    saved::Compression {
        codec: codec.into(),
        marks: spans.marks.into_iter().map(freeze_mark).collect(),
        is_complete: spans.complete,
        fault: spans.fault,
    }
}

pub fn thaw_spans(saved: saved::Compression) -> (Codec, Spans) {
    let marks = saved.marks.into_iter().map(thaw_mark).collect();
    (saved.codec.into(), Spans { marks, complete: saved.is_complete, fault: saved.fault })
}

fn freeze_mark(mark: Mark) -> saved::Mark {
    let checkpoint = mark.checkpoint.map(|(boundary, blob)| saved::Checkpoint {
        stored_offset: boundary.input,
        unread_bits: boundary.bits,
        window_blob: blob as u64,
    });
    saved::Mark { inflated_offset: mark.output, stored_offset: mark.input, checkpoint }
}

fn thaw_mark(saved: saved::Mark) -> Mark {
    let checkpoint = saved.checkpoint.map(|checkpoint| {
        let boundary = Boundary { input: checkpoint.stored_offset, bits: checkpoint.unread_bits };
        (boundary, checkpoint.window_blob as usize)
    });
    Mark { output: saved.inflated_offset, input: saved.stored_offset, checkpoint }
}
