//! A bucket's listing, which comes in pages of XML.
//!
//! The library's own reading of them fails at one odd key, and hides the slash that marks a folder.

use chrono::DateTime;
use serde::Deserialize;

use super::failure::{Attempt, RequestFailure};
use super::version::ObjectVersion;

#[derive(Clone, Copy, PartialEq)]
pub enum ListingDepth {
    /// What lies beyond the next slash is only named as a folder.
    OneLevel,
    AllLevels,
}

/// What starts with some prefix.
#[derive(Default)]
pub struct Listing {
    pub objects: Vec<ListedObject>,
    /// Each is a whole prefix, and ends with a slash.
    pub folders: Vec<String>,
}

pub struct ListedObject {
    pub key: String,
    pub version: ObjectVersion,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ListingPage {
    #[serde(default)]
    contents: Vec<XmlObject>,
    #[serde(default)]
    common_prefixes: Vec<XmlFolder>,
    #[serde(default)]
    is_truncated: bool,
    next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct XmlObject {
    key: String,
    size: u64,
    last_modified: String,
    e_tag: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct XmlFolder {
    prefix: String,
}

impl ListingPage {
    /// `token` is the one by which this page was asked for.
    pub fn parse(xml: &[u8], token: Option<&str>) -> Attempt<Self> {
        let Ok(page) = quick_xml::de::from_reader::<_, Self>(xml) else {
            return Err(RequestFailure::Garbled("it is not a listing"));
        };
        let is_stuck = match page.next_token() {
            Some(next) => Some(next) == token,
            None => page.is_truncated,
        };
        if is_stuck {
            return Err(RequestFailure::Garbled("the listing is incomplete, and names no next page"));
        }
        Ok(page)
    }

    pub fn next_token(&self) -> Option<&str> {
        self.next_continuation_token.as_deref().filter(|token| !token.is_empty())
    }

    pub fn add_to(self, listing: &mut Listing) {
        for XmlObject { key, size, last_modified, e_tag } in self.contents {
            let modified = DateTime::parse_from_rfc3339(&last_modified).ok().map(Into::into);
            let version = ObjectVersion { size, entity_tag: e_tag, modified, is_modified_just_now: false };
            listing.objects.push(ListedObject { key, version });
        }
        listing.folders.extend(self.common_prefixes.into_iter().map(|folder| folder.prefix));
    }
}
