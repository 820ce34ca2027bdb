//! How a command ends, and the exit status that follows from it.

use std::io::{self, Write};

use crate::error::{Error, ErrorKind};
use crate::runtime::guarded;

/// The exit statuses of both commands, from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Done = 0,
    /// Damage was met or, for `check`, any problem.
    Problems = 1,
    Failed = 2,
}

/// Why a command ended early.
pub enum Stop {
    Error(Error),
    /// The arguments are wrong, or they ask for the help or the version.
    Usage(clap::Error),
    /// Whoever read our output has had enough, which is no failure.
    ClosedPipe,
}

pub type Outcome<T = Exit> = Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<clap::Error> for Stop {
    fn from(usage: clap::Error) -> Self {
        Self::Usage(usage)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe {
            Self::ClosedPipe
        } else {
            Error::io("writing the output", error).into()
        }
    }
}

/// Runs a command, says why if it stops early, and gives its exit status.
pub fn conclude(command: impl FnOnce() -> Outcome) -> u8 {
    let exit = match guarded(|| Ok(command())) {
        Ok(Ok(exit)) => exit,
        Ok(Err(stop)) => explain(stop),
        Err(panic) => explain(panic.into()),
    };
    // A program that embeds the commands does not flush Rust's buffer when it exits.
    let _ = io::stdout().flush();
    exit as u8
}

fn explain(stop: Stop) -> Exit {
    match stop {
        Stop::Error(error) => {
            log::error!("{error}");
            if error.kind() == ErrorKind::Damaged { Exit::Problems } else { Exit::Failed }
        }
        Stop::Usage(usage) => {
            // Help is often piped into something that reads only its start.
            let _ = usage.print();
            if usage.use_stderr() { Exit::Failed } else { Exit::Done }
        }
        Stop::ClosedPipe => Exit::Done,
    }
}
