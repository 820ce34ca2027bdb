//! Why a file is not taken as data, and saying so when none is.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use super::inventory::Candidate;
use crate::container::OtherFormat;
use crate::dataset::{Notice, NoticeKind};
use crate::error::Error;
use crate::runtime::text::{self, shown, without_secrets};

/// How many files or sources a message names.
const NAMED_IN_MESSAGE: usize = 3;

pub enum Rejection {
    OtherFormat(OtherFormat),
    /// It describes the data beside it, though it may be a TFRecord itself.
    Description,
    OtherName,
    NoHeader,
    Empty,
    /// With the cause.
    Unreadable(String),
}

impl Rejection {
    /// What the file is, or what is wrong with it.
    fn briefly(&self) -> &dyn Display {
        match self {
            Self::OtherFormat(format) => format,
            Self::Description => &"a description of the data",
            Self::OtherName => &"named like something else",
            Self::NoHeader => &"something without a valid record header; check the file and its download",
            Self::Empty => &"empty",
            Self::Unreadable(cause) => cause,
        }
    }

    fn is_plain_text(&self) -> bool {
        matches!(self, Self::OtherFormat(format) if format.is_plain_text())
    }
}

impl Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty | Self::Unreadable(_) => self.briefly().fmt(f),
            _ => write!(f, "not a TFRecord: it is {}", self.briefly()),
        }
    }
}

pub struct RejectedFile {
    pub path: PathBuf,
    pub reason: Rejection,
}

impl RejectedFile {
    pub fn into_notice(self) -> Notice {
        Notice { kind: NoticeKind::Unreadable, file: self.path, cause: self.reason.to_string() }
    }

    fn briefly(&self) -> String {
        let name = Path::new(self.path.file_name().unwrap_or_default());
        format!("{} ({})", shown(name), self.reason.briefly())
    }
}

/// The error for sources that hold no data, which says what they hold instead.
pub fn nothing_found(
    sources: &[PathBuf],
    candidates: &[Candidate],
    mut rejected: Vec<RejectedFile>,
) -> Error {
    if let [Candidate { is_named: true, .. }] = candidates
        && let [file] = &rejected[..]
    {
        return Error::input(file.reason.to_string()).about(shown(&file.path));
    }
    // An archive or a pointer says more about what went wrong than a README does.
    rejected.sort_by_key(|file| file.reason.is_plain_text());
    let held = if rejected.is_empty() {
        "it is empty".into()
    } else {
        format!("it holds {}", text::first_few(rejected.iter().map(RejectedFile::briefly), NAMED_IN_MESSAGE))
    };
    let sources = sources.iter().map(|source| text::printable(without_secrets(&source.to_string_lossy())));
    Error::input(format!("no TFRecord file found; {held}")).about(text::first_few(sources, NAMED_IN_MESSAGE))
}
