//! Which of several pictures a key belongs to, such as the boxes of one camera, judging by their names.

use std::cmp::Reverse;

use super::SceneFinder;

/// How much of their names two keys share. The derived order is from the least to the most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Kinship {
    folders: usize,
    words: usize,
}

impl Kinship {
    fn of(left: &[u8], right: &[u8]) -> Self {
        let pairs = parts(folder(left)).zip(parts(folder(right)));
        let folders = pairs.take_while(|(ours, theirs)| ours == theirs).count();
        let words = words(left).filter(|ours| words(right).any(|theirs| theirs == *ours)).count();
        Self { folders, words }
    }
}

fn parts(folder: &[u8]) -> impl Iterator<Item = &[u8]> {
    folder.split_inclusive(|&byte| byte == b'/')
}

fn words(key: &[u8]) -> impl Iterator<Item = &[u8]> {
    /// So that comparing two long keys does not take the square of their length.
    const MOST_WORDS: usize = 16;
    key.split(|byte| b"/_-.".contains(byte)).take(MOST_WORDS)
}

/// A key up to and with its last slash.
pub fn folder(key: &[u8]) -> &[u8] {
    match key.iter().rposition(|&byte| byte == b'/') {
        Some(slash) => &key[..=slash],
        None => b"",
    }
}

impl SceneFinder<'_, '_> {
    /// The candidate whose key is nearest to the picture's, the first of several. None if it is
    /// nearer still to another picture.
    pub(super) fn belonging_to<'k, T>(
        &self,
        picture: usize,
        candidates: impl Iterator<Item = T>,
        key_of: impl Fn(&T) -> &'k [u8],
    ) -> Option<T> {
        let kinship = |candidate: &T, picture: usize| {
            Kinship::of(key_of(candidate), self.message.features[picture].key)
        };
        let nearest = candidates.min_by_key(|candidate| Reverse(kinship(candidate, picture)))?;
        let own_kinship = kinship(&nearest, picture);
        let mut rivals = self.pictures().filter(|&other| other != picture && !self.is_mask(other));
        if rivals.any(|rival| kinship(&nearest, rival) > own_kinship) { None } else { Some(nearest) }
    }
}
