//! `export/table.parquet`: the whole dataset as one table. It is never stored: each page is made
//! when it is read.

mod columns;
mod layout;
mod leaf;

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use columns::Column;
use layout::{Layout, Page};

use crate::error::Result;
use crate::render::parquet::{MAGIC, PageBuilder};
use crate::render::{clamp, counted_from};
use crate::runtime::cache::{Cache, Owner, Weigh};
use crate::runtime::text::{grouped, printable};
use crate::runtime::{Lazy, limits, patience};
use crate::table::{ScannedTable, Table, unlike_the_scan};
use crate::tree::node::{Node, NodeFamily, NodeKind, Place};
use crate::tree::parts::Parts;

pub(super) const NAME: &str = "table.parquet";

struct ParquetFile {
    plan: Lazy<FilePlan>,
}

struct FilePlan {
    table: Arc<ScannedTable>,
    columns: Vec<Column>,
    layout: Layout,
    /// Its name space in the cache, for batches by number.
    id: Owner,
}

struct MadeBatch {
    pages: Vec<Bytes>,
}

impl Weigh for MadeBatch {
    fn weight(&self) -> usize {
        self.pages.iter().map(|page| page.len() + size_of::<Bytes>()).sum()
    }
}

pub(super) fn file(table: Table) -> Node {
    Node::of(NodeKind::File, ParquetFile { plan: Lazy::new(move || FilePlan::of(&table)) })
}

impl FilePlan {
    fn of(table: &Table) -> Result<Self> {
        let scanned = table.scanned()?.clone();
        if scanned.stats()?.has_more_keys {
            let name = printable(table.name());
            let limit = grouped(limits::KEYS_IN_SCHEMA as u64);
            scanned
                .runtime()
                .warn(format!("{name}: {NAME} has only the first {limit} keys; `tfr dump` has all"));
        }
        let mut columns = columns::of(table)?;
        let layout = Layout::of(&scanned, &mut columns)?;
        Ok(Self { table: scanned, columns, layout, id: Owner::default() })
    }

    fn size(&self) -> u64 {
        self.layout.footer_offset + self.layout.footer.len() as u64
    }

    fn cache_for(&self, batch: usize) -> &Cache {
        let runtime = self.table.runtime();
        let batch = &self.layout.batches[batch];
        // A reader comes back to a shared batch for each of its pages.
        if batch.leaves.len() > 1 {
            runtime.larger_cache()
        } else {
            runtime.cache_for_passing(batch.bytes / 2)
        }
    }

    fn page(&self, page: &Page) -> Result<Bytes> {
        let made =
            self.cache_for(page.batch).load(self.id.key(page.batch as u64), || self.make(page.batch))?;
        let bytes = made.pages[page.position].clone();
        if bytes.len() as u64 != page.extent.end - page.extent.start {
            return Err(unlike_the_scan());
        }
        Ok(bytes)
    }

    fn make(&self, batch: usize) -> Result<MadeBatch> {
        patience::slow()?;
        let batch = &self.layout.batches[batch];
        // A remote file may stall, and must not hold up others meanwhile.
        let working_bytes = if self.table.dataset().is_remote() { 0 } else { batch.bytes };
        let _permit = self.table.runtime().blocks.take(working_bytes)?;
        log::debug!("making {} pages of Parquet from rows {:?}", batch.leaves.len(), batch.rows);
        let all_leaves = layout::leaves_of(&self.columns);
        let leaves: Vec<_> = batch.leaves.iter().map(|&leaf| all_leaves[leaf]).collect();
        let pages = layout::build(&self.table, batch.rows.clone(), &leaves)?;
        Ok(MadeBatch {
            pages: pages
                .into_iter()
                .map(|page| PageBuilder::finish(page).map(Bytes::from))
                .collect::<Result<_>>()?,
        })
    }
}

impl NodeFamily for ParquetFile {
    fn size(&self, _: Place) -> Result<u64> {
        Ok(self.plan.get()?.size())
    }

    fn read(self: Arc<Self>, _: Place, range: Range<u64>) -> Result<Parts> {
        let plan = self.plan.get()?;
        let range = range.start.min(plan.size())..range.end.min(plan.size());
        let mut out = Vec::new();
        let mut place = |start: u64, bytes: &[u8]| {
            let wanted = clamp(&counted_from(start, &range), bytes.len());
            if !wanted.is_empty() {
                out.resize((start + wanted.start as u64 - range.start) as usize, 0);
                out.extend_from_slice(&bytes[wanted]);
            }
        };

        place(0, MAGIC);
        let pages = &plan.layout.pages;
        let first = pages.partition_point(|page| page.extent.end <= range.start);
        for page in pages[first..].iter().take_while(|page| page.extent.start < range.end) {
            let bytes = plan.page(page)?;
            if page.extent.start <= range.start && range.end <= page.extent.end {
                return Ok(Parts::within(&bytes, &counted_from(page.extent.start, &range)));
            }
            place(page.extent.start, &bytes);
        }
        place(plan.layout.footer_offset, &plan.layout.footer);
        out.resize(range.end.saturating_sub(range.start) as usize, 0);
        Ok(Bytes::from(out).into())
    }
}
