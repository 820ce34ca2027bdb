//! The options that shape a tree. Their documentation is also the commands' help.

use std::path::PathBuf;
use std::str::FromStr;

use crate::error::Error;
use crate::runtime::text::printable;

const DEFAULT_CACHE_SIZE: u64 = 256 << 20;
/// Far beyond any memory, and low enough that sums of sizes cannot overflow.
const MAX_SIZE: f64 = 1e18;

/// How sources are opened and shown. Start from [`Options::default`].
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "How the data is read and shown", about = None, long_about = None)]
#[non_exhaustive]
#[allow(rustdoc::broken_intra_doc_links)]
pub struct Options {
    /// Say what a key's values are; may repeat, and KEY may be a glob
    ///
    /// SPEC is text, bytes, list, audio:RATE, message, message:NAME, [DIMS], or DTYPE[DIMS] with an
    /// optional base64:, zlib: or varint: before it. A dimension is a number, one -1, or the key of
    /// an int feature, as in 'image_raw=uint8[height,width,3]'.
    #[arg(long = "as", value_name = "KEY=SPEC")]
    pub hints: Vec<String>,

    /// Take hints from this file instead of the tfr.toml beside the data
    ///
    /// `tfr guess` prints such a file. Other options win over it.
    #[arg(long = "hints", value_name = "FILE")]
    pub hints_file: Option<PathBuf>,

    /// Treat the guessed type and shape of raw bytes and flat lists as if --as had given them
    #[arg(long)]
    pub guess: bool,

    /// Take class names from this file instead of the label map beside the data
    ///
    /// It is a .pbtxt label map, a CSV with a column of ids and one of names, or a name on each
    /// line, counting from 0.
    #[arg(long, value_name = "FILE")]
    pub label_map: Option<PathBuf>,

    /// The key of the picture to annotate and export
    #[arg(long, value_name = "KEY")]
    pub image_key: Option<String>,

    /// The key of the class of each record, or of each box
    #[arg(long, value_name = "KEY")]
    pub class_key: Option<String>,

    /// The .proto file or descriptor set that defines --message, or the NAME of --as KEY=message:NAME
    #[arg(long, value_name = "FILE")]
    pub proto: Option<PathBuf>,

    /// The message of --proto that each record is
    #[arg(long, value_name = "NAME")]
    pub message: Option<String>,

    /// Whether to list decoded pixels and other files made for viewing [default: list; hide for extract]
    #[arg(long, value_enum, ignore_case = true)]
    pub derived: Option<Derived>,

    /// Have only these folders in each dataset [default: all]
    #[arg(long, value_enum, value_name = "VIEWS", value_delimiter = ',', ignore_case = true)]
    pub views: Vec<View>,

    /// Leave damaged records out and renumber the rest; waits until everything has been read
    #[arg(long)]
    pub skip_damaged: bool,

    /// Make one dataset of all files
    #[arg(long, conflicts_with = "no_merge")]
    pub merge: bool,

    /// Make a dataset of each file
    #[arg(long)]
    pub no_merge: bool,

    /// Keep the records for which this holds, such as 'label=cat'; may repeat, and all must hold
    ///
    /// The operators are =, !=, <, <=, >, >= and ~, which means that a text contains the value.
    /// After = or != there may be a list, as in 'label=cat,dog'. A class may be given by its name.
    /// A list matches if any of its values does, and KEY=[] matches an empty one. KEY alone keeps
    /// the records that have the key, and '!KEY' those that lack it.
    #[arg(long = "where", value_name = "CONDITION", help_heading = "Subsets")]
    pub conditions: Vec<String>,

    /// Keep the records that this file lists, in its order; - is standard input
    ///
    /// Each line has a record's number, counting from 0, or a range such as 10-19, which includes
    /// both ends.
    #[arg(long = "rows", value_name = "FILE", help_heading = "Subsets")]
    pub rows_file: Option<PathBuf>,

    /// The same as a list, in place of the file.
    #[arg(skip)]
    pub rows: Option<Vec<u64>>,

    /// Keep a random share of the records, such as 0.1, or so many of them, such as 500
    #[arg(long, value_name = "SIZE", help_heading = "Subsets", allow_negative_numbers = true)]
    pub sample: Option<SampleSize>,

    /// Which random choice is made; the same seed gives the same records [default: 0]
    #[arg(long, value_name = "N", help_heading = "Subsets")]
    pub seed: Option<u64>,

    /// Memory for records and pixels, such as 64M or 2G
    #[arg(long, value_name = "SIZE", default_value = "256M", value_parser = parse_size, help_heading = "Runtime")]
    pub cache_size: u64,

    /// Where to save what reading the data has found out, for later runs [default: $XDG_CACHE_HOME/tfr-mount]
    #[arg(long, value_name = "DIR", help_heading = "Runtime")]
    pub index_dir: Option<PathBuf>,

    /// Read a public bucket without credentials
    #[arg(long, help_heading = "Runtime")]
    pub anonymous: bool,

    /// Believe no saved index. Reading then replaces each.
    #[arg(skip)]
    pub(crate) indexes_afresh: bool,
}

/// Whether files that are made for viewing, and are many times the stored size, are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Derived {
    List,
    Hide,
}

/// A folder of a dataset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum View {
    Records,
    Arrays,
    Files,
    Summary,
    By,
    Export,
    Shards,
}

/// How many records a random sample has.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum SampleSize {
    /// Above 0, and at most 1.
    Share(f64),
    /// At least 1.
    Count(u64),
}

/// A whole number is a count. `0.1`, `1.0` and `10%` are shares.
impl FromStr for SampleSize {
    type Err = Error;

    fn from_str(text: &str) -> crate::Result<Self> {
        let text = text.trim();
        if let Ok(count @ 1..) = text.parse() {
            return Ok(Self::Count(count));
        }
        let share = match text.strip_suffix('%') {
            Some(percent) => percent.trim().parse().map(|percent: f64| percent / 100.0),
            None => text.parse(),
        };
        match share {
            Ok(share) if share > 0.0 && share <= 1.0 => Ok(Self::Share(share)),
            _ => Err(Error::input(format!("{} is no size for a sample", printable(text)))
                .advise("give a share above 0 and up to 1.0, such as 0.1, or a count, such as 500")),
        }
    }
}

impl Options {
    pub(crate) fn selects_records(&self) -> bool {
        let lists_rows = self.rows.is_some() || self.rows_file.is_some();
        lists_rows || !self.conditions.is_empty() || self.sample.is_some()
    }

    /// Sets [`Self::cache_size`] from text such as `64M` or `2G`, as the commands take it.
    pub fn set_cache_size(&mut self, size: &str) -> crate::Result<()> {
        let refusal = |advice| Error::input(format!("{} is no cache size", printable(size))).advise(advice);
        self.cache_size = parse_size(size).map_err(refusal)?;
        Ok(())
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            hints: Vec::new(),
            hints_file: None,
            guess: false,
            label_map: None,
            image_key: None,
            class_key: None,
            proto: None,
            message: None,
            derived: None,
            views: Vec::new(),
            skip_damaged: false,
            merge: false,
            no_merge: false,
            conditions: Vec::new(),
            rows_file: None,
            rows: None,
            sample: None,
            seed: None,
            cache_size: DEFAULT_CACHE_SIZE,
            index_dir: None,
            anonymous: false,
            indexes_afresh: false,
        }
    }
}

/// Bytes, or a number with K, M, G or T. Each is 1,024 of the one before, however it is spelt.
///
/// Of the crates for this, bytesize takes `M` as a million, and parse-size refuses `.5G`.
pub(crate) fn parse_size(text: &str) -> Result<u64, &'static str> {
    const ADVICE: &str = "write a size such as 64M or 2G";
    let unit_start = text.find(char::is_alphabetic).unwrap_or(text.len());
    let (number, unit) = text.split_at(unit_start);
    let number: f64 = number.trim().parse().map_err(|_| ADVICE)?;
    let unit_bytes: u64 = match unit.trim().to_lowercase().trim_end_matches('b').trim_end_matches('i') {
        "" => 1,
        "k" => 1 << 10,
        "m" => 1 << 20,
        "g" => 1 << 30,
        "t" => 1 << 40,
        _ => return Err(ADVICE),
    };
    let bytes = number * unit_bytes as f64;
    if (0.0..MAX_SIZE).contains(&bytes) { Ok(bytes as u64) } else { Err(ADVICE) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_parse_in_their_usual_spellings() {
        for text in ["8M", "8MiB", "8 mb", "8192k", "8388608"] {
            assert_eq!(parse_size(text), Ok(8 << 20), "{text}");
        }
        assert_eq!(parse_size("256M"), Ok(DEFAULT_CACHE_SIZE));
        assert!(["", "M", "-1", "8X", "nan"].iter().all(|text| parse_size(text).is_err()));
    }
}
