//! Choosing a shape, from the axes in the numbers, the siblings, the sizes and the key's name.

use super::axes::{self, Axis};
use super::factors::{self, Factors};
use super::likeness::Rows;
use super::sample::{Sample, Sibling, SiblingKind};
use super::series::Series;
use crate::meaning::DType;
use crate::meaning::declaration::Dim;

const PICTURE_WORDS: [&str; 4] = ["image", "img", "pixel", "frame"];
/// Smaller squares come out by chance.
const LEAST_SQUARE_SIDE: usize = 16;
/// The odds against sizes sharing a divisor by chance, in bits, at which it is taken for an axis.
const TELLING_DIVISOR_BITS: f64 = 10.0;

pub struct FoundShape {
    pub dims: Vec<Dim>,
    pub evidence: String,
}

/// The length of each axis in each value, the outermost axis first.
type Lengths = Vec<Vec<usize>>;

struct Search<'s> {
    sample: &'s Sample<'s>,
    dtype: DType,
    /// The numbers in each value.
    counts: Vec<usize>,
    series: Series,
}

/// None where nothing speaks for more than one axis.
pub fn find(sample: &Sample, dtype: DType) -> Option<FoundShape> {
    let counts = sample.values.iter().map(|value| (value.size / dtype.size()) as usize).collect();
    let search = Search { sample, dtype, counts, series: Series::read(sample, dtype) };
    let axes = axes::find(&search.series, &search.counts, &sample.siblings);
    let factors = factors::from_siblings(&sample.key, &search.counts, &sample.siblings);
    factors
        .and_then(|factors| search.by_siblings(&factors, &axes))
        .or_else(|| search.as_square(&axes))
        .or_else(|| search.by_axes(&axes))
        .or_else(|| search.by_common_divisor())
}

impl Search<'_> {
    fn constant(&self, length: usize) -> Vec<usize> {
        vec![length; self.counts.len()]
    }

    /// These axes, the innermost first, and an outermost one for what is left.
    fn completed<'l>(&self, inner_axes: impl Iterator<Item = &'l Vec<usize>>) -> Lengths {
        let mut left = self.counts.clone();
        let mut lengths = Vec::new();
        for axis in inner_axes {
            for (left, length) in left.iter_mut().zip(axis) {
                *left /= length;
            }
            lengths.push(axis.clone());
        }
        lengths.push(left);
        lengths.reverse();
        lengths
    }

    fn by_axes(&self, axes: &[Axis]) -> Option<FoundShape> {
        if axes.is_empty() {
            return None;
        }
        let mut reasons = Vec::new();
        let mut stride = Some(1);
        for axis in axes {
            stride = stride.zip(constant_of(&axis.lengths)).map(|(stride, length)| stride * length);
            let verb = if axis.support.likeness > 0.0 { "alike" } else { "a jump" };
            reasons.push(match stride {
                Some(stride) => format!("{verb} every {stride}"),
                None => format!("{verb} from row to row"),
            });
        }
        let lengths = self.completed(axes.iter().map(|axis| &axis.lengths));
        let siblings: Vec<&Sibling> =
            self.sample.siblings.iter().filter(|sibling| sibling.varies()).collect();
        Some(FoundShape { dims: spelled(&lengths, &siblings)?, evidence: reasons.join(", ") })
    }

    fn by_siblings(&self, factors: &Factors, axes: &[Axis]) -> Option<FoundShape> {
        let mut lengths: Lengths = factors.siblings.iter().map(|sibling| lengths_of(sibling)).collect();
        let found = self.completed(axes.iter().map(|axis| &axis.lengths));
        let is_confirmed = found.len() > 1 && lengths.iter().all(|axis| found.contains(axis));
        if is_confirmed && (factors.siblings.len() == 1 || found.len() <= lengths.len() + 1) {
            lengths = found;
        } else if !factors.vary() && factors.siblings.len() == 1 && !axes.is_empty() {
            return None;
        } else if factors.siblings.len() == 1 {
            lengths.extend(self.split(factors.rest, axes));
        } else {
            if factors.rest > 1 {
                lengths.push(self.constant(factors.rest));
            }
            if factors.siblings[0].kind == SiblingKind::Number || factors.rest > 1 {
                lengths = self.best_order(lengths);
            }
        }
        let mut keys: Vec<&str> = factors.siblings.iter().map(|sibling| sibling.key.as_str()).collect();
        keys.dedup();
        let length_of = if factors.siblings[0].kind == SiblingKind::Length { "the length of " } else { "" };
        let evidence = format!("its size follows {length_of}{}", keys.join(" and "));
        Some(FoundShape { dims: spelled(&lengths, &factors.siblings)?, evidence })
    }

    /// An axis of `length`, divided into those of the innermost axes that fit in it.
    fn split(&self, mut length: usize, axes: &[Axis]) -> Lengths {
        let mut lengths = Vec::new();
        for inner in axes.iter().map_while(|axis| constant_of(&axis.lengths)) {
            if !length.is_multiple_of(inner) || length == inner {
                break;
            }
            length /= inner;
            lengths.insert(0, self.constant(inner));
        }
        lengths.insert(0, self.constant(length));
        lengths
    }

    /// The order of these axes that the numbers support most. It is the given one if they support none.
    fn best_order(&self, usual: Lengths) -> Lengths {
        let mut best_strength = self.strength(&usual) * 1.2;
        let mut best = usual.clone();
        let is_channels = |axis: &Vec<usize>| axis.iter().all(|&length| length <= 4);
        for order in orders(&usual).into_iter().take(24) {
            if order.len() == 3 && is_channels(&order[1]) {
                continue;
            }
            let strength = self.strength(&order);
            if strength > best_strength {
                best_strength = strength;
                best = order;
            }
        }
        best
    }

    fn strength(&self, lengths: &Lengths) -> f64 {
        let mut inner = self.constant(1);
        let mut strength = 0.0;
        for length in lengths[1..].iter().rev() {
            if !length.contains(&1) {
                strength += Rows { inner: &inner, length, within: None, is_expected: true }
                    .support(&self.series)
                    .strength();
            }
            for (inner, length) in inner.iter_mut().zip(length) {
                *inner *= length;
            }
        }
        strength
    }

    /// Even pictures and noise have no rows to find, but their name and size may still tell.
    fn as_square(&self, axes: &[Axis]) -> Option<FoundShape> {
        let count = constant_of(&self.counts)?;
        let key = self.sample.key.to_lowercase();
        let last_words = key.trim_end_matches("encoded").trim_end_matches("raw").trim_end_matches(['/', '_']);
        let name = last_words.rsplit('/').next()?;
        let is_bytes = self.dtype == DType::U8 && self.sample.encoding.is_none();
        let is_named = PICTURE_WORDS.iter().any(|word| name.contains(word));
        if !is_bytes || !is_named || name.contains("embed") || name.contains("feat") {
            return None;
        }
        let channels: &[usize] = match axes {
            [] => &[3, 1],
            [only] if only.lengths[0] == 3 || only.lengths[0] == 4 => &only.lengths[..1],
            _ => return None,
        };
        for &channels in channels {
            let side = (count / channels).isqrt();
            if side >= LEAST_SQUARE_SIDE && side * side * channels == count {
                let lengths = [side, side, channels].into_iter().filter(|&length| length > 1);
                let dims = lengths.map(|length| Dim::Fixed(length as u64)).collect();
                return Some(FoundShape {
                    dims,
                    evidence: "named like a picture, and a square in size".into(),
                });
            }
        }
        None
    }

    /// Unordered points and vectors show their columns only in their sizes. Sounds, padded tokens and
    /// ciphers also come in whole blocks, but sounds are smooth and the others are integers.
    fn by_common_divisor(&self) -> Option<FoundShape> {
        let divisor = factors::common_divisor(&self.counts);
        let odds = (self.sample.distinct_sizes() - 1) as f64 * (divisor as f64).log2();
        let is_smooth =
            self.series.mean_bits(|_| 1) < 0.9 * self.series.mean_bits(|value| self.counts[value] / 3);
        let may_be_blocks = !self.dtype.is_float() && divisor > 4;
        if odds < TELLING_DIVISOR_BITS || self.sample.distinct_sizes() < 4 || is_smooth || may_be_blocks {
            return None;
        }
        let dims = vec![Dim::Unknown, Dim::Fixed(divisor as u64)];
        Some(FoundShape { dims, evidence: format!("every length is a multiple of {divisor}") })
    }
}

fn constant_of(lengths: &[usize]) -> Option<usize> {
    lengths.iter().all(|&length| length == lengths[0]).then(|| lengths[0])
}

fn lengths_of(sibling: &Sibling) -> Vec<usize> {
    sibling.sizes.iter().map(|&size| size as usize).collect()
}

fn orders(axes: &[Vec<usize>]) -> Vec<Lengths> {
    if axes.len() <= 1 {
        return vec![axes.to_vec()];
    }
    let mut all = Vec::new();
    for first in 0..axes.len() {
        let mut others = axes.to_vec();
        let axis = others.remove(first);
        for mut order in orders(&others) {
            order.insert(0, axis.clone());
            all.push(order);
        }
    }
    all
}

/// As a hint would have them. None if a hint cannot say it.
fn spelled(lengths: &Lengths, siblings: &[&Sibling]) -> Option<Vec<Dim>> {
    if are_the_whole_shape(siblings, lengths) && can_be_a_dim(&siblings[0].key) {
        return Some(vec![Dim::Key(siblings[0].key.clone())]);
    }
    let mut unused = siblings.to_vec();
    unused.retain(|sibling| sibling.kind == SiblingKind::Number && can_be_a_dim(&sibling.key));
    let mut dims = Vec::new();
    for axis in lengths {
        let named = unused.iter().position(|sibling| lengths_of(sibling) == *axis);
        dims.push(match (named, constant_of(axis)) {
            (Some(named), _) => Dim::Key(unused.remove(named).key.clone()),
            (None, Some(length)) => Dim::Fixed(length as u64),
            (None, None) => Dim::Unknown,
        });
    }
    (dims.iter().filter(|dim| **dim == Dim::Unknown).count() <= 1).then_some(dims)
}

/// Whether the siblings are the entries of one feature, which are these axes in this order.
fn are_the_whole_shape(siblings: &[&Sibling], lengths: &Lengths) -> bool {
    let is_axis = |(position, sibling): (usize, &&Sibling)| {
        let entry = SiblingKind::Entry { index: position, of: lengths.len() };
        sibling.kind == entry && sibling.key == siblings[0].key && lengths_of(sibling) == lengths[position]
    };
    siblings.len() == lengths.len() && siblings.iter().enumerate().all(is_axis)
}

fn can_be_a_dim(key: &str) -> bool {
    let is_plain = key.chars().all(|letter| letter.is_ascii_graphic() && !"[],\\".contains(letter));
    is_plain && !key.is_empty() && key.parse::<f64>().is_err()
}
