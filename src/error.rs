//! The one error type: a kind that front ends act on, and a line that a person can act on.
//!
//! Code decides on an error's [`ErrorKind`] or its [`Cause`], never on its words.

use std::fmt::{self, Display};
use std::io;
use std::sync::Arc;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in the terms that a caller can act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The tree has no such path, or the table no such row or key.
    NotFound,
    /// A file was treated as a folder.
    NotAFolder,
    /// A folder was treated as a file.
    IsAFolder,
    /// The bytes asked for lie in a damaged record, or in a value that does not decode.
    Damaged,
    /// The sources or options cannot be used.
    Input,
    /// Reading failed, or a source changed while it was open.
    Io,
    /// The caller stopped waiting.
    Interrupted,
    /// The work is slow and this thread must not wait. Only a mount meets this.
    #[doc(hidden)]
    WouldBlock,
}

/// Why something failed, without saying what.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("{}", os_words(.0))]
    Os(Arc<io::Error>),
    #[error("the file was cut, rewritten or replaced while in use; mount or run again")]
    SourceChanged,
    /// A server has kept failing in a way that may pass, and says nothing of the data.
    #[cfg_attr(not(feature = "remote"), allow(dead_code))]
    #[error("{0}")]
    ServerFailing(String),
    #[error("out of memory")]
    OutOfMemory,
    #[error("please report it, with the input if you can")]
    Bug,
    /// Something that only a person can act on.
    #[error("{0}")]
    Words(String),
}

/// An error whose text is one line: the file, the cause and, where there is one, the way out.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    /// None for a bare kind, which is made on hot paths and must cost nothing.
    details: Option<Arc<Details>>,
}

#[derive(Clone, Debug, Default)]
struct Details {
    /// What it is about, such as a file or a record.
    subject: Option<String>,
    cause: Option<Cause>,
    advice: Option<String>,
}

impl Error {
    /// The kind of error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, cause: impl Into<Cause>) -> Self {
        Self::from(kind).with(|details| details.cause = Some(cause.into()))
    }

    pub(crate) fn input(cause: impl Into<Cause>) -> Self {
        Self::new(ErrorKind::Input, cause)
    }

    pub(crate) fn damaged(cause: impl Into<Cause>) -> Self {
        Self::new(ErrorKind::Damaged, cause)
    }

    pub(crate) fn io(subject: impl Display, cause: impl Into<Cause>) -> Self {
        Self::new(ErrorKind::Io, cause).about(subject)
    }

    /// The same error, saying first what it is about.
    pub(crate) fn about(self, subject: impl Display) -> Self {
        if self.is_impatience() {
            return self;
        }
        self.with(|details| {
            details.subject = Some(match &details.subject {
                Some(narrower) => format!("{subject}: {narrower}"),
                None => subject.to_string(),
            });
        })
    }

    /// The same error, saying last what to do.
    pub(crate) fn advise(self, advice: impl Display) -> Self {
        self.with(|details| details.advice = Some(advice.to_string()))
    }

    /// The same error, for a message that names its file already.
    pub(crate) fn without_subject(self) -> Self {
        self.with(|details| details.subject = None)
    }

    /// What the operating system said, if that is the cause.
    pub(crate) fn os_error(&self) -> Option<&io::Error> {
        match self.cause()? {
            Cause::Os(error) => Some(error),
            _ => None,
        }
    }

    pub(crate) fn has_advice(&self) -> bool {
        self.details.as_ref().is_some_and(|details| details.advice.is_some())
    }

    pub(crate) fn is_source_changed(&self) -> bool {
        matches!(self.cause(), Some(Cause::SourceChanged))
    }

    pub(crate) fn is_server_failing(&self) -> bool {
        matches!(self.cause(), Some(Cause::ServerFailing(_)))
    }

    fn cause(&self) -> Option<&Cause> {
        self.details.as_ref()?.cause.as_ref()
    }

    /// Whether this is about the caller's patience rather than about the data.
    pub(crate) fn is_impatience(&self) -> bool {
        matches!(self.kind, ErrorKind::Interrupted | ErrorKind::WouldBlock)
    }

    fn with(mut self, change: impl FnOnce(&mut Details)) -> Self {
        change(Arc::make_mut(self.details.get_or_insert_default()));
        self
    }
}

impl ErrorKind {
    fn words(self) -> &'static str {
        match self {
            Self::NotFound => "no such file or folder",
            Self::NotAFolder => "not a folder",
            Self::IsAFolder => "is a folder",
            Self::Damaged => "damaged data",
            Self::Input => "unusable input",
            Self::Io => "read error",
            Self::Interrupted => "interrupted",
            Self::WouldBlock => "not ready",
        }
    }
}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self { kind, details: None }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(details) = &self.details else { return f.write_str(self.kind.words()) };
        if let Some(subject) = &details.subject {
            write!(f, "{subject}: ")?;
        }
        match &details.cause {
            Some(cause) => cause.fmt(f)?,
            None => f.write_str(self.kind.words())?,
        }
        if let Some(advice) = &details.advice {
            write!(f, "; {advice}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.os_error()?)
    }
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        Self::Os(Arc::new(error))
    }
}

impl From<String> for Cause {
    fn from(words: String) -> Self {
        Self::Words(words)
    }
}

impl From<&str> for Cause {
    fn from(words: &str) -> Self {
        Self::Words(words.into())
    }
}

/// An operating system error in words, without Rust's "(os error 2)".
pub(crate) fn os_words(error: &io::Error) -> String {
    let words = error.to_string().to_lowercase();
    match error.raw_os_error() {
        Some(code) => words.replace(&format!(" (os error {code})"), ""),
        None => words,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_one_line_and_keeps_its_source() {
        let error = Error::io("a.tfrecord", io::Error::from_raw_os_error(2)).about("train").advise("look");
        assert_eq!(error.to_string(), "train: a.tfrecord: no such file or directory; look");
        assert!(std::error::Error::source(&error).unwrap().is::<io::Error>());
        assert_eq!(error.os_error().unwrap().kind(), io::ErrorKind::NotFound);
        assert_eq!(error.without_subject().to_string(), "no such file or directory; look");
    }
}
