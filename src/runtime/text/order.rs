//! The order of names that hold numbers.

use std::cmp::Ordering;

/// The runs of digits and of other characters in a name.
pub fn runs(name: &str) -> impl Iterator<Item = &str> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| str::from_utf8(run).expect("a cut beside an ASCII digit is between characters"))
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The order in which 2 comes before 10.
///
/// The order of files numbers their records, so it must never change. The crates for this differ
/// from it, and from each other, on leading zeros and punctuation.
pub fn natural_order(a: &str, b: &str) -> Ordering {
    let by_runs = runs(a).map(NameRun::of).cmp(runs(b).map(NameRun::of));
    by_runs.then_with(|| a.cmp(b))
}

/// The derived order is the natural one: numbers first, and among them the shorter.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum NameRun<'a> {
    Number { length: usize, digits: &'a str },
    Text(&'a str),
}

impl<'a> NameRun<'a> {
    fn of(run: &'a str) -> Self {
        if !is_digits(run) {
            return Self::Text(run);
        }
        let digits = run.trim_start_matches('0');
        Self::Number { length: digits.len(), digits }
    }
}

/// The few names that a mistyped one most likely stands for. Those that contain it come first.
pub fn nearest<'a>(typed: &str, names: &'a [String], few: usize) -> Vec<&'a str> {
    let typed = typed.to_lowercase();
    let mut names: Vec<&str> = names.iter().map(String::as_str).collect();
    names.sort_by_cached_key(|name| {
        let name = name.to_lowercase();
        (!name.contains(&typed), strsim::osa_distance(&typed, &name))
    });
    names.truncate(few);
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_sort_by_value() {
        let mut names = ["a10", "a2", "a02b", "b1"];
        names.sort_by(|a, b| natural_order(a, b));
        assert_eq!(names, ["a2", "a02b", "a10", "b1"]);
    }
}
