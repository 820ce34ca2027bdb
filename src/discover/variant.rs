//! Telling shards from copies of one dataset at several sizes, whose names also differ only in digits.

use crate::runtime::text;

/// StyleGAN's levels start with `r02`, for 4 pixels. Shards and workers count from 0 or 1.
const FIRST_LEVEL: u64 = 2;
const SMALLEST_SIDE: u64 = 4;
/// Two offsets, such as 1024 and 2048, double as well.
const FEWEST_DOUBLINGS: usize = 3;

/// The size that each stem states, if they all state one. The stems differ only in their numbers.
pub fn stated_sizes(stems: &[&str]) -> Option<Vec<u64>> {
    let stems: Vec<Vec<&str>> = stems.iter().map(|stem| text::runs(stem).collect()).collect();
    for place in 0..stems.first()?.len() {
        let numbers: Option<Vec<u64>> = stems.iter().map(|runs| number_at(runs, place)).collect();
        let Some(numbers) = numbers else { continue };
        let varies = numbers.iter().any(|&number| number != numbers[0]);
        if varies && (stems.iter().all(|runs| is_marked_as_size(runs, place)) || are_doublings(&numbers)) {
            return Some(numbers);
        }
    }
    None
}

fn number_at(runs: &[&str], place: usize) -> Option<u64> {
    let run = runs.get(place)?;
    if text::is_digits(run) { run.parse().ok() } else { None }
}

/// `r05`, `res64`, `64px` or `64x64`. An oblong may be the place of a tile.
fn is_marked_as_size(runs: &[&str], place: usize) -> bool {
    let Some(number) = number_at(runs, place) else { return false };
    let before = runs[..place].last().map_or(String::new(), |run| run.to_lowercase());
    let after = runs.get(place + 1).map_or(String::new(), |run| run.to_lowercase());
    let is_no_letter = |character: char| !character.is_alphabetic();
    let word_before = before.rsplit(is_no_letter).next();
    let word_after = after.split(is_no_letter).next();

    let is_level = word_before == Some("r") && runs[place].len() == 2 && number >= FIRST_LEVEL;
    let has_unit = word_before == Some("res") || word_after == Some("px");
    let is_square = after == "x" && number_at(runs, place + 2) == Some(number);
    is_level || ((has_unit || is_square) && number >= SMALLEST_SIDE)
}

/// 64, 128, 256
fn are_doublings(numbers: &[u64]) -> bool {
    let mut sizes = numbers.to_vec();
    sizes.sort_unstable();
    sizes.dedup();
    let each_doubles = sizes.windows(2).all(|pair| pair[0].checked_mul(2) == Some(pair[1]));
    sizes.len() >= FEWEST_DOUBLINGS && sizes[0] >= SMALLEST_SIDE && sizes[0].is_power_of_two() && each_doubles
}
