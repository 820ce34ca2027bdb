//! The rows that a person has asked to see, in their order.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use serde::Serialize;

use super::{BrowsedDataset, sorting};
use crate::error::Result;
use crate::runtime::cache::Weigh;
use crate::runtime::patience;
use crate::table::permutation::Permutation;
use crate::table::subset::{Condition, Filter};

#[derive(Default, Hash)]
pub struct Query {
    /// Those of `--where`.
    pub conditions: Vec<String>,
    /// Some text feature contains this, in any letter case.
    pub search: Option<String>,
    pub has_problems: bool,
    pub order: Order,
    /// The selection is of this class's boxes, and not of whole rows.
    pub crops_of: Option<String>,
}

#[derive(Default, Hash, PartialEq)]
pub enum Order {
    #[default]
    Stored,
    Shuffled {
        seed: u64,
    },
    Sorted {
        key: String,
        is_descending: bool,
    },
}

/// A row, or one of its boxes.
#[derive(Clone, Copy)]
pub struct Spot {
    pub row: u64,
    pub crop: Option<u32>,
}

pub struct Selection {
    /// None stands for every row.
    listed: Option<Arc<Vec<Spot>>>,
    shuffle: Option<Permutation>,
    /// So many are known.
    pub length: u64,
    /// If not, the files have not been indexed to their ends, and more may follow.
    pub is_complete: bool,
}

/// Where a row lies in a selection. Every field is None if it is not there.
#[derive(Default, Serialize)]
pub struct Neighbours {
    position: Option<u64>,
    previous: Option<Neighbour>,
    next: Option<Neighbour>,
}

#[derive(Serialize)]
struct Neighbour {
    position: u64,
    row: u64,
}

impl Weigh for Vec<Spot> {
    fn weight(&self) -> usize {
        self.capacity() * size_of::<Spot>()
    }
}

impl Query {
    /// Whether `--where` alone can say it.
    pub(super) fn has_only_conditions(&self) -> bool {
        !self.needs_more_than_conditions() && self.order == Order::Stored
    }

    fn needs_more_than_conditions(&self) -> bool {
        let is_sorted = matches!(self.order, Order::Sorted { .. });
        self.search.is_some() || self.has_problems || self.crops_of.is_some() || is_sorted
    }
}

impl Selection {
    /// `position` is below the length.
    pub fn at(&self, position: u64) -> Spot {
        let position = self.shuffle.as_ref().map_or(position, |shuffle| shuffle.at(position));
        match &self.listed {
            Some(spots) => spots[position as usize],
            None => Spot { row: position, crop: None },
        }
    }

    /// Each once, in order.
    pub fn rows(&self) -> impl Iterator<Item = u64> {
        let mut seen = std::collections::HashSet::new();
        let spots = (0..self.length).map(|position| self.at(position));
        spots.filter(move |spot| spot.crop.is_none() || seen.insert(spot.row)).map(|spot| spot.row)
    }

    fn position_of(&self, row: u64, likely: u64) -> Result<Option<u64>> {
        const POSITIONS_BETWEEN_POLLS: u64 = 1 << 16;

        for position in [likely, row].into_iter().filter(|&position| position < self.length) {
            if self.at(position).row == row {
                return Ok(Some(position));
            }
        }
        for position in 0..self.length {
            if position % POSITIONS_BETWEEN_POLLS == 0 {
                patience::slow()?;
            }
            if self.at(position).row == row {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }
}

impl BrowsedDataset {
    /// The plain list of all rows is indexed only to `wanted_length`, so that it shows at once.
    pub(super) fn select(&self, query: &Query, wanted_length: u64) -> Result<Selection> {
        if query.conditions.is_empty() && query.has_only_conditions() {
            return self.select_first(wanted_length);
        }
        let mut listed = None;
        if !query.conditions.is_empty() || query.needs_more_than_conditions() {
            let name = BuildHasherDefault::<DefaultHasher>::new().hash_one(query);
            listed = Some(self.runtime().cache.load(self.selections_id.key(name), || self.list(query))?);
        }
        let length = match &listed {
            Some(spots) => spots.len() as u64,
            None => self.table.len()?,
        };
        let shuffle = match query.order {
            Order::Shuffled { seed } => Some(Permutation::new(length, seed)),
            Order::Stored | Order::Sorted { .. } => None,
        };
        Ok(Selection { listed, shuffle, length, is_complete: true })
    }

    /// `likely` is where the row may lie, which spares a search.
    pub fn neighbours(&self, query: &Query, row: u64, likely: u64) -> Result<Neighbours> {
        let selection = self.select(query, row.saturating_add(1))?;
        let Some(position) = selection.position_of(row, likely)? else { return Ok(Neighbours::default()) };
        let neighbour_at = |position| Neighbour { position, row: selection.at(position).row };
        let is_another = |neighbour: &Neighbour| neighbour.row != row;
        Ok(Neighbours {
            position: Some(position),
            previous: (0..position).rev().map(neighbour_at).find(is_another),
            next: (position + 1..selection.length).map(neighbour_at).find(is_another),
        })
    }

    fn select_first(&self, wanted_length: u64) -> Result<Selection> {
        let more = self.table.known_from(wanted_length)?;
        let is_complete =
            more == 0 || self.table.skips_damaged() || self.table.dataset().known_count().is_some();
        let length = if is_complete { self.table.len()? } else { wanted_length + more };
        Ok(Selection { listed: None, shuffle: None, length, is_complete })
    }

    fn list(&self, query: &Query) -> Result<Vec<Spot>> {
        let table = &self.table;
        let mut rows = None;
        if query.has_problems {
            rows = Some(table.surveyed()?.rows_with_problems()?);
        }
        if !query.conditions.is_empty() {
            let conditions: Vec<_> = query.conditions.iter().map(|text| Condition::new(text)).collect();
            rows = Some(Filter::new(&conditions, std::slice::from_ref(table))?.apply(table, rows)?);
        }
        if let Some(text) = &query.search {
            rows = Some(Filter::searching(text, table)?.apply(table, rows)?);
        }
        let mut rows = match rows {
            Some(rows) => rows,
            None => (0..table.len()?).collect(),
        };
        if let Order::Sorted { key, is_descending } = &query.order {
            rows = sorting::sorted(table, &rows, key, *is_descending)?;
        }
        match &query.crops_of {
            Some(class) => self.boxes_of_class(&rows, class),
            None => Ok(rows.into_iter().map(|row| Spot { row, crop: None }).collect()),
        }
    }

    fn boxes_of_class(&self, rows: &[u64], class: &str) -> Result<Vec<Spot>> {
        let scanned = self.table.scanned()?;
        let key = scanned.stats()?.box_classes.key.clone().unwrap_or_default();
        let mut spots = Vec::new();
        for slice in rows.iter().filter_map(|&row| scanned.row(row)) {
            patience::slow()?;
            slice.each_picture(|row, picture| {
                let boxes = picture.iter().flat_map(|picture| picture.boxes.iter().flatten());
                for (number, object) in (0..).zip(boxes) {
                    if object.class.label(&key, self.rules()) == class {
                        spots.push(Spot { row: row.number, crop: Some(number) });
                    }
                }
                Ok(())
            })?;
        }
        Ok(spots)
    }
}
