//! Files of compressed blocks that each stand alone: TensorFlow's Snappy, and Hadoop's Snappy and LZ4.
//!
//! The first pass notes where each block lies. A stretch that does not unpack is given as zeros, in
//! which no frame is found, so the records around it are kept.

mod walk;

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;

use walk::UnpackedBlock;
pub use walk::{Found, Position, Walk};

use super::codec::{Codec, Unpacker};
use crate::error::Result;
use crate::runtime::cache::Owner;
use crate::runtime::sync::RwLock;
use crate::runtime::{Runtime, Turns, patience};
use crate::source::{Change, SharedSource, changed};

/// What stands for a stretch of the file that holds no block.
const GAP: [u8; 64] = [0; 64];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockCodec {
    TensorFlowSnappy,
    HadoopSnappy,
    HadoopLz4,
}

impl BlockCodec {
    pub const ALL: [Self; 3] = [Self::TensorFlowSnappy, Self::HadoopSnappy, Self::HadoopLz4];

    pub fn name(self) -> &'static str {
        match self {
            Self::TensorFlowSnappy => "Snappy",
            Self::HadoopSnappy => "Hadoop Snappy",
            Self::HadoopLz4 => "Hadoop LZ4",
        }
    }

    fn has_groups(self) -> bool {
        self != Self::TensorFlowSnappy
    }

    /// What a block can unpack to, given its first bytes and its size. None if it is no block.
    #[inline]
    fn most_unpacked(self, mut start: &[u8], stored_bytes: u64) -> Option<u64> {
        const BEST_SNAPPY_RATIO: u64 = 22;
        const BEST_LZ4_RATIO: u64 = 255;
        if self == Self::HadoopLz4 {
            // Its first token must bring some literal bytes.
            return (start.first()? >> 4 > 0).then_some(stored_bytes * BEST_LZ4_RATIO);
        }
        let stated = prost::encoding::decode_varint(&mut start).ok()?;
        let is_possible = stated <= stored_bytes * BEST_SNAPPY_RATIO && stored_bytes <= 2 * stated + 32;
        is_possible.then_some(stated)
    }

    /// None unless it unpacks, to no more than `room` bytes.
    fn unpack(self, stored: &[u8], room: u64) -> Option<Bytes> {
        let most = self.most_unpacked(stored, stored.len() as u64)?.min(room);
        let mut bytes = bytemuck::allocation::try_zeroed_vec(most as usize).ok()?;
        let length = match self {
            Self::HadoopLz4 => lz4_flex::block::decompress_into(stored, &mut bytes).ok()?,
            _ => snap::raw::Decoder::new().decompress(stored, &mut bytes).ok()?,
        };
        bytes.truncate(length);
        // Boxing gives back the spare room, which a cache would not count.
        Some(bytes.into_boxed_slice().into())
    }
}

/// What the first pass has learnt so far.
#[derive(Clone, Default)]
pub struct BlockTable {
    pub blocks: Vec<Block>,
    pub is_complete: bool,
    /// Why the stream ended early, in words.
    pub fault: Option<String>,
}

#[derive(Clone)]
pub struct Block {
    /// Its content in the file. It is empty for a gap.
    pub stored: Range<u64>,
    pub unpacked_end: u64,
}

impl BlockTable {
    fn known_length(&self) -> u64 {
        self.start_of(self.blocks.len())
    }

    fn start_of(&self, block: usize) -> u64 {
        block.checked_sub(1).map_or(0, |before| self.blocks[before].unpacked_end)
    }

    /// For an offset past the known length, it is the number of blocks.
    fn block_at(&self, offset: u64) -> usize {
        self.blocks.partition_point(|block| block.unpacked_end <= offset)
    }

    fn push(&mut self, stored: Range<u64>, unpacked_bytes: usize) {
        self.blocks.push(Block { stored, unpacked_end: self.known_length() + unpacked_bytes as u64 });
    }
}

pub struct BlockStream {
    source: SharedSource,
    pub codec: BlockCodec,
    table: RwLock<BlockTable>,
    first_pass: Turns<Position>,
    /// Its name space in the caches, for its blocks.
    owner: Owner,
    runtime: Arc<Runtime>,
}

impl BlockStream {
    /// The table is empty, or complete.
    pub fn new(source: SharedSource, codec: BlockCodec, table: BlockTable, runtime: &Arc<Runtime>) -> Self {
        let table = RwLock::new(table);
        Self {
            source,
            codec,
            table,
            first_pass: Turns::default(),
            owner: Owner::default(),
            runtime: runtime.clone(),
        }
    }

    pub fn table(&self) -> BlockTable {
        self.table.read().clone()
    }

    /// Takes the first pass on until it is past an offset, or over.
    fn reach(&self, offset: u64) -> Result<()> {
        let is_reached = || {
            let table = self.table.read();
            table.is_complete || table.known_length() > offset
        };
        while let Some(mut position) = self.first_pass.take_unless(is_reached)? {
            let started = Instant::now();
            if let Some(block) = self.next_block(*position)? {
                *position = block.next;
                self.add(block, started);
            }
        }
        Ok(())
    }

    /// None once the table is complete. It notes any gap before the block.
    fn next_block(&self, position: Position) -> Result<Option<UnpackedBlock>> {
        let walk = Walk { source: &self.source, codec: self.codec };
        let found = match walk.block_at(position)? {
            Found::Block(block) => return Ok(Some(block)),
            Found::Junk => walk.search(position.offset, u64::MAX)?,
            Found::End => {
                self.table.write().is_complete = true;
                return Ok(None);
            }
        };
        let mut table = self.table.write();
        if found.is_some() {
            table.push(position.offset..position.offset, GAP.len());
        } else {
            let name = self.codec.name();
            table.fault = Some(format!(
                "the last {name} block is cut short (truncated) or broken; download the file again"
            ));
            table.is_complete = true;
        }
        Ok(found)
    }

    fn add(&self, UnpackedBlock { content_offset, bytes, next }: UnpackedBlock, started: Instant) {
        let length = bytes.len();
        self.runtime.meters.inflated_bytes.add(length as u64);
        // The bytes are cached before the block is listed, or a waiter would unpack it again.
        let key = self.owner.key(self.table.read().blocks.len() as u64);
        self.runtime.streaming.insert(key, Arc::new(bytes), started);
        self.table.write().push(content_offset..next.offset, length);
    }

    fn unpack_again(&self, stored: Range<u64>, length: u64) -> Result<Bytes> {
        patience::slow()?;
        if stored.is_empty() {
            return Ok(Bytes::from_static(&GAP));
        }
        self.runtime.meters.inflated_bytes.add(length);
        let stored = self.source.read(stored.start, (stored.end - stored.start) as usize)?;
        match self.codec.unpack(&stored, length) {
            Some(bytes) if bytes.len() as u64 == length => Ok(bytes),
            // It has been spoilt since the first pass, and its records will fail their checksums.
            _ if self.source.change() == Change::None => Ok(vec![0; length as usize].into()),
            _ => Err(changed(self.source.path())),
        }
    }
}

impl Unpacker for BlockStream {
    fn codec(&self) -> Codec {
        Codec::Blocks(self.codec)
    }

    fn rest_of_span(&self, offset: u64) -> Result<Bytes> {
        self.reach(offset)?;
        let table = self.table.read();
        let number = table.block_at(offset);
        let Some(Block { stored, unpacked_end }) = table.blocks.get(number).cloned() else {
            return Ok(Bytes::new());
        };
        let start = table.start_of(number);
        drop(table);

        let length = unpacked_end - start;
        let key = self.owner.key(number as u64);
        let bytes = self.runtime.load_on_probation(key, length, || self.unpack_again(stored, length))?;
        Ok(bytes.slice((offset - start) as usize..))
    }

    fn length(&self) -> Option<u64> {
        let table = self.table.read();
        table.is_complete.then(|| table.known_length())
    }

    fn fault(&self) -> Option<String> {
        self.table.read().fault.clone()
    }

    fn stored_offset(&self, offset: u64) -> u64 {
        let table = self.table.read();
        match table.blocks.get(table.block_at(offset)) {
            Some(block) => block.stored.start,
            None => table.blocks.last().map_or(0, |last| last.stored.end),
        }
    }

    fn stored_range(&self, range: Range<u64>) -> Range<u64> {
        let start = self.stored_offset(range.start);
        let table = self.table.read();
        let last = table.blocks.get(table.block_at(range.end.saturating_sub(1)));
        start..last.map_or(self.source.size(), |last| last.stored.end).max(start)
    }

    /// Any gap may have come from one.
    fn is_proof_against_bad_fetches(&self) -> bool {
        let table = self.table.read();
        table.is_complete && table.blocks.iter().all(|block| !block.stored.is_empty())
    }

    fn doubt(&self, range: Range<u64>) {
        self.source.doubt(self.stored_range(range.clone()));
        let table = self.table.read();
        for block in table.block_at(range.start)..=table.block_at(range.end) {
            let key = self.owner.key(block as u64);
            self.runtime.streaming.remove(key);
            self.runtime.cache.remove(key);
        }
    }
}
