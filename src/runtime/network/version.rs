//! Telling one version of an object from another.

use std::time::{SystemTime, UNIX_EPOCH};

#[derive(Clone)]
pub struct ObjectVersion {
    pub size: u64,
    /// As the server wrote it.
    pub(super) entity_tag: Option<String>,
    pub modified: Option<SystemTime>,
    /// Some servers state the time of each answer as the time of modification.
    pub(super) is_modified_just_now: bool,
}

impl ObjectVersion {
    pub(super) fn empty() -> Self {
        Self { size: 0, entity_tag: None, modified: None, is_modified_just_now: false }
    }

    /// The ETag without its quotes, unless it is weak and so cannot pin a range.
    pub fn strong_tag(&self) -> Option<&str> {
        let tag = self.entity_tag.as_deref()?;
        if tag.starts_with("W/") {
            return None;
        }
        let tag = tag.trim_matches('"');
        if tag.is_empty() { None } else { Some(tag) }
    }

    /// The time of modification in seconds since 1970, if the next answer will state the same.
    pub fn lasting_time(&self) -> Option<u64> {
        if self.is_modified_just_now { None } else { self.modified_seconds() }
    }

    /// Whether anything but its size tells it from other versions.
    pub fn is_pinned(&self) -> bool {
        self.strong_tag().is_some() || self.lasting_time().is_some()
    }

    /// Servers that leave out an ETag's quotes disagree on how to compare it, so they are not asked to.
    pub(super) fn if_match(&self) -> Option<&str> {
        self.strong_tag()?;
        self.entity_tag.as_deref().filter(|tag| tag.starts_with('"'))
    }

    pub(super) fn is_still(&self, later: &Self) -> bool {
        if self.size != later.size {
            return false;
        }
        if let Some(tag) = self.strong_tag()
            && let Some(later_tag) = later.strong_tag()
        {
            return tag == later_tag;
        }
        match (self.lasting_time(), later.modified_seconds()) {
            (Some(time), Some(later_time)) => time == later_time,
            _ => true,
        }
    }

    fn modified_seconds(&self) -> Option<u64> {
        let seconds = self.modified?.duration_since(UNIX_EPOCH).ok()?.as_secs();
        // It is what a server states that knows no time.
        if seconds == 0 { None } else { Some(seconds) }
    }
}
