//! A key as users name it: itself, or a glob.

use glob::Pattern;

#[derive(Clone, Debug)]
pub struct KeyPattern {
    text: String,
    /// `text` as a glob, if it is one.
    glob: Option<Pattern>,
}

impl KeyPattern {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), glob: as_glob(text) }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_glob(&self) -> bool {
        self.glob.is_some()
    }

    /// A key that holds `*` or `[` is matched by its own spelling too.
    #[inline]
    pub fn matches(&self, key: &[u8]) -> bool {
        self.text.as_bytes() == key
            || self.glob.as_ref().is_some_and(|glob| glob.matches(&String::from_utf8_lossy(key)))
    }
}

fn as_glob(key: &str) -> Option<Pattern> {
    if !key.contains(['*', '?', '[']) {
        return None;
    }
    // Runs of stars mean no more than one, and would make matching slow.
    let mut glob = String::new();
    for character in key.chars() {
        if character != '*' || !glob.ends_with('*') {
            glob.push(character);
        }
    }
    Pattern::new(&glob).ok()
}
