//! The `statistics.json` of Basenji, and of Enformer, Akita and Borzoi, which use its format.
//!
//! The file gives only sizes. The keys and their types are those of its authors' reader.

use std::sync::Arc;

use serde_json::Value;

use super::json::{self, member};
use super::sidecar::Declarations;
use super::{Metadata, Sidecar};
use crate::meaning::DType;
use crate::meaning::declaration::Dim;

const BASES: u64 = 4;

pub(super) fn is_meant(statistics: &Value) -> bool {
    ["seq_length", "target_length", "num_targets"].iter().all(|name| json::size(statistics, name).is_ok())
}

pub(super) fn read(statistics: &Value) -> Result<Box<dyn Sidecar>, String> {
    let dim = |name| json::size(statistics, name).map(Dim::Fixed);
    let mut sequence = vec![dim("seq_length")?];
    // This says that the reader is to make it one-hot, so what is stored is a number for each base.
    let is_numbered = member(statistics, "seq_1hot") == true;
    if !is_numbered {
        sequence.push(Dim::Fixed(json::count(member(statistics, "seq_depth")).unwrap_or(BASES)));
    }
    let mut metadata = Metadata::default();
    metadata.declare_array("sequence", DType::U8, sequence);
    metadata.declare_array("target", DType::F16, vec![dim("target_length")?, dim("num_targets")?]);
    let is_unmistakable = json::has(statistics, "pool_width");
    Ok(Box::new(Declarations { metadata: metadata.into(), descriptions: Arc::default(), is_unmistakable }))
}
