//! TFRecord datasets as typed rows and arrays, and as a tree of ordinary files.
//!
//! - A [`Table`] is a dataset as rows: its length, typed records, and any rows of an array.
//! - [`Samples`] gives a table's rows by name and in shuffled orders, for training.
//! - A `Viewer` shows a table in a browser, as `tfr serve` does.
//! - A [`Tree`] has the paths that `tfr-mount` serves and `tfr` prints; `docs/reference/layout.md` names them.
//!
//! ```
//! use tfr_mount::{Options, Tree};
//!
//! let mut options = Options::default();
//! # let folder = tempfile::tempdir().unwrap();
//! # options.index_dir = Some(folder.path().into());
//! options.cache_size = 64 << 20;
//! let tree = Tree::open(&["examples/sample/test"], &options)?;
//! let picture = tree.find("records/00000000/image/encoded.jpg")?;
//! assert_eq!(picture.read(0, 2)?, [0xff, 0xd8]);
//! for entry in tree.find("records")?.entries() {
//!     let (name, _folder) = entry?;
//!     println!("{name}");
//! }
//! # Ok::<(), tfr_mount::Error>(())
//! ```

// Some methods of the earlier stages have no caller but the viewer.
#![cfg_attr(not(feature = "serve"), allow(dead_code, unused_imports))]

// Bytes flow down this list, and a stage uses only those above it.
mod source;

mod container;

mod message;

mod meaning;

mod render;

mod guesser;

mod dataset;

mod discover;

mod scan;

mod table;

mod tree;

mod write;

#[cfg(feature = "serve")]
mod browse;

#[cfg(feature = "fuse")]
mod fuse;

#[cfg(feature = "serve")]
mod serve;

/// The two commands. Not part of the library's promise.
#[doc(hidden)]
pub mod cli;

#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;

// Any stage may use these.
mod error;
mod options;
mod runtime;
mod state;

pub use error::{Error, ErrorKind, Result};
pub use meaning::DType;
pub use message::FeatureKey;
pub use options::{Derived, Options, SampleSize, View};
pub use runtime::patience::interruptible;
pub use runtime::text::without_secrets;
#[cfg(feature = "serve")]
pub use serve::{Address, Viewer};
pub use table::{
    ArrayKind, ArraySpec, Column, ColumnBuffers, ColumnLayout, ColumnarField, ColumnarReader, ElementType,
    FillTask, OrderOptions, PictureForm, Preview, Progress, Record, RowOrder, Sample, SampleOptions,
    SampleValues, Samples, StepPlace, Table, Thumbnail, TypedArray, TypedFeature, TypedValue,
};
pub use tree::{Entries, Node, NodeKind, Tree};
