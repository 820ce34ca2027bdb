//! The indexes of the containers that version 1 had none for. Each is version 1 of its own kind of file. Frozen.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::state::v1::{Damage, Index};

/// That of a TFRecord in another compression than deflate. Its one blob is that of an [`Index`].
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct PackedIndex {
    /// It has no compression.
    pub index: Index,
    pub packing: Packing,
}

/// A fault says why the stream ended early, in words.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[repr(u8)]
pub enum Packing {
    Blocks { codec: BlockCodec, blocks: Vec<Block>, fault: Option<String> } = 0,
    Serial { codec: SerialCodec, unpacked_bytes: u64, fault: Option<String> } = 1,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum BlockCodec {
    TensorFlowSnappy = 0,
    HadoopSnappy = 1,
    HadoopLz4 = 2,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum SerialCodec {
    Zstd = 0,
    Bzip2 = 1,
    Xz = 2,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    /// Its content in the file. It is empty for a stretch that does not unpack.
    pub stored: Range<u64>,
    pub unpacked_end: u64,
}

/// That of a Riegeli file without a footer. It has no blob.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct ChunkIndex {
    pub chunks: Vec<ChunkPlace>,
    /// By the positions of the chunks.
    pub damage: Vec<(u64, Damage)>,
    /// What is wrong with the parts of the file that hold no record, in words.
    pub flaw: Option<String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct ChunkPlace {
    pub extent: Range<u64>,
    pub records: u64,
    pub decoded_bytes: u64,
    /// The low half of the hash of its body.
    pub fingerprint: u32,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_stay_as_they_are() {
        let bytes_of = |packing: Packing| postcard::to_stdvec(&packing).unwrap();
        for (number, codec) in
            (0..).zip([BlockCodec::TensorFlowSnappy, BlockCodec::HadoopSnappy, BlockCodec::HadoopLz4])
        {
            let blocks = vec![Block { stored: 4..9, unpacked_end: 7 }];
            assert_eq!(bytes_of(Packing::Blocks { codec, blocks, fault: None }), [0, number, 1, 4, 9, 7, 0]);
        }
        for (number, codec) in (0..).zip([SerialCodec::Zstd, SerialCodec::Bzip2, SerialCodec::Xz]) {
            let fault = Some("f".into());
            assert_eq!(
                bytes_of(Packing::Serial { codec, unpacked_bytes: 5, fault }),
                [1, number, 5, 1, 1, b'f']
            );
        }
        let chunks = vec![ChunkPlace { extent: 64..99, records: 2, decoded_bytes: 3, fingerprint: 4 }];
        let index = ChunkIndex { chunks, damage: vec![(0, Damage::Cut)], flaw: None };
        assert_eq!(postcard::to_stdvec(&index).unwrap(), [1, 64, 99, 2, 3, 4, 1, 0, 3, 0]);
    }
}
