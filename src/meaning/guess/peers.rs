//! The bands of a satellite picture are lists of one length, and some are too even to show their rows.

use std::collections::BTreeMap;

use super::ranking::{Guess, Ranking};
use crate::meaning::declaration::{DeclaredArray, Dim};

/// Gives a list without a shape the one that most lists of its length have.
pub fn lend_shapes(rankings: &mut [Ranking]) {
    let mut by_length = BTreeMap::<u64, Vec<&mut Ranking>>::new();
    for ranking in rankings {
        if let Some(list) = ranking.even_list {
            by_length.entry(list.length).or_default().push(ranking);
        }
    }
    for peers in by_length.into_values() {
        let Some(dims) = shape_of_most(&peers) else { continue };
        for peer in peers.into_iter().filter(|peer| peer.guesses.is_empty()) {
            let Some(list) = peer.even_list else { continue };
            let array = DeclaredArray { encoding: None, dtype: list.dtype, dims: dims.clone() };
            peer.guesses.push(Guess { array, evidence: "most lists of its length have that shape".into() });
        }
    }
}

fn shape_of_most(peers: &[&mut Ranking]) -> Option<Vec<Dim>> {
    let shapes = || peers.iter().filter_map(|peer| Some(&peer.guesses.first()?.array.dims));
    let is_of_most = |dims: &&Vec<Dim>| 2 * shapes().filter(|other| other == dims).count() > peers.len();
    shapes().find(is_of_most).cloned()
}
