//! Where every page of the file lies. The scan tells nearly all of that, so few records are read, if any.
//!
//! In each row group a leaf is *narrow* if its page can be made from the scan alone, and *wide* if
//! that takes records. The wide pages come first, a page for each chunk of the scan. The narrow ones
//! come last, beside the footer, because readers fetch the file's end and the kernel reads around
//! what they ask for. Zeros keep the wide pages away from both ends for the same reason.

use std::collections::BTreeMap;
use std::ops::Range;

use bytes::Bytes;
use serde_json::json;

use super::columns::Column;
use super::leaf::Leaf;
use crate::error::Result;
use crate::render::parquet::{self, ChunkFacts, Field, GroupFacts, MAGIC, Nesting, PageBuilder, ValueType};
use crate::runtime::in_parallel;
use crate::runtime::sync::Mutex;
use crate::table::{ScannedTable, Slice};

const GROUP_ROWS: u64 = 1 << 17;
const GROUP_BYTES: u64 = 64 << 20;
/// With this many wide leaves, those of a chunk are made together, so that its records are read once.
const MANY_WIDE_LEAVES: usize = 4;
/// Such pages are kept until the reader has come to all of them, so their row group must fit in the cache.
const GROUP_BYTES_WITH_MANY_WIDE_LEAVES: u64 = 4 << 20;
/// Row groups grow, so that the footer describes no more column chunks than this.
const MOST_COLUMN_CHUNKS: u64 = 100_000;
const MOST_PADDING_BYTES: u64 = 512 << 10;
/// The padding at each end is at most one part in this many of the wide pages.
const PADDING_PARTS: u64 = 16;

pub(super) struct Layout {
    /// By their offsets. What lies between them is zeros.
    pub pages: Vec<Page>,
    pub batches: Vec<Batch>,
    pub footer_offset: u64,
    pub footer: Bytes,
}

pub(super) struct Page {
    pub extent: Range<u64>,
    pub batch: usize,
    /// Its position in that batch.
    pub position: usize,
}

/// Pages of the same rows that are made together.
pub(super) struct Batch {
    pub rows: Range<u64>,
    /// By their positions among all leaves.
    pub leaves: Vec<usize>,
    pub bytes: u64,
}

struct MeasuredGroup {
    rows: Range<u64>,
    /// One for each leaf.
    chunks: Vec<MeasuredChunk>,
}

#[derive(Default)]
struct MeasuredChunk {
    is_wide: bool,
    pages: Vec<MeasuredPage>,
    facts: ChunkFacts,
}

struct MeasuredPage {
    rows: Range<u64>,
    bytes: u64,
}

/// Adds rows to a page of each leaf. Their records are read once at most.
pub(super) fn add_rows(slice: &Slice, leaves: &[&Leaf], pages: &mut [PageBuilder]) -> Result<()> {
    let mut keys = Vec::new();
    let mut positions = Vec::new();
    for (position, leaf) in leaves.iter().enumerate() {
        match leaf.key_in(slice)? {
            Some(key) => {
                keys.push(key.clone());
                positions.push(position);
            }
            None => leaf.add_without_values(slice, &mut pages[position])?,
        }
    }
    if keys.is_empty() {
        return Ok(());
    }
    slice.each_values(&keys, |_, values| {
        for (&position, &value) in positions.iter().zip(values) {
            leaves[position].add_value(value, &mut pages[position]);
        }
        Ok(())
    })
}

/// A page of each leaf, with these rows.
pub(super) fn build(table: &ScannedTable, rows: Range<u64>, leaves: &[&Leaf]) -> Result<Vec<PageBuilder>> {
    let mut pages: Vec<PageBuilder> = leaves.iter().map(|leaf| PageBuilder::new(leaf.shape)).collect();
    for slice in table.slices_of(rows) {
        add_rows(&slice, leaves, &mut pages)?;
    }
    Ok(pages)
}

pub(super) fn leaves_of(columns: &[Column]) -> Vec<&Leaf> {
    columns.iter().flat_map(|column| &column.leaves).collect()
}

impl Layout {
    /// It removes the spare columns that have turned out empty.
    pub fn of(table: &ScannedTable, columns: &mut Vec<Column>) -> Result<Self> {
        let leaves = leaves_of(columns);
        let measured = Mutex::new(BTreeMap::new());
        in_parallel(table.runtime().cores, row_groups(table, &leaves)?.into_iter(), |rows| {
            let chunks = measure(table, rows.clone(), &leaves)?;
            measured.lock().insert(rows.start, MeasuredGroup { rows, chunks });
            Ok(())
        })?;
        let mut groups: Vec<MeasuredGroup> = measured.into_inner().into_values().collect();
        remove_empty_spares(columns, &mut groups);

        let all_chunks = groups.iter().flat_map(|group| &group.chunks);
        let wide_bytes: u64 = all_chunks.filter(|chunk| chunk.is_wide).map(|chunk| chunk.facts.bytes).sum();
        let padding = (wide_bytes / PADDING_PARTS).min(MOST_PADDING_BYTES);
        let mut placer = Placer { end: MAGIC.len() as u64 + padding, pages: Vec::new(), batches: Vec::new() };
        for group in &mut groups {
            placer.place_wide_pages(group);
        }
        placer.end += padding;
        for leaf in 0..leaves_of(columns).len() {
            for group in groups.iter_mut().filter(|group| !group.chunks[leaf].is_wide) {
                placer.place(leaf, &mut group.chunks[leaf], None);
            }
        }
        let Placer { end, pages, batches } = placer;
        Ok(Self { pages, batches, footer_offset: end, footer: footer(columns, groups).into() })
    }
}

/// Each is made of whole chunks.
fn row_groups(table: &ScannedTable, leaves: &[&Leaf]) -> Result<Vec<Range<u64>>> {
    let Some(first) = table.slices().next() else { return Ok(Vec::new()) };
    let mut wide_leaves = 0;
    for leaf in leaves {
        if needs_records(leaf, &first)? {
            wide_leaves += 1;
        }
    }
    let group_bytes =
        if wide_leaves < MANY_WIDE_LEAVES { GROUP_BYTES } else { GROUP_BYTES_WITH_MANY_WIDE_LEAVES };
    let stored_bytes: u64 = table.stats()?.keys.values().map(|stats| stats.total.stored).sum();
    let rows_by_size = group_bytes / (stored_bytes / table.len()).max(1);
    let most_groups = (MOST_COLUMN_CHUNKS / leaves.len() as u64).max(1);
    let wanted_rows = rows_by_size.min(GROUP_ROWS).max(table.len().div_ceil(most_groups));

    let mut groups: Vec<Range<u64>> = Vec::new();
    for rows in table.chunk_rows().filter(|rows| !rows.is_empty()) {
        match groups.last_mut() {
            Some(group) if group.end - group.start < wanted_rows => group.end = rows.end,
            _ => groups.push(rows),
        }
    }
    Ok(groups)
}

fn needs_records(leaf: &Leaf, slice: &Slice) -> Result<bool> {
    match leaf.key_in(slice)? {
        Some(key) => Ok(!slice.has_values_of(key)?),
        None => Ok(false),
    }
}

/// Each leaf's pages in a row group.
fn measure(table: &ScannedTable, rows: Range<u64>, leaves: &[&Leaf]) -> Result<Vec<MeasuredChunk>> {
    let slices: Vec<Slice> = table.slices_of(rows.clone()).collect();
    let mut chunks: Vec<MeasuredChunk> = leaves.iter().map(|_| MeasuredChunk::default()).collect();
    let mut wide_numbers = Vec::new();
    for (position, (leaf, chunk)) in leaves.iter().zip(&mut chunks).enumerate() {
        for slice in &slices {
            chunk.is_wide = chunk.is_wide || needs_records(leaf, slice)?;
        }
        let is_number = !matches!(leaf.shape.value_type, ValueType::Text | ValueType::Binary);
        if !chunk.is_wide {
            let page = build(table, rows.clone(), &[leaf])?.remove(0);
            chunk.add_page(leaf, rows.clone(), page.counts())?;
            chunk.facts.extremes = page.extremes();
        } else if is_number && leaf.shape.nesting == Nesting::Single {
            wide_numbers.push(position);
        }
    }
    for slice in &slices {
        measure_wide_pages(slice, leaves, &mut chunks)?;
    }

    // The scan lacks a single number only if its records are small, and queries gain most from its bounds.
    if !wide_numbers.is_empty() {
        let their_leaves: Vec<&Leaf> = wide_numbers.iter().map(|&position| leaves[position]).collect();
        for (&position, page) in wide_numbers.iter().zip(build(table, rows, &their_leaves)?) {
            chunks[position].facts.extremes = page.extremes();
        }
    }
    Ok(chunks)
}

fn measure_wide_pages(slice: &Slice, leaves: &[&Leaf], chunks: &mut [MeasuredChunk]) -> Result<()> {
    let rows = slice.rows[0].number..slice.rows[slice.rows.len() - 1].number + 1;
    let mut unknown_leaves = Vec::new();
    let mut unknown_chunks = Vec::new();
    for (&leaf, chunk) in leaves.iter().zip(chunks).filter(|(_, chunk)| chunk.is_wide) {
        match leaf.counts_by_sizes(slice)? {
            Some(counts) => chunk.add_page(leaf, rows.clone(), counts)?,
            None => {
                unknown_leaves.push(leaf);
                unknown_chunks.push(chunk);
            }
        }
    }
    let mut pages: Vec<PageBuilder> =
        unknown_leaves.iter().map(|leaf| PageBuilder::new(leaf.shape)).collect();
    add_rows(slice, &unknown_leaves, &mut pages)?;
    for ((leaf, chunk), page) in unknown_leaves.into_iter().zip(unknown_chunks).zip(pages) {
        chunk.add_page(leaf, rows.clone(), page.counts())?;
    }
    Ok(())
}

impl MeasuredChunk {
    fn add_page(&mut self, leaf: &Leaf, rows: Range<u64>, counts: parquet::PageCounts) -> Result<()> {
        let bytes = counts.page_bytes(leaf.shape)?;
        self.pages.push(MeasuredPage { rows, bytes });
        self.facts.bytes += bytes;
        self.facts.counts += counts;
        Ok(())
    }
}

fn remove_empty_spares(columns: &mut Vec<Column>, groups: &mut [MeasuredGroup]) {
    let mut leaf = 0;
    columns.retain(|column| {
        // A row with an empty list is not null, but has no value to lose either.
        let is_empty =
            column.is_spare && groups.iter().all(|group| group.chunks[leaf].facts.counts.values == 0);
        if is_empty {
            for group in groups.iter_mut() {
                group.chunks.remove(leaf);
            }
        } else {
            leaf += column.leaves.len();
        }
        !is_empty
    });
}

/// Lays pages end to end.
struct Placer {
    end: u64,
    pages: Vec<Page>,
    batches: Vec<Batch>,
}

impl Placer {
    fn place_wide_pages(&mut self, group: &mut MeasuredGroup) {
        let wide_leaves = group.chunks.iter().filter(|chunk| chunk.is_wide).count();
        let first_shared_batch = (wide_leaves >= MANY_WIDE_LEAVES).then_some(self.batches.len());
        for (leaf, chunk) in group.chunks.iter_mut().enumerate().filter(|(_, chunk)| chunk.is_wide) {
            self.place(leaf, chunk, first_shared_batch);
        }
    }

    /// Each page gets a batch of its own, unless they share some with the pages of other leaves.
    fn place(&mut self, leaf: usize, chunk: &mut MeasuredChunk, first_shared_batch: Option<usize>) {
        chunk.facts.offset = self.end;
        let first_batch = first_shared_batch.unwrap_or(self.batches.len());
        for (number, MeasuredPage { rows, bytes }) in (first_batch..).zip(std::mem::take(&mut chunk.pages)) {
            if number == self.batches.len() {
                self.batches.push(Batch { rows, leaves: Vec::new(), bytes: 0 });
            }
            let batch = &mut self.batches[number];
            self.pages.push(Page {
                extent: self.end..self.end + bytes,
                batch: number,
                position: batch.leaves.len(),
            });
            batch.leaves.push(leaf);
            batch.bytes += bytes;
            self.end += bytes;
        }
    }
}

fn footer(columns: &[Column], groups: Vec<MeasuredGroup>) -> Vec<u8> {
    let mut fields = Vec::new();
    let mut pictures = serde_json::Map::new();
    for column in columns {
        fields.push(Field {
            name: &column.name,
            leaves: column.leaves.iter().map(|leaf| leaf.shape).collect(),
        });
        if column.holds_single_pictures() {
            pictures.insert(column.name.clone(), json!({"_type": "Image"}));
        }
    }
    let facts_of = |MeasuredGroup { rows, chunks }| GroupFacts {
        rows: rows.end - rows.start,
        chunks: chunks.into_iter().map(|chunk| chunk.facts).collect(),
    };
    // With this, Hugging Face's `datasets` gives the pictures decoded.
    let notes = vec![("huggingface", json!({"info": {"features": pictures}}).to_string())];
    parquet::footer(&fields, groups.into_iter().map(facts_of).collect(), notes)
}
