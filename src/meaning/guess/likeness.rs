//! What speaks for an axis: each row resembles the one before, or the numbers jump where a row starts.

use std::iter;

use super::factors::MOST_CHANNELS;
use super::series::{Place, Series, scattered};

/// Records may share an accident at some position, so a position counts once, however many records
/// there are. Positions are pooled into this many groups; a prime, so that no stride lines up with it.
const GROUPS: usize = 61;
const SEAM_PLACES: usize = 2000;
/// The least standard errors for a contrast to count.
const SIGNIFICANT: f64 = 4.5;
const SIGNIFICANT_IF_EXPECTED: f64 = 3.0;
/// The least share of the values that must show a contrast.
const AGREEMENT: f64 = 0.7;
const SMOOTH: f64 = 0.9;
const LEAST_LIKENESS: f64 = 0.02;
const LEAST_SEAM: f64 = 0.25;

/// Rows of `length` items, each item being `inner` numbers. Both are given for each value.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub inner: &'a [usize],
    pub length: &'a [usize],
    /// The length of a known axis that these rows would divide. Its jumps say nothing of them.
    pub within: Option<&'a [usize]>,
    /// Whether there is another reason to think of this length, such as that it makes a square.
    pub is_expected: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Support {
    /// The share of bits saved against rows that are too long or too short; 0 if it may be chance.
    pub likeness: f64,
    /// The share of bits by which the start of a row stands out; 0 if it may be chance.
    pub seam: f64,
}

/// The bits at some places under a reading that should be cheap, and under one that should be dear.
struct Contrast {
    needed_errors: f64,
    cheap: f64,
    dear: f64,
    by_position: [Tally; GROUPS],
    by_value: Vec<Tally>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    gain: f64,
    count: f64,
}

impl Support {
    pub fn strength(&self) -> f64 {
        2.0 * self.likeness + self.seam
    }
}

impl Rows<'_> {
    pub fn stride(&self, value: usize) -> usize {
        self.inner[value] * self.length[value]
    }

    pub fn support(&self, series: &Series) -> Support {
        let mut likeness = self.likeness(series, 1);
        if self.inner[0] == 1 && self.length[0] <= MOST_CHANNELS && self.within.is_some() {
            // The channels of a pixel may be more alike than one channel of two pixels. Further off, where
            // a step more or less hardly matters, being in the same channel still does.
            likeness = likeness.max(self.likeness(series, 11).min(self.likeness(series, 13)));
        }
        let support = Support { likeness, seam: self.seam(series) };
        let may_be_a_wave = likeness > 0.0 && support.seam == 0.0 && !series.has_background;
        if may_be_a_wave && (self.is_a_wave(series) || self.columns_drift(series)) {
            Support::default()
        } else {
            support
        }
    }

    /// The columns of a long table keep their place to its end. A high note slips out of step.
    fn columns_drift(&self, series: &Series) -> bool {
        let rows = series.values[0].len() / self.stride(0);
        let is_long = self.within.is_none() && self.inner[0] == 1 && rows > 32 * self.length[0];
        is_long && self.length[0] > 4 && [3, 5].iter().any(|part| self.likeness(series, rows / part) == 0.0)
    }

    /// A sound that runs smoothly on from row to row also resembles itself a period later. But a picture
    /// grows less alike with each step across and with each row, and is about as smooth down as across.
    fn is_a_wave(&self, series: &Series) -> bool {
        if self.inner[0] > MOST_CHANNELS {
            return false;
        }
        let [next, second, third] =
            [1, 2, 3].map(|items| series.mean_bits(|value| self.inner[value] * items));
        if self.length[0] < 6 || next > SMOOTH * second || second > third {
            return false;
        }
        let mut far = second;
        let mut comes_back = false;
        // Evenly spaced distances could all fall on one phase of the wave.
        let growing = iter::successors(Some(3), |items| Some(items + 1 + items / 4));
        for items in growing.take_while(|&items| items <= self.length[0] / 2) {
            let bits = series.mean_bits(|value| self.inner[value] * items);
            comes_back |= bits < (next + far) / 2.0;
            far = far.max(bits);
        }
        if next > SMOOTH * SMOOTH * SMOOTH * far {
            return false;
        }
        let rows_up = |rows: usize| series.mean_bits(|value| self.stride(value) * rows);
        let one_up = rows_up(1);
        let many_up = (rows_up(5) + rows_up(7) + rows_up(11)) / 3.0;
        let range = far - next;
        comes_back || one_up > next + 0.5 * range || many_up < one_up + 0.2 * range
    }

    /// The lesser gain of looking `rows` up, against looking a little less far and a little further.
    /// A mere trend gains on one side only.
    fn likeness(&self, series: &Series, rows: usize) -> f64 {
        let aligned: Vec<f32> = series
            .anchors
            .iter()
            .map(|&anchor| series.bits(anchor, self.stride(anchor.value) * rows))
            .collect();
        let mut least = f64::INFINITY;
        for side in [usize::saturating_sub, usize::saturating_add] {
            let mut contrast = Contrast::new(series, self.needed_errors());
            for (&anchor, &cheap) in series.anchors.iter().zip(&aligned) {
                let inner = self.inner[anchor.value];
                let length = self.length[anchor.value];
                let near = series.bits(anchor, inner * side(length * rows, 1));
                let far = series.bits(anchor, inner * side(length * rows, (length / 6).max(1)));
                contrast.add(anchor, cheap, (near + far) / 2.0);
            }
            least = least.min(contrast.share_saved());
            if least < LEAST_LIKENESS {
                return 0.0;
            }
        }
        least
    }

    fn needed_errors(&self) -> f64 {
        if self.is_expected { SIGNIFICANT_IF_EXPECTED } else { SIGNIFICANT }
    }

    /// The least by which the first item of a row stands out from the second, from the last, and from
    /// those that would be first if rows were a whole number of times shorter.
    fn seam(&self, series: &Series) -> f64 {
        let starts = self.starts(series);
        let mut least = self.seam_against(series, &starts, |_| 1);
        if least >= LEAST_SEAM {
            least = least.min(self.seam_against(series, &starts, |length| length - 1));
        }
        for parts in 2..=self.length[0].min(64) {
            if least < LEAST_SEAM {
                break;
            }
            let is_prime = (2..parts).all(|factor| !parts.is_multiple_of(factor));
            if is_prime && self.length.iter().all(|length| length.is_multiple_of(parts)) {
                least = least.min(self.seam_against(series, &starts, |length| length / parts));
            }
        }
        if least < LEAST_SEAM { 0.0 } else { least }
    }

    fn seam_against(&self, series: &Series, starts: &[Place], item: impl Fn(usize) -> usize) -> f64 {
        let mut contrast = Contrast::new(series, self.needed_errors());
        for &start in starts {
            let inner = self.inner[start.value];
            let within = Place { index: start.index + inner * item(self.length[start.value]), ..start };
            contrast.add(start, series.bits(within, inner), series.bits(start, inner));
        }
        contrast.share_saved()
    }

    /// Places in the first items of whole rows, but for each value's first row.
    fn starts(&self, series: &Series) -> Vec<Place> {
        let mut starts = Vec::new();
        for (value, numbers) in series.values.iter().enumerate() {
            let inner = self.inner[value];
            let stride = self.stride(value);
            let places = (numbers.len() / stride).saturating_sub(1) * inner;
            for turn in 0..places.min(SEAM_PLACES.div_ceil(series.values.len())) {
                let place = scattered(value, turn, places);
                let row = 1 + place / inner;
                if !self.within.is_some_and(|outer| (row * self.length[value]).is_multiple_of(outer[value])) {
                    starts.push(Place { value, index: row * stride + place % inner });
                }
            }
        }
        starts
    }
}

impl Contrast {
    fn new(series: &Series, needed_errors: f64) -> Self {
        let by_value = vec![Tally::default(); series.values.len()];
        Self { needed_errors, cheap: 0.0, dear: 0.0, by_position: [Tally::default(); GROUPS], by_value }
    }

    #[inline]
    fn add(&mut self, place: Place, cheap: f32, dear: f32) {
        self.cheap += f64::from(cheap);
        self.dear += f64::from(dear);
        for tally in [&mut self.by_position[place.index % GROUPS], &mut self.by_value[place.value]] {
            tally.gain += f64::from(dear - cheap);
            tally.count += 1.0;
        }
    }

    /// 0 unless the gain holds across positions and across values.
    fn share_saved(&self) -> f64 {
        let gain = self.dear - self.cheap;
        if gain > 0.0 && self.holds_across_positions() && self.holds_across_values() {
            gain / self.dear
        } else {
            0.0
        }
    }

    fn holds_across_positions(&self) -> bool {
        let groups = || self.by_position.iter().filter(|group| group.count > 0.0);
        let freedom = groups().count() as f64 - 1.0;
        if freedom < 2.0 {
            return false;
        }
        let gain = self.dear - self.cheap;
        let mean = gain / groups().map(|group| group.count).sum::<f64>();
        let variance: f64 = groups().map(|group| (group.gain - mean * group.count).powi(2)).sum();
        // Student's distribution has long tails where the groups are few.
        let needed = self.needed_errors * (1.0 + 8.0 / freedom + 40.0 / (freedom * freedom));
        gain > needed * variance.sqrt()
    }

    fn holds_across_values(&self) -> bool {
        let for_it = self.by_value.iter().filter(|value| value.gain > 0.0).count();
        let against = self.by_value.iter().filter(|value| value.gain < 0.0).count();
        let lost: f64 = self.by_value.iter().map(|value| -value.gain.min(0.0)).sum();
        let is_hardly_opposed = for_it >= 2 && lost < 0.15 * (self.dear - self.cheap);
        for_it as f64 >= AGREEMENT * (for_it + against) as f64 || is_hardly_opposed
    }
}
