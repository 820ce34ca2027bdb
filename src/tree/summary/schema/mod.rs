//! `schema.json` and `schema.txt`

mod json;
mod notes;
mod text;

pub use json::json;
pub use text::{content as content_in_words, text};

use crate::meaning::Origin;
use crate::scan::KeyStats;

fn kind_name(stats: &KeyStats) -> &'static str {
    match stats.kind() {
        Some(kind) => kind.name(),
        None if stats.present == 0 => "none",
        None => "mixed",
    }
}

/// Who gave the feature its shape.
fn origin_names(stats: &KeyStats) -> Vec<&'static str> {
    if stats.origins.is_empty() {
        return vec![Origin::Stored.name()];
    }
    stats.origins.iter().map(|origin| origin.name()).collect()
}

fn format_names(stats: &KeyStats) -> Vec<String> {
    stats.file_types.iter().map(|file_type| file_type.name()).collect()
}
