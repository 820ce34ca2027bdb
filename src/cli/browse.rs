//! `ls`, `cat`, `show` and `dump`.

use std::io::{BufWriter, Write, stdout};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::console::waiting;
use super::{Exit, Outcome, Stop};
use crate::container::Shard;
use crate::dataset::Dataset;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::text;
use crate::table::{LoadedRecord, no_such_row};
use crate::tree::record::{RecordFile, RecordFolder};
use crate::tree::{Node, NodeKind, PlacedTable, Tree};

/// How much is read before it is written out.
const CHUNK_BYTES: usize = 1 << 20;
const CHUNK_RECORDS: u64 = 1024;

/// A node, with a hint where a path is wrong.
pub fn find(tree: &Tree, path: &str) -> Result<Node> {
    tree.find(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound if !error.has_advice() => {
            error.advise("`tfr ls` with -p shows what a folder has")
        }
        _ => error,
    })
}

/// Hands all of a file to `write`, a chunk at a time.
pub fn copy<E: From<Error>>(file: &Node, mut write: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
    let mut offset = 0;
    loop {
        let chunk = file.read_shared(offset, CHUNK_BYTES)?;
        write(&chunk)?;
        if chunk.len() < CHUNK_BYTES {
            return Ok(());
        }
        offset += CHUNK_BYTES as u64;
    }
}

/// The heading that tells one of several datasets from the others.
pub fn heading(tree: &Tree, path: &str) -> String {
    match &tree.datasets[..] {
        [_] => String::new(),
        [first, ..] if first.path == path => format!("== {path} ==\n"),
        _ => format!("\n== {path} ==\n"),
    }
}

pub struct ListStyle {
    /// With modes, sizes and the targets of links.
    pub long: bool,
    pub recursive: bool,
}

pub fn ls(tree: &Tree, path: &str, style: ListStyle) -> Outcome {
    let node = waiting(tree, || -> Result<Node> {
        let node = find(tree, path)?;
        // The first entry may take long, so it is awaited under the bar. The listing meets any error again.
        let _ = node.entries().next();
        Ok(node)
    })?;

    let mut lister = Lister { out: BufWriter::new(stdout().lock()), style };
    if node.kind() == NodeKind::Folder {
        lister.list_folder(&node, "")?;
    } else {
        lister.write_line(&node, &text::printable(path))?;
    }
    lister.out.flush()?;
    Ok(Exit::Done)
}

struct Lister<W> {
    out: W,
    style: ListStyle,
}

impl<W: Write> Lister<W> {
    fn list_folder(&mut self, folder: &Node, prefix: &str) -> Outcome<()> {
        for entry in folder.entries() {
            let (name, node) = entry?;
            let path = [prefix, &name].concat();
            self.write_line(&node, &path)?;
            if self.style.recursive && node.kind() == NodeKind::Folder {
                self.list_folder(&node, &(path + "/"))?;
            }
        }
        Ok(())
    }

    fn write_line(&mut self, node: &Node, path: &str) -> Outcome<()> {
        if !self.style.long {
            return Ok(writeln!(self.out, "{path}")?);
        }
        let mode = match node.kind() {
            NodeKind::Folder => "drwxr-xr-x",
            NodeKind::File => "-rw-r--r--",
            NodeKind::Link => "lrwxrwxrwx",
        };
        let target = match node.kind() {
            NodeKind::Link => format!(" -> {}", text::printable(node.read(0, CHUNK_BYTES)?)),
            NodeKind::Folder | NodeKind::File => String::new(),
        };
        let size = node.size()?;
        Ok(writeln!(self.out, "{mode} {size:>12} {path}{target}")?)
    }
}

pub fn cat(tree: &Tree, path: &str) -> Outcome {
    let file = waiting(tree, || -> Result<Node> {
        let file = find(tree, path)?;
        // Its size may need the scan, so it is awaited under the bar.
        file.size()?;
        Ok(file)
    })?;
    if file.kind() == NodeKind::Folder {
        let error = Error::from(ErrorKind::IsAFolder).about(text::printable(path));
        return Err(error.advise("`tfr ls` lists it, and `tfr extract` writes it out").into());
    }

    let mut out = stdout().lock();
    copy(&file, |chunk| out.write_all(chunk).map_err(Stop::from))?;
    out.flush()?;
    Ok(Exit::Done)
}

/// Shows the record of each dataset that is long enough to have it.
pub fn show(tree: &Tree, number: u64) -> Outcome {
    let mut out = stdout().lock();
    let mut has_shown_one = false;
    let mut most_rows = 0;
    for PlacedTable { path, table } in &tree.datasets {
        let Some(record) = waiting(tree, || table.load(number))? else {
            most_rows = most_rows.max(table.len()?);
            continue;
        };
        let description = waiting(tree, || describe(record, table.dataset()))?;
        out.write_all(heading(tree, path).as_bytes())?;
        out.write_all(&description)?;
        has_shown_one = true;
    }
    if !has_shown_one {
        return Err(no_such_row(number, most_rows).into());
    }
    Ok(Exit::Done)
}

fn describe(record: Arc<LoadedRecord>, dataset: &Dataset) -> Result<Bytes> {
    let file = if record.damage.is_some() { RecordFile::Damage } else { RecordFile::Summary };
    RecordFolder::cached(record, dataset)?.read(file, 0..u64::MAX)
}

/// A file that cannot be read to its end is reported, and the others go on.
pub fn dump(tree: &Tree) -> Outcome {
    let mut out = BufWriter::new(stdout().lock());
    let mut exit = Exit::Done;
    for PlacedTable { table, .. } in &tree.datasets {
        let dataset = table.dataset();
        // Only the scan knows which records are odd.
        let scanned = if table.skips_damaged() { Some(waiting(tree, || table.scanned())?) } else { None };
        for (position, shard) in dataset.shards.iter().enumerate() {
            let skipped = scanned.map_or_else(Vec::new, |scanned| scanned.scan.damaged_in(position));
            exit = exit.max(dump_shard(shard, &skipped, dataset, &mut out)?);
        }
    }
    out.flush()?;
    Ok(exit)
}

fn dump_shard(shard: &Shard, skipped: &[u64], dataset: &Dataset, out: &mut impl Write) -> Outcome {
    for records in shard.runs(CHUNK_RECORDS, CHUNK_BYTES as u64) {
        let mut lines = Vec::new();
        let read =
            records.and_then(|records| append_json_lines(shard, records, skipped, dataset, &mut lines));
        // The records before a failure are still printed.
        out.write_all(&lines)?;
        if let Err(error) = read {
            log::error!("{error}");
            return Ok(Exit::Failed);
        }
    }
    Ok(Exit::Done)
}

/// A damaged record is reported, and has no line.
fn append_json_lines(
    shard: &Shard,
    records: Range<u64>,
    skipped: &[u64],
    dataset: &Dataset,
    lines: &mut Vec<u8>,
) -> Result<()> {
    shard.read(records, |number, payload| {
        if let Err(damage) = &payload {
            shard.report(number, damage);
            return Ok(());
        }
        if skipped.binary_search(&number).is_ok() {
            return Ok(());
        }
        let record = LoadedRecord::new(shard, number, payload, &dataset.rules)?;
        lines.append(&mut RecordFolder::uncached(record, dataset).json());
        Ok(())
    })
}
