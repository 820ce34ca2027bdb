//! `tfr write`

use std::io::{self, Write as _};
use std::path::PathBuf;

use clap::Args;

use super::arguments::{Input, SOURCE_HELP};
use super::console::{self, JobProgress};
use super::{Exit, Outcome, with_tree};
use crate::error::{Error, Result};
use crate::options::{Options, parse_size};
use crate::runtime::text::{counted, shown, size};
use crate::write::{
    Compression, Destination, Sharding, Shares, SplitRule, WritePlan, WriteProgress, WrittenPart, write,
};

/// Their numbers have five digits.
const MOST_SHARDS: u64 = 99_999;

#[derive(Args)]
pub struct Write {
    #[arg(value_name = "SOURCE", required = true, help = SOURCE_HELP)]
    sources: Vec<PathBuf>,
    /// The folder to write in, or a file's name that ends in .tfrecord or .tfrecord.gz
    dest: PathBuf,
    /// Write this many files, with as many records in each [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MOST_SHARDS))]
    shards: Option<u64>,
    /// Write files of up to this size before compression, such as 200M
    #[arg(long, value_name = "SIZE", value_parser = parse_size, conflicts_with = "shards")]
    shard_size: Option<u64>,
    /// How to compress the files [default: none, or gzip if DEST ends in .gz]
    #[arg(long, value_enum, value_name = "HOW", ignore_case = true)]
    compress: Option<Compression>,
    /// Write the records in a random order, which this seed fixes
    #[arg(long, value_name = "SEED")]
    shuffle: Option<u64>,
    /// Divide the records at random, as in train=0.8,val=0.2; --seed chooses another division
    #[arg(long, value_name = "NAME=SHARE,...")]
    split: Option<Shares>,
    /// Give each split its share of every value of this key
    #[arg(long, value_name = "KEY", requires = "split")]
    stratify: Option<String>,
    /// Keep the records that agree in this key in one split
    #[arg(long, value_name = "KEY", requires = "split", conflicts_with = "stratify")]
    group_by: Option<String>,
    /// Replace files that exist
    #[arg(long, alias = "force")]
    overwrite: bool,
    #[command(flatten)]
    options: Options,
}

pub fn run(arguments: Write) -> Outcome {
    let destination = Destination::new(&arguments.dest, &arguments.sources, arguments.overwrite)?;
    let plan = arguments.plan(&destination)?;
    let Write { sources, mut options, .. } = arguments;
    if plan.split.is_some() && options.sample.is_none() {
        options.seed = None;
    }

    with_tree(&Input { sources, options }, |tree| {
        let progress = WriteProgress::default();
        let shown_progress = || match progress.done.get() {
            0 => console::reading(&tree.catalog),
            bytes_done => JobProgress {
                activity: "Writing".into(),
                bytes_done,
                total_bytes: Some(progress.total.get()),
            },
        };
        let parts = console::with_bar(shown_progress, || {
            write(&tree.catalog.tables, &destination, &plan, &progress)
        })?;
        if !console::is_quiet() {
            for part in &parts {
                writeln!(io::stderr(), "{}", describe(part))?;
            }
        }
        Ok(Exit::Done)
    })
}

impl Write {
    fn plan(&self, destination: &Destination) -> Result<WritePlan> {
        let sharding = match (self.shards, self.shard_size) {
            (Some(files), _) => Sharding::Count(files),
            (None, Some(0)) => return Err(Error::input("--shard-size must be above 0")),
            (None, Some(bytes)) => Sharding::Size(bytes),
            (None, None) => Sharding::One,
        };
        let compression = self.compress.or(destination.named_compression()).unwrap_or(Compression::None);
        let split = self.split.clone().map(|shares| SplitRule {
            shares,
            stratify: self.stratify.clone(),
            group_by: self.group_by.clone(),
            seed: self.options.seed.or(self.shuffle).unwrap_or(0),
        });
        Ok(WritePlan { sharding, compression, shuffle: self.shuffle, split })
    }
}

fn describe(WrittenPart { records, bytes, files }: &WrittenPart) -> String {
    let what = format!("Wrote {} ({})", counted(*records, "record"), size(*bytes));
    match &files[..] {
        [only] => format!("{what} to {}", shown(only)),
        _ => format!("{what} to {} and {}", shown(&files[0]), counted(files.len() - 1, "more file")),
    }
}
