//! Which columns a dataset has. Each key's values go in as they are stored, in the type of their list.

use std::collections::HashSet;
use std::sync::Arc;

use super::leaf::{Leaf, LeafContent, Selection};
use crate::error::Result;
use crate::message::{FeatureKey, Kind, Role};
use crate::render::parquet::{LeafShape, Nesting, ValueType};
use crate::runtime::text::key_text;
use crate::scan::{KeyStats, Nature};
use crate::table::Table;

pub(super) struct Column {
    pub name: String,
    /// One, or for pictures their bytes and their path.
    pub leaves: Vec<Leaf>,
    /// It holds what does not fit its key's main column, and is left out if there is nothing.
    pub is_spare: bool,
}

impl Column {
    fn of_rows(name: &str, value_type: ValueType, content: LeafContent) -> Self {
        let shape = LeafShape { value_type, nesting: Nesting::Single, member: None };
        Self { name: name.into(), leaves: vec![Leaf { shape, content }], is_spare: false }
    }

    pub fn holds_single_pictures(&self) -> bool {
        self.leaves.len() > 1 && self.leaves[0].shape.nesting == Nesting::Single
    }
}

pub(super) fn of(table: &Table) -> Result<Vec<Column>> {
    let scanned = table.scanned()?;
    let all_stats = scanned.stats()?;
    let mut own = vec![Column::of_rows("_record", ValueType::Int64, LeafContent::RowNumber)];
    if let Some(subset) = &scanned.subset {
        own.push(Column::of_rows("_source_record", ValueType::Int64, LeafContent::SourceRow(subset.clone())));
    }
    own.push(Column::of_rows("_damaged", ValueType::Bool, LeafContent::Damage));

    let mut by_key = Vec::new();
    for (key, stats) in all_stats.stored_keys_first() {
        // Each step of a stack is a column already.
        if stats.role != Role::Stacked && stats.present > 0 {
            by_key.push(of_key(table, key, stats)?);
        }
    }

    // Keys keep their names before any column that is made up for them does.
    let mut taken = HashSet::new();
    for column in own.iter_mut().chain(by_key.iter_mut().map(|columns| &mut columns[0])) {
        claim_name(column, &mut taken);
    }
    for column in by_key.iter_mut().flat_map(|columns| &mut columns[1..]) {
        claim_name(column, &mut taken);
    }
    Ok(own.into_iter().chain(by_key.into_iter().flatten()).collect())
}

fn claim_name(column: &mut Column, taken: &mut HashSet<String>) {
    let wanted = column.name.clone();
    let mut number = 1;
    while !taken.insert(column.name.clone()) {
        number += 1;
        column.name = format!("{wanted}~{number}");
    }
}

/// Its main column comes first.
fn of_key(table: &Table, key: &FeatureKey, stats: &KeyStats) -> Result<Vec<Column>> {
    let name = key_text(key.name());
    let as_list = if key.is_steps() { Nesting::ListOfLists } else { Nesting::List };
    let nesting = if stats.is_scalar() && !key.is_steps() { Nesting::Single } else { as_list };
    let kind = stats.usual_kind();
    let value_type = if stats.nature() == Nature::Text { ValueType::Text } else { kind.into() };
    let usual = Arc::new(Selection::usual(key, stats, kind, value_type, nesting));
    let leaf =
        |value_type, member, content| Leaf { shape: LeafShape { value_type, nesting, member }, content };

    let mut leaves = vec![leaf(value_type, None, LeafContent::Values(usual.clone()))];
    if stats.holds_picture_files() {
        leaves[0].shape.member = Some("bytes");
        leaves.push(leaf(ValueType::Text, Some("path"), LeafContent::FileNames(usual.clone())));
    }
    let mut columns = vec![Column { name: name.to_string(), leaves, is_spare: false }];

    if kind != Kind::Bytes {
        let names = table.class_names(key)?;
        if !names.is_empty() {
            let leaves = vec![leaf(ValueType::Text, None, LeafContent::ClassNames(usual.clone(), names))];
            columns.push(Column { name: format!("{name}_name"), leaves, is_spare: false });
        }
    }
    if stats.odd > 0 || stats.kinds.len() > 1 {
        for &(kind, _) in &stats.kinds {
            let shape = LeafShape { value_type: kind.into(), nesting: as_list, member: None };
            let leaves = vec![Leaf { shape, content: LeafContent::Values(usual.others(kind).into()) }];
            columns.push(Column { name: format!("{name}_{}", kind.name()), leaves, is_spare: true });
        }
    }
    Ok(columns)
}
