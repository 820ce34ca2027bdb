//! The record numbers of `--rows`.

use std::fs::File;
use std::io::{self, Read};
use std::ops::RangeInclusive;
use std::path::Path;

use crate::error::{Error, Result, os_words};
use crate::options::Options;
use crate::runtime::limits;
use crate::runtime::text::{self, excerpt, grouped, shown};
use crate::table::{Table, no_such_row};

/// Eight digits and a line break for each row that may be listed.
const MOST_FILE_BYTES: u64 = 9 * limits::LISTED_ROWS;
/// What a query prints above its numbers.
const HEADINGS: [&str; 2] = ["_record", "_source_record"];

pub struct RowList {
    /// Where it is from, for messages.
    name: String,
    ranges: Vec<RangeInclusive<u64>>,
}

impl RowList {
    pub fn of_options(options: &Options) -> Result<Option<Self>> {
        if let Some(rows) = &options.rows {
            return Ok(Some(Self {
                name: "rows".into(),
                ranges: rows.iter().map(|&row| row..=row).collect(),
            }));
        }
        let Some(path) = &options.rows_file else { return Ok(None) };
        let name = format!("--rows {}", shown(path));
        let bytes = read(path).map_err(|error| Error::input(os_words(&error)).about(&name))?;
        let ranges = parse(&bytes).map_err(|error| error.about(&name))?;
        Ok(Some(Self { name, ranges }))
    }

    /// Fails unless the table has each of them.
    pub fn rows_of(&self, table: &Table) -> Result<Vec<u64>> {
        if let Some(&last) = self.ranges.iter().map(RangeInclusive::end).max()
            && table.locate(last)?.is_none()
        {
            return Err(Error::input(no_such_row(last, table.len()?).to_string()).about(&self.name));
        }
        let count: u64 = self.ranges.iter().map(|range| range.end() - range.start() + 1).sum();
        if count > limits::LISTED_ROWS {
            return Err(too_many().about(&self.name));
        }
        Ok(self.ranges.iter().cloned().flatten().collect())
    }
}

fn too_many() -> Error {
    Error::input(format!("it lists more than the limit of {} records", grouped(limits::LISTED_ROWS)))
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let file: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    file.take(MOST_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn parse(bytes: &[u8]) -> Result<Vec<RangeInclusive<u64>>> {
    if bytes.len() as u64 > MOST_FILE_BYTES {
        return Err(too_many());
    }
    let text = text::decode(bytes).map_err(Error::input)?;
    let mut ranges = Vec::new();
    for (index, line) in text.lines().flat_map(|line| line.split('\r')).enumerate() {
        let content = without_comment(line).trim().trim_matches('"');
        let is_heading = ranges.is_empty() && HEADINGS.iter().any(|word| content.eq_ignore_ascii_case(word));
        if content.is_empty() || is_heading {
            continue;
        }
        ranges.push(parse_range(content).map_err(|error| error.about(format_args!("line {}", index + 1)))?);
    }
    Ok(ranges)
}

/// A spreadsheet's `#N/A` or `#REF!` stands where a number should, so a comment needs its space.
fn without_comment(line: &str) -> &str {
    match line.split_once('#') {
        Some((content, comment)) if comment.is_empty() || comment.starts_with([' ', '\t']) => content,
        _ => line,
    }
}

fn parse_range(text: &str) -> Result<RangeInclusive<u64>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        (Ok(_), Ok(_)) => Err(Error::input(format!("the range {text} ends before it begins"))),
        _ => Err(Error::input(format!("\"{}\" is no record number", excerpt(text, 40)))
            .advise("write a number such as 7 or a range such as 10-19 on each line")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_read_as_programs_and_editors_save_them() {
        let lists: [&[u8]; 5] = [
            b"7\n2-4\n",
            b"\xef\xbb\xbf_record\r\n7\r\n\r\n2 - 4",
            b"\"_Record\"\n\"7\"\n2-4 # the cats\n",
            b"00000007\r2-4\r",
            b"\xff\xfe7\0\n\x002\0-\x004\0",
        ];
        for list in lists {
            assert_eq!(parse(list).unwrap(), [7..=7, 2..=4]);
        }
    }

    #[test]
    fn a_spreadsheets_error_is_no_comment() {
        assert_eq!(parse(b"# cats\n#\n7").unwrap(), [7..=7]);
        assert!(parse(b"7\n#N/A").unwrap_err().to_string().contains("line 2: \"#N/A\" is no"));
    }

    #[test]
    fn a_mistake_has_its_line() {
        for (list, words) in [("1\n-3", "line 2: \"-3\" is no"), ("1,2", "line 1"), ("5-3", "ends before")] {
            assert!(parse(list.as_bytes()).unwrap_err().to_string().contains(words), "{list}");
        }
    }
}
