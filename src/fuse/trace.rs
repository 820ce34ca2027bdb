//! A line in the log for each request, with `-vv`.
//!
//! ```text
//! lookup ino=1 name="records": ok found=1099511627776 us=41 parked=no
//! read ino=2199023271936 offset=0 size=16384: EINTR us=1050233 parked=yes
//! ```

use std::fmt::{self, Display};
use std::time::Instant;

use fuser::{Errno, INodeNo};

/// A request between its arrival and its answer. Without `-vv` it is empty, and costs one comparison.
pub struct RequestTrace {
    request: Option<TracedRequest>,
}

struct TracedRequest {
    description: String,
    arrival: Instant,
    was_parked: bool,
}

/// What a reply has told the kernel.
pub enum Replied {
    Done,
    Found(INodeNo),
    Missing,
    Size(u64),
    Bytes(usize),
    Entries(usize),
    Failed(Errno),
}

impl RequestTrace {
    #[inline]
    pub fn begin(description: fmt::Arguments) -> Self {
        if log::max_level() < log::Level::Debug {
            return Self { request: None };
        }
        let request = TracedRequest {
            description: description.to_string(),
            arrival: Instant::now(),
            was_parked: false,
        };
        Self { request: Some(request) }
    }

    pub fn note_parking(&mut self) {
        if let Some(request) = &mut self.request {
            request.was_parked = true;
        }
    }

    #[inline]
    pub fn end(self, replied: Replied) {
        let Some(TracedRequest { description, arrival, was_parked }) = self.request else { return };
        let microseconds = arrival.elapsed().as_micros();
        let parked = if was_parked { "yes" } else { "no" };
        log::debug!("{description}: {replied} us={microseconds} parked={parked}");
    }
}

impl Display for Replied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Done => write!(f, "ok"),
            Self::Found(INodeNo(ino)) => write!(f, "ok found={ino}"),
            Self::Missing => write!(f, "missing"),
            Self::Size(size) => write!(f, "ok size={size}"),
            Self::Bytes(count) => write!(f, "ok bytes={count}"),
            Self::Entries(count) => write!(f, "ok entries={count}"),
            Self::Failed(errno) => write!(f, "{:?}", nix::errno::Errno::from_raw(errno.code())),
        }
    }
}
