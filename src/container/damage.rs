//! Damage: what a container says in place of a payload.

use std::fmt::{self, Display};

use crate::error::Error;
use crate::runtime::{Runtime, limits, text};
use crate::source::SharedSource;

/// Why a record cannot be served.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Damage {
    Payload,
    /// A flipped bit in the header. The record's extent is still certain.
    Header,
    /// A stretch in which no frame could be found.
    Framing,
    Cut,
    TooLarge(u64),
    /// In words: the compressed stream or the record's chunk failed, or the file is something else.
    Stream(String),
}

impl Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Payload => f.write_str("the payload does not match its checksum (CRC)"),
            Self::Header => f.write_str("the length does not match its checksum (CRC)"),
            Self::Framing => f.write_str("the framing is broken, so later record numbers may have shifted"),
            Self::Cut => {
                f.write_str("the file is cut short (truncated) inside this record; download it again")
            }
            Self::TooLarge(length) => write!(
                f,
                "the header claims {}, over the limit of {} for a record; later record numbers may have shifted",
                text::size(*length),
                text::size(limits::RECORD_BYTES)
            ),
            Self::Stream(fault) => f.write_str(fault),
        }
    }
}

impl Damage {
    /// Warns in the same words wherever the record is met, and gives the error for wanting it.
    pub(super) fn report(&self, source: &SharedSource, record: u64, offset: u64, runtime: &Runtime) -> Error {
        let error = self.error(source, record, offset);
        runtime.warn_of_damage(error.to_string());
        error
    }

    pub(super) fn error(&self, source: &SharedSource, record: u64, offset: u64) -> Error {
        Error::damaged(format!("record {record}, at byte {offset}, is damaged: {self}")).about(source.shown())
    }
}
