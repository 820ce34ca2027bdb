//! Accounting for each read of a source: in the meters, and with `-vv` in the log.

use std::time::Instant;

use log::Level;

use super::Facts;
use crate::runtime::Meters;
use crate::runtime::text::shown;

#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "remote"), allow(dead_code))]
pub enum ReadKind {
    Local,
    /// Over the network, for a reader that waits.
    Fetch,
    /// Over the network, before a reader has come to it.
    FetchAhead,
}

/// A read that is under way.
pub struct ReadTrace {
    kind: ReadKind,
    /// The clock is read only if the line will be logged.
    started: Option<Instant>,
}

impl ReadTrace {
    #[inline]
    pub fn start(kind: ReadKind) -> Self {
        Self { kind, started: log::log_enabled!(Level::Debug).then(Instant::now) }
    }

    #[inline]
    pub fn finish(self, source: &Facts, offset: u64, length: usize, meters: &Meters) {
        meters.source_reads.add(1);
        meters.source_bytes.add(length as u64);
        let Some(started) = self.started else { return };
        let taken = started.elapsed();
        let how = match self.kind {
            ReadKind::Local => "local",
            ReadKind::Fetch => "fetched",
            ReadKind::FetchAhead => "fetched ahead",
        };
        log::debug!("{}: read {length} bytes at {offset} in {taken:.1?} ({how})", shown(&source.path));
    }
}
