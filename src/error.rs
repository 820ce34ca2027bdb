//! The one error type: a kind that front ends act on, and a line that a person can act on.

use std::fmt::{self, Display};
use std::io;
use std::sync::Arc;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in the terms that a caller can act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The tree has no such path.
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
    /// The caller stopped waiting. Only a mount meets this.
    #[doc(hidden)]
    Interrupted,
    /// The work is slow and this thread must not wait. Only a mount meets this.
    #[doc(hidden)]
    WouldBlock,
}

/// An error whose text is one line: the file, the cause and, where there is one, the way out.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: Option<Arc<str>>,
}

impl Error {
    /// The kind of error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: Some(message.to_string().into()) }
    }

    pub(crate) fn input(message: impl Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub(crate) fn damaged(message: impl Display) -> Self {
        Self::new(ErrorKind::Damaged, message)
    }

    pub(crate) fn io(subject: impl Display, cause: impl Display) -> Self {
        Self::new(ErrorKind::Io, format_args!("{subject}: {cause}"))
    }

    /// The same error, saying first what it is about.
    pub(crate) fn about(self, subject: impl Display) -> Self {
        Self::new(self.kind, format_args!("{subject}: {self}"))
    }

    /// Whether this is about the caller's patience rather than about the data.
    pub(crate) fn is_impatience(&self) -> bool {
        matches!(self.kind, ErrorKind::Interrupted | ErrorKind::WouldBlock)
    }
}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self { kind, message: None }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message.as_deref().unwrap_or(match self.kind {
            ErrorKind::NotFound => "no such file or folder",
            ErrorKind::NotAFolder => "not a folder",
            ErrorKind::IsAFolder => "is a folder",
            ErrorKind::Damaged => "damaged data",
            ErrorKind::Input => "unusable input",
            ErrorKind::Io => "read error",
            ErrorKind::Interrupted => "interrupted",
            ErrorKind::WouldBlock => "not ready",
        }))
    }
}

impl std::error::Error for Error {}

/// An operating system error in words, without Rust's "(os error 2)".
pub(crate) fn cause(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_lowercase()
}
