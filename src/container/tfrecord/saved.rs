//! A shard's index, to and from its saved form.

use std::sync::Arc;

use super::index::Index;
use super::stream::Stream;
use crate::container::Damage;
use crate::container::blocks::{Block, BlockCodec, BlockStream, BlockTable};
use crate::container::deflate::{Boundary, Checkpoint, Compressed, DeflateCodec, Mark, SpanTable};
use crate::container::serial::{Extent, SerialCodec, SerialStream};
use crate::runtime::Runtime;
use crate::source::SharedSource;
use crate::state::{Blobs, latest as saved, mirror_enum};

mirror_enum!(Damage <=> saved::Damage: Payload, Header, Framing, Cut, TooLarge(length), Stream(fault));
mirror_enum!(DeflateCodec <=> saved::Codec: Gzip, Zlib, Deflate);
mirror_enum!(BlockCodec <=> saved::BlockCodec: TensorFlowSnappy, HadoopSnappy, HadoopLz4);
mirror_enum!(SerialCodec <=> saved::SerialCodec: Zstd, Bzip2, Xz);

pub fn save(source: &SharedSource, stream: &Stream, index: &Index, runtime: &Runtime) {
    let Some(key) = source.state_key() else { return };
    let store = &runtime.store;
    let entries = Some(&index.entries[..]);
    let packing = match stream {
        Stream::Plain(_) => return store.save(&key, &freeze_index(index, None), &store.blobs(), entries),
        Stream::Deflate(compressed) => {
            let saved = freeze_index(index, Some(freeze_compressed(compressed)));
            return store.save(&key, &saved, &compressed.windows, entries);
        }
        Stream::Blocks(stream) => freeze_blocks(stream),
        Stream::Serial(stream) => freeze_serial(stream),
    };
    store.save(
        &key,
        &saved::PackedIndex { index: freeze_index(index, None), packing },
        &store.blobs(),
        entries,
    );
}

pub fn load(source: &SharedSource, runtime: &Arc<Runtime>) -> Option<(Stream, Index)> {
    let key = source.state_key()?;
    let entries_in = |blobs: &Blobs| blobs.get(blobs.len().checked_sub(1)?).ok();
    if let Some((mut saved, blobs)) = runtime.store.load::<saved::Index>(&key) {
        let entries = entries_in(&blobs)?;
        let stream = match saved.compression.take() {
            None => Stream::Plain(source.clone()),
            Some(compression) => {
                Stream::Deflate(thaw_compressed(compression, source.clone(), blobs, runtime).into())
            }
        };
        return Some((stream, thaw_index(saved, entries)));
    }
    let (saved, blobs) = runtime.store.load::<saved::PackedIndex>(&key)?;
    Some((thaw_packing(saved.packing, source.clone(), runtime), thaw_index(saved.index, entries_in(&blobs)?)))
}

fn freeze_blocks(stream: &BlockStream) -> saved::Packing {
    let BlockTable { blocks, fault, .. } = stream.table();
    let blocks =
        blocks.into_iter().map(|Block { stored, unpacked_end }| saved::Block { stored, unpacked_end });
    saved::Packing::Blocks { codec: stream.codec.into(), blocks: blocks.collect(), fault }
}

fn freeze_serial(stream: &SerialStream) -> saved::Packing {
    let Extent { unpacked_bytes, fault, .. } = stream.extent();
    saved::Packing::Serial { codec: stream.codec.into(), unpacked_bytes, fault }
}

fn thaw_packing(saved: saved::Packing, source: SharedSource, runtime: &Arc<Runtime>) -> Stream {
    match saved {
        saved::Packing::Blocks { codec, blocks, fault } => {
            let blocks = blocks
                .into_iter()
                .map(|saved::Block { stored, unpacked_end }| Block { stored, unpacked_end });
            let table = BlockTable { blocks: blocks.collect(), is_complete: true, fault };
            Stream::Blocks(BlockStream::new(source, codec.into(), table, runtime).into())
        }
        saved::Packing::Serial { codec, unpacked_bytes, fault } => {
            let extent = Extent { unpacked_bytes, stored_bytes: source.size(), is_complete: true, fault };
            Stream::Serial(SerialStream::new(source, codec.into(), extent, runtime).into())
        }
    }
}

/// Leaves out the entries, which are saved as a blob.
fn freeze_index(index: &Index, compression: Option<saved::Compression>) -> saved::Index {
    saved::Index {
        carries: index.carries.clone(),
        end: index.end,
        damage: index.damage.iter().map(|(&number, damage)| (number, damage.clone().into())).collect(),
        is_complete: true,
        compression,
    }
}

fn thaw_index(saved: saved::Index, entries: Vec<u8>) -> Index {
    Index {
        entries,
        carries: saved.carries,
        end: saved.end,
        damage: saved.damage.into_iter().map(|(number, damage)| (number, damage.into())).collect(),
        is_complete: saved.is_complete,
    }
}

/// Leaves out the windows, which are saved as blobs.
fn freeze_compressed(compressed: &Compressed) -> saved::Compression {
    let spans = compressed.spans();
    saved::Compression {
        codec: compressed.codec.into(),
        marks: spans.marks.into_iter().map(freeze_mark).collect(),
        is_complete: spans.is_complete,
        fault: spans.fault,
    }
}

fn thaw_compressed(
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
