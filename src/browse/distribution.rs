//! A key's histogram or commonest values, over all rows. Each bar has the conditions that choose it.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::BrowsedDataset;
use crate::error::Result;
use crate::meaning::Number;
use crate::message::{FeatureKey, List};
use crate::runtime::cache::Weigh;
use crate::runtime::patience;
use crate::runtime::text::{self, excerpt, grouped};
use crate::scan::{KeyStats, Nature, NumberRange};
use crate::table::subset::{key_named, spell_condition};

const TOP_VALUES: usize = 12;
const MOST_BINS: f64 = 24.0;
const LABEL_WIDTH: usize = 60;
/// These two bound the memory for a key whose texts all differ.
const COUNTED_TEXTS: usize = 50_000;
const COUNTED_TEXT_BYTES: usize = 200;

#[derive(Default, Serialize)]
pub struct Distribution {
    /// If not, the bars are the commonest values.
    is_histogram: bool,
    bars: Vec<Bar>,
    /// What the bars leave out or stand for.
    note: Option<String>,
}

#[derive(Serialize)]
struct Bar {
    label: String,
    count: u64,
    /// Empty if no condition can choose it.
    conditions: Vec<String>,
}

/// Bins of one round width.
struct Bins {
    /// One more than there are bins, as they are written.
    edges: Vec<String>,
    /// The same, as a condition would read them for each width of float.
    doubles: Vec<f64>,
    singles: Vec<f32>,
    counts: Vec<u64>,
}

impl Weigh for Distribution {
    fn weight(&self) -> usize {
        self.bars.len() * (size_of::<Bar>() + 2 * COUNTED_TEXT_BYTES)
    }
}

impl BrowsedDataset {
    pub fn distribution(&self, name: &str) -> Result<Arc<Distribution>> {
        self.runtime().cache.load(self.distributions_id.key(xxh3_64(name.as_bytes())), || {
            let key = key_named(name, std::slice::from_ref(&self.table))?;
            let all_stats = self.table.surveyed()?.stats()?;
            let Some(stats) = all_stats.keys.get(&key) else { return Ok(Distribution::default()) };
            match (stats.nature(), stats.range) {
                (Nature::Text, _) => self.commonest_texts(&key, name),
                (Nature::Numbers(_), Some(range)) if !stats.distinct.ints.is_empty() => {
                    self.of_whole_numbers(&key, name, stats, range)
                }
                (Nature::Numbers(_) | Nature::Array(_), Some(range)) => {
                    self.histogram(&key, name, stats, range)
                }
                (Nature::Numbers(_), None) => Ok(Distribution::default()),
                _ => self.sizes(&key),
            }
        })
    }

    fn of_whole_numbers(
        &self,
        key: &FeatureKey,
        name: &str,
        stats: &KeyStats,
        range: NumberRange,
    ) -> Result<Distribution> {
        let class_names = self.table.class_names(key)?;
        let is_of_classes = !class_names.is_empty() || self.rules().is_class_key(key.name());
        if !is_of_classes && stats.distinct.ints.len() > TOP_VALUES {
            return self.histogram(key, name, stats, range);
        }
        let mut bars = Vec::new();
        for (id, &count) in &stats.distinct.ints {
            let label = match class_names.get(id) {
                Some(class) => format!("{} ({id})", excerpt(class, LABEL_WIDTH)),
                None => id.to_string(),
            };
            bars.push(Bar { label, count, conditions: vec![spell_condition(name, "=", &id.to_string())] });
        }
        Ok(commonest(bars))
    }

    fn commonest_texts(&self, key: &FeatureKey, name: &str) -> Result<Distribution> {
        let mut counts = HashMap::<Vec<u8>, u64>::new();
        let mut uncounted = 0;
        for slice in self.table.scanned()?.slices() {
            patience::slow()?;
            slice.each_values(std::slice::from_ref(key), |_, values| {
                for text in values[0].iter().flat_map(|value| value.lists()).flat_map(List::strings) {
                    if let Some(count) = counts.get_mut(text) {
                        *count += 1;
                    } else if counts.len() < COUNTED_TEXTS && text.len() <= COUNTED_TEXT_BYTES {
                        counts.insert(text.into(), 1);
                    } else {
                        uncounted += 1;
                    }
                }
                Ok(())
            })?;
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_unstable();
        let mut bars = Vec::new();
        for (text, count) in counts {
            let conditions = str::from_utf8(&text).map(|text| spell_condition(name, "=", text));
            bars.push(Bar {
                label: excerpt(&text, LABEL_WIDTH),
                count,
                conditions: conditions.into_iter().collect(),
            });
        }
        let mut distribution = commonest(bars);
        if uncounted > 0 {
            let left_out = format!("{} long or rare texts are not counted", grouped(uncounted));
            distribution.note = Some(match distribution.note.take() {
                Some(others) => format!("{others}; {left_out}"),
                None => left_out,
            });
        }
        Ok(distribution)
    }

    fn histogram(
        &self,
        key: &FeatureKey,
        name: &str,
        stats: &KeyStats,
        range: NumberRange,
    ) -> Result<Distribution> {
        let are_whole = matches!(range.low, Number::Int(_) | Number::UInt(_));
        let mut bins = Bins::between(range.low.as_f64(), range.high.as_f64(), are_whole);
        for slice in self.table.scanned()?.slices() {
            patience::slow()?;
            slice.each_numbers(key, stats.nature(), |_, numbers| {
                for number in numbers {
                    bins.add(number);
                }
            })?;
        }
        let mut bars = Vec::new();
        for (edges, count) in bins.edges.windows(2).zip(bins.counts) {
            let conditions =
                vec![spell_condition(name, ">=", &edges[0]), spell_condition(name, "<", &edges[1])];
            bars.push(Bar { label: format!("{} to {}", edges[0], edges[1]), count, conditions });
        }
        let note = (!stats.is_scalar()).then(|| "every number of each record counts".into());
        Ok(Distribution { is_histogram: true, bars, note })
    }

    fn sizes(&self, key: &FeatureKey) -> Result<Distribution> {
        let mut sizes = Vec::new();
        for slice in self.table.scanned()?.slices() {
            patience::slow()?;
            slice.each_sizes(key, |_, own| {
                sizes.extend(own.map(|own| own.stored));
                Ok(())
            })?;
        }
        let Some(&least) = sizes.iter().min() else { return Ok(Distribution::default()) };
        let most = sizes.iter().copied().fold(least, u64::max);
        let mut bins = Bins::between(least as f64, most as f64, true);
        for size in sizes {
            bins.add(Number::UInt(size));
        }
        let mut bars = Vec::new();
        for (edges, count) in bins.doubles.windows(2).zip(bins.counts) {
            let label = format!("{} to {}", text::size(edges[0] as u64), text::size(edges[1] as u64));
            bars.push(Bar { label, count, conditions: Vec::new() });
        }
        Ok(Distribution { is_histogram: true, bars, note: Some("the stored sizes".into()) })
    }
}

fn commonest(mut bars: Vec<Bar>) -> Distribution {
    bars.sort_by_key(|bar| std::cmp::Reverse(bar.count));
    let others = bars.len().saturating_sub(TOP_VALUES);
    bars.truncate(TOP_VALUES);
    let note = (others > 0).then(|| format!("and {}", text::counted(others, "other value")));
    Distribution { is_histogram: false, bars, note }
}

impl Bins {
    /// The width is 1, 2 or 5 times a power of ten, and the last edge lies above `high`.
    fn between(low: f64, high: f64, are_whole: bool) -> Self {
        // Narrower bins would have edges that a float32 cannot tell apart.
        let least_width = (low.abs().max(high.abs()) * 1e-6).max(if are_whole { 1.0 } else { 1e-30 });
        let rough_width = (high / MOST_BINS - low / MOST_BINS).max(least_width);
        let exponent = rough_width.log10().floor() as i32;
        let fits = |factor: &i64| *factor as f64 * 10f64.powi(exponent) >= rough_width;
        let factor = [1, 2, 5].into_iter().find(fits).unwrap_or(10);
        let width = factor as f64 * 10f64.powi(exponent);

        let first = (low / width).floor() as i64;
        let edge =
            |step: i64| -> f64 { format!("{}e{exponent}", step * factor).parse().expect("it is a float") };
        let mut last = (high / width).floor() as i64 + 1;
        // A float such as 0.7 lies a little below its text, but a condition takes the two as equal.
        if !are_whole && (edge(last) as f32) <= (high as f32) {
            last += 1;
        }
        let doubles: Vec<f64> = (first..=last).map(edge).collect();
        let is_extreme = !(-6..12).contains(&exponent);
        let written = |edge: &f64| if is_extreme { format!("{edge:e}") } else { edge.to_string() };
        Self {
            edges: doubles.iter().map(written).collect(),
            singles: doubles.iter().map(|&edge| edge as f32).collect(),
            counts: vec![0; doubles.len() - 1],
            doubles,
        }
    }

    #[inline]
    fn add(&mut self, number: Number) {
        if !number.as_f64().is_finite() {
            return;
        }
        let edges_below = match number {
            Number::Single(value) => self.singles.partition_point(|&edge| edge <= value),
            _ => self.doubles.partition_point(|&edge| edge <= number.as_f64()),
        };
        let bin = edges_below.clamp(1, self.counts.len()) - 1;
        self.counts[bin] += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bins_have_round_edges_whatever_the_range() {
        assert_eq!(Bins::between(0.0, 3.0, true).edges, ["0", "1", "2", "3", "4"]);
        assert_eq!(Bins::between(0.25, 2.0, false).edges[..3], ["0.2", "0.3", "0.4"]);
        for (low, high) in
            [(0.0, 0.0), (7.5, 7.5), (f64::MIN, f64::MAX), (1e18, 1e18 + 256.0), (-1e-320, 0.0)]
        {
            assert!((1..=26).contains(&Bins::between(low, high, false).counts.len()), "{low} {high}");
        }
    }

    #[test]
    fn a_float32_falls_in_the_bin_that_its_text_does() {
        let mut bins = Bins::between(0.0, 2.0, false);
        bins.add(Number::Single(0.7));
        assert_eq!(bins.counts[bins.edges.iter().position(|edge| edge == "0.7").unwrap()], 1);
        assert_eq!(Bins::between(0.0, 0.7f32.into(), false).edges.last().unwrap(), "0.75");
    }
}
