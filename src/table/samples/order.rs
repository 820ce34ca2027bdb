//! The order in which one of several readers takes its rows.
//!
//! All rows are put in one order that the seed fixes, and each reader takes a stretch of it, so
//! together they get every row exactly once. On plain local files that order is a true shuffle.
//!
//! In a compressed file or a bucket, a random record costs a whole span of inflating or a request.
//! There the rows are cut into *spans* of a few MiB, and the spans are shuffled and shared out. A
//! reader takes its spans a *window* at a time, which stays in the cache, and shuffles the rows
//! within the window. So each byte is fetched and inflated about once in a pass.

use std::ops::Range;
use std::sync::Arc;

use super::Samples;
use crate::error::{Error, Result};
use crate::runtime::cache::Owner;
use crate::runtime::{guarded, in_parallel};
use crate::table::permutation::{Permutation, derive_seed};

const SPAN_BYTES: u64 = 4 << 20;
const MOST_SPANS_IN_A_WINDOW: u64 = 16;
/// Two windows are in use at once, and a span brings some of its neighbours' bytes along.
const WINDOWS_IN_THE_CACHE: u64 = 4;
const FETCHING_THREADS: usize = 8;

/// Which rows a reader gets, and in what order. Start from [`OrderOptions::default`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OrderOptions {
    /// None leaves the rows in order.
    pub seed: Option<u64>,
    /// Which of the readers this is, from 0.
    pub rank: u64,
    /// How many readers share the rows. Their shares differ by at most one row.
    pub world: u64,
}

impl Default for OrderOptions {
    fn default() -> Self {
        Self { seed: None, rank: 0, world: 1 }
    }
}

/// One reader's rows. Any position can be asked for at any time, so a pass can resume anywhere.
pub struct RowOrder {
    /// The reader's stretch of the order of all rows.
    share: Range<u64>,
    method: Shuffling,
}

enum Shuffling {
    None,
    Global(Permutation),
    Windowed(Arc<WindowedOrder>),
}

struct WindowedOrder {
    /// In the reader's order.
    windows: Vec<SpanWindow>,
    /// The rows whose windows are fetched ahead, if they are remote.
    remote_rows: Option<Samples>,
    id: Owner,
}

struct SpanWindow {
    /// The reader's position of its first row.
    start: u64,
    spans: Vec<Range<u64>>,
    within: Permutation,
}

impl Samples {
    /// One reader's order of its rows.
    pub fn order(&self, options: &OrderOptions) -> Result<RowOrder> {
        let OrderOptions { seed, rank, world } = *options;
        if rank >= world {
            return Err(Error::input(format!("there is no rank {rank} among {world}; ranks count from 0")));
        }
        let rows = self.len()?;
        let start_of = |rank: u64| (u128::from(rows) * u128::from(rank) / u128::from(world)) as u64;
        let share = start_of(rank)..start_of(rank + 1);
        let Some(seed) = seed else { return Ok(RowOrder { share, method: Shuffling::None }) };
        let method = match self.bytes_if_random_reads_are_dear()? {
            None => Shuffling::Global(Permutation::new(rows, seed)),
            Some(bytes) => {
                let span_rows = (u128::from(SPAN_BYTES) * u128::from(rows) / u128::from(bytes.max(1))).max(1);
                let spans = spans_within(&share, rows, span_rows.min(u64::MAX.into()) as u64, seed);
                Shuffling::Windowed(Arc::new(WindowedOrder::new(self, &spans, seed)))
            }
        };
        Ok(RowOrder { share, method })
    }

    /// The bytes of all records, if they are compressed or remote. Every reader must find the same.
    fn bytes_if_random_reads_are_dear(&self) -> Result<Option<u64>> {
        let dataset = self.table.dataset();
        if dataset.trusts_stated_counts {
            // Indexing them would download them.
            return Ok(Some(dataset.stored_bytes()));
        }
        let mut bytes = 0;
        for shard in &dataset.shards {
            bytes += shard.bytes_of(&(0..shard.count()?));
        }
        Ok(dataset.are_random_reads_dear().then_some(bytes))
    }
}

/// Lays all spans end to end in a shuffled order, and gives what falls in a share of that order.
fn spans_within(share: &Range<u64>, rows: u64, span_rows: u64, seed: u64) -> Vec<Range<u64>> {
    let count = rows.div_ceil(span_rows);
    let permutation = Permutation::new(count, seed);
    let mut spans = Vec::new();
    let mut position = 0;
    for number in 0..count {
        let first_row = permutation.at(number) * span_rows;
        let length = span_rows.min(rows - first_row);
        let start = position.max(share.start);
        let end = (position + length).min(share.end);
        if start < end {
            spans.push(first_row + (start - position)..first_row + (end - position));
        }
        position += length;
    }
    spans
}

impl RowOrder {
    /// How many rows the reader has.
    pub fn len(&self) -> u64 {
        self.share.end - self.share.start
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.share.is_empty()
    }

    /// The rows at these positions, as far as there are any. On a bucket it fetches their window.
    pub fn rows(&self, positions: Range<u64>) -> Result<Vec<u64>> {
        let positions = positions.start.min(self.len())..positions.end.min(self.len());
        let in_the_whole = self.share.start + positions.start..self.share.start + positions.end;
        match &self.method {
            Shuffling::None => Ok(in_the_whole.collect()),
            Shuffling::Global(permutation) => {
                Ok(in_the_whole.map(|position| permutation.at(position)).collect())
            }
            Shuffling::Windowed(order) => order.rows(positions),
        }
    }
}

impl WindowedOrder {
    fn new(samples: &Samples, spans: &[Range<u64>], seed: u64) -> Self {
        let dataset = samples.table.dataset();
        let affordable_spans = dataset.runtime.cache_size / WINDOWS_IN_THE_CACHE / SPAN_BYTES;
        let most_spans = affordable_spans.clamp(1, MOST_SPANS_IN_A_WINDOW) as usize;
        // Windows of about one size, or the last might be a single span.
        let window_count = spans.len().div_ceil(most_spans).max(1);
        let mut windows = Vec::new();
        let mut start = 0;
        for spans in spans.chunks(spans.len().div_ceil(window_count).max(1)) {
            let rows: u64 = spans.iter().map(|span| span.end - span.start).sum();
            let within = Permutation::new(rows, derive_seed(seed, spans[0].start));
            windows.push(SpanWindow { start, spans: spans.to_vec(), within });
            start += rows;
        }
        Self { windows, remote_rows: dataset.is_remote().then(|| samples.clone()), id: Owner::default() }
    }

    fn rows(self: &Arc<Self>, positions: Range<u64>) -> Result<Vec<u64>> {
        let mut rows = Vec::new();
        let mut current_window = None;
        for position in positions {
            let number = self.windows.partition_point(|window| window.start <= position) - 1;
            if current_window != Some(number) {
                current_window = Some(number);
                self.fetch(number)?;
                self.fetch_in_the_background(number + 1);
            }
            rows.push(self.windows[number].row_at(position));
        }
        Ok(rows)
    }

    /// Brings a remote window into the cache in large requests. Its records alone would be one request each.
    fn fetch(&self, number: usize) -> Result<()> {
        let Some(samples) = &self.remote_rows else { return Ok(()) };
        let Some(window) = self.windows.get(number) else { return Ok(()) };
        samples.table.dataset().runtime.cache.load(self.id.key(number as u64), || {
            in_parallel(FETCHING_THREADS, window.spans.iter(), |span| samples.prefetch(span.clone()))
        })?;
        Ok(())
    }

    fn fetch_in_the_background(self: &Arc<Self>, number: usize) {
        let Some(samples) = &self.remote_rows else { return };
        let order = self.clone();
        samples.table.dataset().runtime.pool.spawn(move || {
            // A failure is met again by whoever needs the window.
            let _ = guarded(|| order.fetch(number));
        });
    }
}

impl SpanWindow {
    fn row_at(&self, position: u64) -> u64 {
        let mut offset = self.within.at(position - self.start);
        for span in &self.spans {
            let length = span.end - span.start;
            if offset < length {
                return span.start + offset;
            }
            offset -= length;
        }
        unreachable!("the permutation has the length of all spans")
    }
}
