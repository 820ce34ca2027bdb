//! Saved state: each shard's index and scan, in the index folder.
//!
//! A saved format is frozen code. Postcard writes fields and variants by position, so a reordered
//! enum would decode without an error, and wrongly. Therefore no live type is ever saved: each
//! version has copies of its own, which are never edited, and golden bytes that hold them still.
//!
//! To change a format, add a module that redefines the types that change, point [`latest`] at it, teach
//! `migrate.rs` to read the older one, and add a fixture under `tests/fixtures/state`.

mod blobs;
mod envelope;
mod maps;
pub mod migrate;
mod parts;
mod scratch;
mod store;
pub mod v1;
pub mod v2;

pub use blobs::Blobs;
pub use maps::{MapEntries, ScratchMap};
pub use store::{StateKey, Store};
/// The version that is written.
pub use v2 as latest;
#[cfg(feature = "fuse")]
pub use {crate::runtime::os::create_private_folder, store::default_folder};

/// Converts both ways between a live enum and its frozen copy. A variant that only one of them has
/// does not compile.
macro_rules! mirror_enum {
    ($live:ident <=> $saved:ty: $($variant:ident $(($content:ident))?),+ $(,)?) => {
        impl From<$live> for $saved {
            fn from(live: $live) -> Self {
                match live {
                    $($live::$variant $(($content))? => Self::$variant $(($content.into()))?,)+
                }
            }
        }

        impl From<$saved> for $live {
            fn from(saved: $saved) -> Self {
                type Saved = $saved;
                match saved {
                    $(Saved::$variant $(($content))? => Self::$variant $(($content.into()))?,)+
                }
            }
        }
    };
}
pub(crate) use mirror_enum;
