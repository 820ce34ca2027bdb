//! The parts of a Parquet file: pages and the footer.
//!
//! Pages are of version 1, PLAIN and not compressed, and their levels are one bit-packed run. So a
//! page's size follows from a few counts, and any page can be made without the others.

mod footer;
mod page;
mod shape;

pub use footer::{ChunkFacts, Field, GroupFacts, MAGIC, footer};
pub use page::{PageBuilder, PageCounts};
pub use shape::{LeafShape, Nesting, ValueType};
