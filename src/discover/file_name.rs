//! The parts of a file's name: `train.tfrecord-00003-of-00010.gz`.

use crate::runtime::text;

const RECORD_SUFFIXES: [&str; 8] = [
    ".tfrecord",
    ".tfrecords",
    ".tfrec",
    ".record",
    ".tf_record",
    ".array_record",
    ".arrayrecord",
    ".riegeli",
];
const COMPRESSION_SUFFIXES: [&str; 11] =
    [".gz", ".gzip", ".zlib", ".z", ".zz", ".deflate", ".snappy", ".zst", ".bz2", ".xz", ".lz4"];
/// TFDS names its shards of Parquet in the same way as TFRecords.
const PARQUET_SUFFIX: &str = ".parquet";

#[derive(Clone, Debug, PartialEq)]
pub struct FileName {
    pub full: String,
    /// What is left without the suffixes and the shard number.
    pub stem: String,
    /// The suffixes, which tell twins apart.
    pub tail: String,
    pub shard: Option<ShardNumber>,
    pub has_record_suffix: bool,
}

/// `00003-of-00010`
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ShardNumber {
    pub number: u64,
    pub count: u64,
}

/// What a name has in common with those of the other files of its dataset.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Family<'a> {
    /// A shard's whole stem. Of any other file, the stem's runs with every number made alike.
    stem_runs: Vec<&'a str>,
    shard_count: Option<u64>,
}

impl FileName {
    /// Takes suffixes and one shard number off the end, in whatever order they come.
    pub fn parse(full: &str) -> Self {
        let mut stem = full;
        let mut tail = String::new();
        let mut shard = None;
        let mut has_record_suffix = false;
        loop {
            let (before_suffix, suffix) = stem.split_at(stem.rfind('.').unwrap_or(stem.len()));
            let is_record_suffix = is_among(suffix, &RECORD_SUFFIXES);
            if is_record_suffix || is_among(suffix, &COMPRESSION_SUFFIXES) {
                has_record_suffix |= is_record_suffix;
                tail.insert_str(0, suffix);
                stem = before_suffix;
            } else if shard.is_none()
                && let Some(sharded) = ShardedStem::parse(stem)
            {
                shard = Some(sharded.shard);
                stem = sharded.stem;
            } else {
                return Self { full: full.into(), stem: stem.into(), tail, shard, has_record_suffix };
            }
        }
    }

    pub fn says_tfrecord(&self) -> bool {
        let is_record_shard = self.shard.is_some() && !self.stem.ends_with(PARQUET_SUFFIX);
        self.has_record_suffix || is_record_shard || self.stem.contains(".tfevents.")
    }

    /// Whether its suffixes are those of a container or a compression that TensorFlow does not write.
    pub fn says_unusual_format(&self) -> bool {
        const WORDS: [&str; 7] = ["array", "riegeli", ".snappy", ".zst", ".bz2", ".xz", ".lz4"];
        WORDS.iter().any(|word| self.tail.to_lowercase().contains(word))
    }

    /// The extensions are given without their dot.
    pub fn has_extension(&self, extensions: &[&str]) -> bool {
        self.full.rsplit_once('.').is_some_and(|(_, extension)| is_among(extension, extensions))
    }

    pub fn family(&self) -> Family<'_> {
        if let Some(shard) = self.shard {
            return Family { stem_runs: vec![&self.stem], shard_count: Some(shard.count) };
        }
        let stem_runs = text::runs(&self.stem).map(|run| if text::is_digits(run) { "0" } else { run });
        Family { stem_runs: stem_runs.collect(), shard_count: None }
    }
}

fn is_among(ending: &str, known: &[&str]) -> bool {
    known.iter().any(|known| known.eq_ignore_ascii_case(ending))
}

/// `train-00003-of-00010`
struct ShardedStem<'a> {
    stem: &'a str,
    shard: ShardNumber,
}

impl<'a> ShardedStem<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let (numbered, count) = name.rsplit_once("-of-")?;
        if !text::is_digits(count) {
            return None;
        }
        let before_number = numbered.trim_end_matches(|c: char| c.is_ascii_digit());
        let number = &numbered[before_number.len()..];
        let shard = ShardNumber { number: number.parse().ok()?, count: count.parse().ok()? };
        let stem = if before_number.is_empty() { "" } else { before_number.strip_suffix(['-', '_', '.'])? };
        Some(Self { stem, shard })
    }
}
