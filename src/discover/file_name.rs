//! The parts of a file's name: `train.tfrecord-00003-of-00010.gz`.

use crate::runtime::text;

const RECORD_SUFFIXES: [&str; 5] = [".tfrecord", ".tfrecords", ".tfrec", ".record", ".tf_record"];
const COMPRESSION_SUFFIXES: [&str; 11] =
    [".gz", ".gzip", ".zlib", ".z", ".zz", ".deflate", ".snappy", ".zst", ".bz2", ".xz", ".lz4"];

#[derive(Clone, Debug, PartialEq)]
pub struct FileName {
    pub full: String,
    pub stem: String,
    /// The suffixes, which tell twins apart.
    pub tail: String,
    /// This shard's number, and how many there are.
    pub shard: Option<(u64, u64)>,
    pub has_record_suffix: bool,
}

fn split_suffix<'a>(name: &'a str, suffixes: &[&str]) -> Option<(&'a str, &'a str)> {
    let (rest, suffix) = name.split_at(name.rfind('.')?);
    suffixes.iter().any(|known| known.eq_ignore_ascii_case(suffix)).then_some((rest, suffix))
}

fn split_shard(name: &str) -> Option<(&str, (u64, u64))> {
    let (rest, count) = name.rsplit_once("-of-")?;
    let stem = rest.trim_end_matches(|c: char| c.is_ascii_digit());
    let numbers = (rest[stem.len()..].parse().ok()?, count.parse().ok().filter(|_| text::is_digits(count))?);
    Some((stem.strip_suffix(['-', '_', '.']).or(stem.is_empty().then_some(""))?, numbers))
}

impl FileName {
    pub fn parse(full: &str) -> Self {
        let (mut stem, mut tail, mut shard, mut has_record_suffix) = (full, String::new(), None, false);
        loop {
            let record_suffix = split_suffix(stem, &RECORD_SUFFIXES);
            has_record_suffix |= record_suffix.is_some();
            if let Some((rest, suffix)) = record_suffix.or_else(|| split_suffix(stem, &COMPRESSION_SUFFIXES))
            {
                (stem, tail) = (rest, format!("{suffix}{tail}"));
            } else if let Some((rest, numbers)) = split_shard(stem).filter(|_| shard.is_none()) {
                (stem, shard) = (rest, Some(numbers));
            } else {
                return Self { full: full.into(), stem: stem.into(), tail, shard, has_record_suffix };
            }
        }
    }

    pub fn says_tfrecord(&self) -> bool {
        // TFDS names the shards of its other formats in the same way.
        let is_other_format =
            [".array_record", ".riegeli", ".parquet"].iter().any(|format| self.stem.ends_with(format));
        self.has_record_suffix || self.shard.is_some() && !is_other_format || self.stem.contains(".tfevents.")
    }

    /// What it has in common with the other files of its dataset.
    pub fn family(&self) -> (Vec<&str>, Option<u64>) {
        match self.shard {
            Some((_, count)) => (vec![&self.stem], Some(count)),
            None => (
                text::runs(&self.stem).map(|run| if text::is_digits(run) { "0" } else { run }).collect(),
                None,
            ),
        }
    }
}
