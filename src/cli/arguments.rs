//! The arguments of `tfr`. Help, man pages and completions all come from here.

use std::path::PathBuf;

use clap::{ArgAction, Args, Parser, Subcommand};

use super::write::Write;
use crate::options::Options;

pub const SOURCE_HELP: &str = "A file, a folder, a quoted glob, name@10, or a gs://, s3:// or https:// URL";

const EXAMPLES: &str = "\
Examples:
  tfr show data.tfrecord                      what the first record holds
  tfr serve dataset/                          all records, in a browser
  tfr schema dataset/                         what all records hold
  tfr guess data.tfrecord                     what its raw bytes may be
  tfr cat data.tfrecord -p records/7/image/encoded.jpg > 7.jpg
  tfr extract dataset/train coco -p export/coco
  tfr cat dataset/train -p export/table.parquet > train.parquet
  tfr write dataset/train cats --where label=cat
  tfr check dataset/ --deep

Exit status: 0 done; 1 damage was met or, for check, any problem; 2 the job could not be done.";

const WRITE_EXAMPLES: &str = "\
Examples:
  tfr write data.tfrecord cats.tfrecord --where label=cat
  tfr write data/ splits --split train=0.8,val=0.2 --stratify label --shuffle 1 --shard-size 200M
  tfr write broken.tfrecord.gz repaired.tfrecord --skip-damaged";

#[cfg(feature = "serve")]
const SERVE_EXAMPLES: &str = "\
Examples:
  tfr serve dataset/
  tfr serve dataset/ --port 8080      then, on your own machine: ssh -L 8080:127.0.0.1:8080 SERVER";

/// Look inside TFRecord datasets: the files of tfr-mount, without a mount
#[derive(Parser)]
#[command(name = "tfr", version, after_help = EXAMPLES, max_term_width = 110)]
pub struct Tfr {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub verbosity: Verbosity,
}

#[derive(Args)]
#[command(next_help_heading = "Messages")]
pub struct Verbosity {
    /// Say more; twice for every detail
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
    /// Print no progress or warnings, only errors
    #[arg(short, long, global = true)]
    pub quiet: bool,
}

#[derive(Args)]
pub struct Input {
    #[arg(value_name = "SOURCE", required = true, help = SOURCE_HELP)]
    pub sources: Vec<PathBuf>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Args)]
pub struct Extract {
    #[arg(value_name = "SOURCE", required = true, help = SOURCE_HELP)]
    pub sources: Vec<PathBuf>,
    /// The folder to write in; it is made if need be
    pub dest: PathBuf,
    /// The folder or file of the tree to write [default: each dataset's records/]
    #[arg(short, long)]
    pub path: Option<String>,
    /// Replace files that exist
    #[arg(long, alias = "force")]
    pub overwrite: bool,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Subcommand)]
pub enum Command {
    /// List a folder of the tree, which is all that a mount would show
    #[command(after_help = "Example:\n  tfr ls data.tfrecord -p records/0 -lR")]
    Ls {
        /// The folder or file to list [default: the root]
        #[arg(short, long, default_value = "", hide_default_value = true)]
        path: String,
        /// Show modes and sizes
        #[arg(short)]
        long: bool,
        /// List all that lies below, a path on each line
        #[arg(short = 'R', long)]
        recursive: bool,
        #[command(flatten)]
        input: Input,
    },
    /// Write a file of the tree to standard output
    #[command(after_help = "Example:\n  tfr cat data.tfrecord -p arrays/label.npy > labels.npy")]
    Cat {
        /// The file
        #[arg(short, long)]
        path: String,
        #[command(flatten)]
        input: Input,
    },
    /// Write a folder of the tree to disk
    #[command(
        after_help = "Examples:\n  tfr extract data.tfrecord out\n  tfr extract data.tfrecord pictures -p files/image/encoded"
    )]
    Extract(Extract),
    /// Write records to new TFRecord files: a subset, splits, a repaired or an uncompressed copy
    #[command(after_help = WRITE_EXAMPLES)]
    Write(Write),
    /// Look through datasets in a browser; it prints a link
    #[cfg(feature = "serve")]
    #[command(after_help = SERVE_EXAMPLES)]
    Serve {
        #[command(flatten)]
        address: crate::serve::Address,
        #[command(flatten)]
        input: Input,
    },
    /// Describe one record (its record.txt)
    #[command(after_help = "Example:\n  tfr show data.tfrecord -n 42")]
    Show {
        /// The record's number, from 0
        #[arg(short, long, default_value_t = 0)]
        number: u64,
        #[command(flatten)]
        input: Input,
    },
    /// Print each record as a line of JSON (its record.json)
    #[command(after_help = "Example:\n  tfr dump data.tfrecord | jq .features.label")]
    Dump {
        #[command(flatten)]
        input: Input,
    },
    /// Count the records that are not cut short; with -v, those of each file too
    #[command(after_help = "Example:\n  tfr count 'train-*.tfrecord' -v")]
    Count {
        #[command(flatten)]
        input: Input,
    },
    /// Describe the features of all records
    #[command(after_help = "Example:\n  tfr schema dataset/ --json")]
    Schema {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        input: Input,
    },
    /// Guess what raw bytes and flat lists are, and print that as a tfr.toml
    #[command(after_help = "Example:\n  tfr guess dataset/ > hints.toml && mv hints.toml dataset/tfr.toml")]
    Guess {
        #[command(flatten)]
        input: Input,
    },
    /// Read everything and print the problems
    #[command(after_help = "Example:\n  tfr check dataset/ --deep")]
    Check {
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Also decode every picture, and find identical records and pictures that splits nearly share
        #[arg(long)]
        deep: bool,
        #[command(flatten)]
        input: Input,
    },
    /// Read everything once now, and save what makes later use start at once
    #[command(after_help = "Example:\n  tfr index s3://bucket/train/ --index-dir /shared/index")]
    Index {
        #[command(flatten)]
        input: Input,
    },
    /// Show a mount's progress, cache use and the problems that it has met
    #[command(after_help = "Example:\n  tfr status /mnt/x")]
    Status {
        /// Where the dataset is mounted
        #[arg(value_name = "MOUNTPOINT")]
        mount_point: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a shell's completions
    #[command(after_help = "Example:\n  source <(tfr completions bash; tfr completions bash tfr-mount)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
        /// The command to complete
        #[arg(default_value = "tfr", value_parser = ["tfr", "tfr-mount"])]
        command: String,
    },
    /// Write the man pages into a folder
    #[command(after_help = "Example:\n  tfr man ~/.local/share/man/man1")]
    Man {
        /// The folder
        folder: PathBuf,
    },
}
