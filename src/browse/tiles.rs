//! A page of a selection: what the grid or the table shows of each row.

use std::ops::Range;

use serde::Serialize;

use super::looks::ShownPicture;
use super::selection::Spot;
use super::{BrowsedDataset, Query, shown_features};
use crate::error::Result;
use crate::meaning::Reading;
use crate::runtime::patience;
use crate::runtime::text::key_text;
use crate::table::LoadedRecord;
use crate::tree::record::preview_of_feature;

/// A page ends early at either bound, and the rest is asked for again.
const MOST_TILES: u64 = 200;
const PAGE_BYTES: usize = 16 << 20;
const MOST_CELLS: usize = 60;

pub enum TileContent {
    Picture { key: String },
    Cells,
}

#[derive(Serialize)]
pub struct Page {
    /// Of the whole selection, as far as it is known.
    length: u64,
    is_complete: bool,
    tiles: Vec<Tile>,
}

#[derive(Default, Serialize)]
struct Tile {
    row: u64,
    crop: Option<u32>,
    is_damaged: bool,
    problems: Vec<String>,
    class: Option<String>,
    picture: Option<ShownPicture>,
    cells: Vec<Cell>,
}

#[derive(Serialize)]
struct Cell {
    key: String,
    text: String,
}

impl BrowsedDataset {
    pub fn page(&self, query: &Query, positions: Range<u64>, content: &TileContent) -> Result<Page> {
        let end = positions.end.min(positions.start.saturating_add(MOST_TILES));
        let selection = self.select(query, end)?;
        let mut tiles = Vec::new();
        let mut bytes = 0;
        for position in positions.start..end.min(selection.length) {
            patience::slow()?;
            let spot = selection.at(position);
            let record = self.load(spot.row)?;
            let mut tile = self.tile(spot, &record, content)?;
            if query.has_problems && !tile.is_damaged {
                tile.problems = self.known_problems(spot.row)?;
            }
            tiles.push(tile);
            bytes += record.payload().len();
            if bytes >= PAGE_BYTES {
                break;
            }
        }
        Ok(Page { length: selection.length, is_complete: selection.is_complete, tiles })
    }

    fn tile(&self, Spot { row, crop }: Spot, record: &LoadedRecord, content: &TileContent) -> Result<Tile> {
        let mut tile = Tile { row, crop, ..Tile::default() };
        if let Some(damage) = &record.damage {
            tile.is_damaged = true;
            tile.problems.push(damage.to_string());
            return Ok(tile);
        }
        record.with_reading(|reading| {
            let scene = &reading.scene;
            tile.class = scene.class.as_ref().map(|class| class.label(scene.class_key, self.rules()));
            match content {
                // The scan has the boxes of the main picture.
                _ if crop.is_some() => tile.picture = self.first_picture(reading, scene.picture)?,
                TileContent::Picture { key } => {
                    let features = &reading.message.features;
                    let named =
                        (0..features.len()).filter(|&position| key_text(features[position].key) == *key);
                    tile.picture = self.first_picture(reading, named)?;
                }
                TileContent::Cells => tile.cells = self.cells(reading),
            }
            Ok(tile)
        })
    }

    fn first_picture(
        &self,
        reading: &Reading,
        positions: impl IntoIterator<Item = usize>,
    ) -> Result<Option<ShownPicture>> {
        for position in positions {
            if let Some(mut picture) = self.picture_at(reading, position)? {
                self.annotate(&mut picture, reading);
                return Ok(Some(picture));
            }
        }
        Ok(None)
    }

    fn cells(&self, reading: &Reading) -> Vec<Cell> {
        let mut cells = Vec::new();
        for position in shown_features(reading).into_iter().take(MOST_CELLS) {
            let feature = &reading.message.features[position];
            let text = preview_of_feature(feature, &reading.meanings[position], self.rules());
            cells.push(Cell { key: key_text(feature.key).into(), text });
        }
        cells
    }
}
