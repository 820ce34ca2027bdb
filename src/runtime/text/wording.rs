//! Numbers, lists and tables as people read them.

use std::fmt::Display;

use indicatif::HumanCount;
use unit_prefix::NumberPrefix;

/// A cell that is wider than this does not widen its whole column.
const WIDEST_ALIGNED_CELL: usize = 48;

/// `1,234,567`
pub fn grouped(number: u64) -> String {
    HumanCount(number).to_string()
}

/// `1 record`, `2,000 records`
pub fn counted(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    let ending = if number == 1 {
        ""
    } else if noun.ends_with(['s', 'x']) {
        "es"
    } else {
        "s"
    };
    format!("{} {noun}{ending}", grouped(number))
}

/// `12 bytes`, `1.5 MiB`
pub fn size(bytes: u64) -> String {
    match NumberPrefix::binary(bytes as f64) {
        NumberPrefix::Standalone(_) => counted(bytes, "byte"),
        NumberPrefix::Prefixed(prefix, amount) => format!("{amount:.1} {prefix}B"),
    }
}

/// The first few items, and how many more there are.
pub fn first_few<T: Display>(items: impl IntoIterator<Item = T>, few: usize) -> String {
    let mut items = items.into_iter();
    let first: Vec<String> = items.by_ref().take(few).map(|item| item.to_string()).collect();
    let first = first.join(", ");
    match items.count() {
        0 => first,
        more => format!("{first} and {} more", grouped(more as u64)),
    }
}

/// Rows as aligned columns.
pub fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] = std::array::from_fn(|column| column_width(rows, column));
    let mut out = String::new();
    for row in rows {
        let line: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        out.push_str(line.trim_end());
        out.push('\n');
    }
    out
}

fn column_width<const N: usize>(rows: &[[String; N]], column: usize) -> usize {
    let widths = rows.iter().map(|row| row[column].chars().count());
    widths.filter(|&width| width <= WIDEST_ALIGNED_CELL).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_people_write_them() {
        assert_eq!(grouped(0), "0");
        assert_eq!(grouped(1_234_567), "1,234,567");
        assert_eq!(counted(2, "box"), "2 boxes");
        assert_eq!(size(1023), "1,023 bytes");
        assert_eq!(size(1024), "1.0 KiB");
        assert_eq!(size(3 << 19), "1.5 MiB");
        assert_eq!(size(u64::MAX), "16.0 EiB");
    }
}
