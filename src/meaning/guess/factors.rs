//! What the sizes of the values say: their divisors, and the siblings that multiply out to them.

use std::collections::BTreeSet;

use super::sample::{Sibling, SiblingKind};

/// Siblings that divide every size, of which each set of up to three is tried.
const MOST_DIVIDING: usize = 12;
/// Two smaller numbers that never change multiply out by chance.
const LEAST_CONSTANT_SIDE: u64 = 8;
pub const MOST_CHANNELS: usize = 16;
/// A list length that never changes says something only if it is this long, and no power of two.
const LEAST_CONSTANT_LENGTH: u64 = 1000;
const SIZE_WORDS: [&str; 7] = ["shape", "height", "width", "rows", "cols", "depth", "channels"];
/// The usual order of axes, by how the last word of a key starts.
const AXIS_WORDS: [&[&str]; 4] =
    [&["frame", "time", "slice", "step"], &["h", "row", "y"], &["w", "col", "x"], &["c", "depth", "band"]];

/// Each value's count of numbers is the product of these siblings and `rest`.
pub struct Factors<'s> {
    /// In their usual order.
    pub siblings: Vec<&'s Sibling>,
    pub rest: usize,
}

pub fn common_divisor(counts: &[usize]) -> usize {
    let mut divisor = 0;
    for &count in counts {
        let mut other = count;
        while other != 0 {
            (divisor, other) = (other, divisor % other);
        }
    }
    divisor
}

/// In rising order.
pub fn divisors(number: usize) -> BTreeSet<usize> {
    let small = (1..=number.isqrt()).filter(|&divisor| number.is_multiple_of(divisor));
    small.flat_map(|divisor| [divisor, number / divisor]).collect()
}

/// The siblings that explain most of the counts, if that is unlikely to be chance.
pub fn from_siblings<'s>(key: &str, counts: &[usize], siblings: &'s [Sibling]) -> Option<Factors<'s>> {
    let divides = |sibling: &&Sibling| {
        let is_one = sibling.sizes.iter().all(|&size| size == 1);
        let is_entry = matches!(sibling.kind, SiblingKind::Entry { .. });
        let mut pairs = counts.iter().zip(&sibling.sizes);
        (is_entry || !is_one) && pairs.all(|(&count, &size)| (count as u64).is_multiple_of(size))
    };
    let dividing: Vec<&Sibling> = siblings.iter().filter(divides).take(MOST_DIVIDING).collect();

    let mut found = Vec::new();
    for set in sets(&dividing) {
        if let Some(factors) = Factors::of(set, counts)
            && factors.is_telling(key, counts)
        {
            found.push(factors);
        }
    }
    found.into_iter().min_by_key(|factors| (factors.rest, factors.siblings.len()))
}

/// Each length alone, each list of entries whole, and up to three numbers together.
fn sets<'s>(siblings: &[&'s Sibling]) -> Vec<Vec<&'s Sibling>> {
    let mut sets: Vec<Vec<&Sibling>> = Vec::new();
    for &sibling in siblings.iter().filter(|sibling| sibling.kind == SiblingKind::Number) {
        let grown: Vec<_> = sets
            .iter()
            .filter(|set| set.len() < 3)
            .map(|set| [set.as_slice(), &[sibling]].concat())
            .collect();
        sets.push(vec![sibling]);
        sets.extend(grown);
    }
    for set in &mut sets {
        set.sort_by_key(|sibling| usual_place(&sibling.key));
    }
    for same_key in siblings.chunk_by(|a, b| a.key == b.key && b.kind != SiblingKind::Length) {
        match same_key[0].kind {
            SiblingKind::Entry { of, .. } if of == same_key.len() => sets.push(same_key.to_vec()),
            SiblingKind::Length => sets.push(vec![same_key[0]]),
            _ => {}
        }
    }
    sets
}

fn last_word(key: &str) -> String {
    key.rsplit(['/', '_', '.', '-']).next().unwrap_or(key).to_lowercase()
}

fn usual_place(key: &str) -> Option<usize> {
    let word = last_word(key);
    AXIS_WORDS.iter().position(|starts| starts.iter().any(|start| word.starts_with(start)))
}

impl<'s> Factors<'s> {
    fn of(siblings: Vec<&'s Sibling>, counts: &[usize]) -> Option<Self> {
        let mut rests = BTreeSet::new();
        for (value, &count) in counts.iter().enumerate() {
            let product = siblings.iter().try_fold(1u64, |product, s| product.checked_mul(s.sizes[value]))?;
            if !(count as u64).is_multiple_of(product) {
                return None;
            }
            rests.insert(count / product as usize);
        }
        let rest = rests.pop_first()?;
        rests.is_empty().then_some(Self { siblings, rest })
    }

    /// Whether they follow the sizes from record to record, which chance does not do.
    pub fn vary(&self) -> bool {
        self.siblings.iter().any(|sibling| sibling.varies())
    }

    fn is_telling(&self, key: &str, counts: &[usize]) -> bool {
        if let [only] = self.siblings[..] {
            let is_telling =
                if self.vary() { counts.len() > 2 || only.sizes[0] > 4 } else { self.counts(key) };
            return self.rest > 1 && is_telling;
        }
        let sides = self.siblings.iter().filter(|sibling| sibling.sizes[0] >= LEAST_CONSTANT_SIDE).count();
        let is_named =
            self.siblings.iter().all(|sibling| SIZE_WORDS.contains(&last_word(&sibling.key).as_str()));
        self.vary() || (self.rest <= MOST_CHANNELS && sides >= 2) || (is_named && self.rest <= 4)
    }

    /// Whether a lone sibling that never changes is still likely to count this key's rows.
    fn counts(&self, key: &str) -> bool {
        let sibling = self.siblings[0];
        let size = sibling.sizes[0];
        if sibling.kind == SiblingKind::Length {
            return size >= LEAST_CONSTANT_LENGTH
                && !size.is_power_of_two()
                && self.rest <= 4
                && key != sibling.key;
        }
        let name = sibling.key.rsplit('/').next().unwrap_or(&sibling.key).to_lowercase();
        let is_a_count = name.starts_with("num") || name.starts_with("n_") || name.ends_with("count");
        is_a_count && !name.contains("class") && size >= LEAST_CONSTANT_SIDE && self.rest <= MOST_CHANNELS
    }
}
