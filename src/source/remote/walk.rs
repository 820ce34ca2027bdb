//! Listing no more of a bucket than a glob can match.

use std::path::Path;

use glob::{MatchOptions, Pattern, PatternError};

use crate::error::{Error, Result};
use crate::runtime::network::{Client, ListedObject, Listing, ListingDepth};
use crate::runtime::text::shown;

pub const WILDCARDS: [char; 3] = ['*', '?', '['];
/// With more folders to enter than this, one listing of them all takes fewer requests as a rule.
const MAX_FOLDERS_ENTERED: usize = 32;

pub struct GlobWalk<'a> {
    pub client: &'a Client,
    /// The URL for messages.
    pub subject: &'a Path,
}

impl GlobWalk<'_> {
    /// The objects that match, and those in folders that match.
    pub fn matches_of(&self, glob: &str) -> Result<Vec<ListedObject>> {
        let glob = glob.trim_end_matches('/');
        let pattern = self.pattern(glob)?;
        let parts: Vec<&str> = glob.split('/').collect();
        let mut objects = self.candidates_in("", &parts)?;
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        objects.retain(|object| {
            Path::new(&object.key).ancestors().any(|ancestor| pattern.matches_path_with(ancestor, options))
        });
        Ok(objects)
    }

    /// At least those objects below a folder that match the parts of a glob.
    fn candidates_in(&self, folder: &str, parts: &[&str]) -> Result<Vec<ListedObject>> {
        let Some((&part, deeper)) = parts.split_first() else { return self.all_starting_with(folder) };
        let (literal, wild) = part.split_at(part.find(WILDCARDS).unwrap_or(part.len()));
        let prefix = format!("{folder}{literal}");
        if wild.is_empty() && !deeper.is_empty() {
            return self.candidates_in(&format!("{prefix}/"), deeper);
        }
        let may_match_all = wild == "**" || (wild == "*" && deeper.is_empty());
        if may_match_all {
            return self.all_starting_with(&prefix);
        }

        let pattern = self.pattern(part)?;
        let Listing { mut objects, mut folders } =
            self.client.list(self.subject, &prefix, ListingDepth::OneLevel)?;
        folders.retain(|inner| {
            let name = inner.strip_prefix(folder).and_then(|rest| rest.strip_suffix('/'));
            name.is_some_and(|name| pattern.matches(name))
        });
        if folders.len() > MAX_FOLDERS_ENTERED {
            return self.all_starting_with(&prefix);
        }
        for inner in folders {
            objects.extend(self.candidates_in(&inner, deeper)?);
        }
        Ok(objects)
    }

    fn all_starting_with(&self, prefix: &str) -> Result<Vec<ListedObject>> {
        Ok(self.client.list(self.subject, prefix, ListingDepth::AllLevels)?.objects)
    }

    fn pattern(&self, glob: &str) -> Result<Pattern> {
        let refusal = |cause: PatternError| Error::input(cause.to_string()).about(shown(self.subject));
        Pattern::new(glob).map_err(refusal)
    }
}
