//! `ls`, `cat`, `show` and `dump`.

use std::io::{BufWriter, Write, stdout};

use bytes::Bytes;

use super::console::waiting;
use super::{Exit, Outcome};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::cache::Cache;
use crate::runtime::text::{self, counted};
use crate::table::LoadedRecord;
use crate::tree::record::{File, RecordFolder};
use crate::tree::{Node, NodeKind, Tree};

const CHUNK_BYTES: usize = 1 << 20;

/// A node, with a hint where a path is wrong.
pub fn find(tree: &Tree, path: &str) -> Result<Node> {
    tree.find(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            Error::new(error.kind(), format!("{error}; `tfr ls` with -p shows what a folder has"))
        }
        _ => error,
    })
}

/// All of a file, in pieces.
pub fn chunks(file: &Node) -> impl Iterator<Item = Result<Bytes>> {
    let mut offset = Some(0);
    std::iter::from_fn(move || {
        let start = offset.take()?;
        Some(
            file.read_shared(start, CHUNK_BYTES)
                .inspect(|chunk| offset = (chunk.len() == CHUNK_BYTES).then(|| start + CHUNK_BYTES as u64)),
        )
    })
}

pub fn ls(tree: &Tree, path: &str, long: bool, recursive: bool) -> Outcome {
    let node = waiting(tree, || find(tree, path).inspect(|node| drop(node.entries().next())))?;
    let mut lister = Lister { out: BufWriter::new(stdout().lock()), long, recursive };
    if node.kind() == NodeKind::Folder {
        lister.folder(&node, "")?
    } else {
        lister.line(&node, &text::printable(path))?
    }
    lister.out.flush()?;
    Ok(Exit::Done)
}

struct Lister<W> {
    out: W,
    long: bool,
    recursive: bool,
}

impl<W: Write> Lister<W> {
    fn folder(&mut self, folder: &Node, prefix: &str) -> Outcome<()> {
        for entry in folder.entries() {
            let (name, node) = entry?;
            let path = [prefix, &name].concat();
            self.line(&node, &path)?;
            if self.recursive && node.kind() == NodeKind::Folder {
                self.folder(&node, &(path + "/"))?;
            }
        }
        Ok(())
    }

    fn line(&mut self, node: &Node, path: &str) -> Outcome<()> {
        if !self.long {
            return Ok(writeln!(self.out, "{path}")?);
        }
        let (mode, target) = match node.kind() {
            NodeKind::Folder => ("drwxr-xr-x", String::new()),
            NodeKind::File => ("-rw-r--r--", String::new()),
            NodeKind::Link => ("lrwxrwxrwx", format!(" -> {}", text::printable(node.read(0, CHUNK_BYTES)?))),
        };
        Ok(writeln!(self.out, "{mode} {:>12} {path}{target}", node.size()?)?)
    }
}

pub fn cat(tree: &Tree, path: &str) -> Outcome {
    let file = waiting(tree, || find(tree, path).and_then(|file| file.size().map(|_| file)))?;
    if file.kind() == NodeKind::Folder {
        return Err(Error::input(format!(
            "{}: is a folder; `tfr ls` lists it, and `tfr extract` writes it out",
            text::printable(path)
        ))
        .into());
    }
    let mut out = stdout().lock();
    for chunk in chunks(&file) {
        out.write_all(&chunk?)?;
    }
    out.flush()?;
    Ok(Exit::Done)
}

/// The heading that tells one of several datasets from the others.
pub fn heading(tree: &Tree, path: &str) -> String {
    let is_first = tree.datasets.first().is_some_and(|first| first.0 == path);
    if tree.datasets.len() == 1 {
        String::new()
    } else {
        format!("{}== {path} ==\n", if is_first { "" } else { "\n" })
    }
}

fn whole(record: &RecordFolder, file: File, cache: &Cache) -> Result<Bytes> {
    record.read(file, cache, 0..u64::MAX)
}

pub fn show(tree: &Tree, number: u64) -> Outcome {
    let (mut out, mut most) = (stdout().lock(), Some(0));
    for (path, table) in &tree.datasets {
        match waiting(tree, || table.load(number)) {
            Ok(Some(record)) => {
                let file = if record.damage.is_some() { File::Damage } else { File::Summary };
                let record = RecordFolder::cached(record, &tree.catalog.runtime)?;
                out.write_all(
                    &[heading(tree, path).as_bytes(), &whole(&record, file, &tree.catalog.runtime.cache)?]
                        .concat(),
                )?;
                most = None;
            }
            Ok(None) => {
                let count = table.len()?;
                most = most.map(|most| count.max(most));
            }
            Err(error) => return Err(error.into()),
        }
    }
    match most {
        Some(count) => Err(Error::input(format!(
            "there is no record {number}: the data has {}, numbered from 0",
            counted(count, "record")
        ))
        .into()),
        None => Ok(Exit::Done),
    }
}

pub fn dump(tree: &Tree) -> Outcome {
    let (mut out, mut exit) = (BufWriter::new(stdout().lock()), Exit::Done);
    for (dataset, member) in tree
        .catalog
        .datasets()
        .flat_map(|dataset| (0..dataset.shards.len()).map(move |member| (dataset, member)))
    {
        let shard = &dataset.shards[member];
        for run in shard.runs(1024, CHUNK_BYTES as u64) {
            let mut lines = Vec::new();
            let outcome = run.and_then(|run| {
                shard.read(run, |number, payload| {
                    match payload {
                        Ok(_) => lines.append(
                            &mut RecordFolder::uncached(LoadedRecord::new(
                                shard,
                                number,
                                payload,
                                &dataset.rules,
                            ))
                            .json(),
                        ),
                        Err(damage) => drop(shard.report(number, &damage)),
                    }
                    Ok(())
                })
            });
            out.write_all(&lines)?;
            if let Err(error) = outcome {
                log::error!("{error}");
                exit = Exit::Failed;
                break;
            }
        }
    }
    out.flush()?;
    Ok(exit)
}
