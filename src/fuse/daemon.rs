//! Going into the background, while the caller still learns how the mount went.
//!
//! The process that was started waits on a pipe. The daemon writes a byte there once the mount is
//! usable; if it ends first, the pipe closes, and its exit status becomes the caller's.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};

use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{self, ForkResult, Pid};

use super::log_file::LogFile;
use crate::error::{Error, Result};

const BACKGROUND_NICENESS: i32 = 5;

/// Which of the two processes this is.
pub enum Forked {
    Caller { has_succeeded: bool },
    Daemon(Daemon),
}

/// Until it detaches it shares the caller's terminal, so its errors are seen and Ctrl-C reaches it.
pub struct Daemon {
    ready: PipeWriter,
}

/// Call this before any thread starts: a fork would lose them.
pub fn fork() -> Result<Forked> {
    let (readiness, ready) = io::pipe().map_err(cannot_start)?;
    // SAFETY: the process has a single thread, so the child may do anything.
    let forked = unsafe { unistd::fork() };
    match forked.map_err(cannot_start)? {
        ForkResult::Child => Ok(Forked::Daemon(Daemon { ready })),
        ForkResult::Parent { child } => {
            drop(ready);
            wait_until_ready(child, readiness)
        }
    }
}

fn wait_until_ready(daemon: Pid, mut readiness: PipeReader) -> Result<Forked> {
    if readiness.read_exact(&mut [0]).is_ok() {
        return Ok(Forked::Caller { has_succeeded: true });
    }
    match waitpid(daemon, None) {
        Ok(WaitStatus::Exited(_, status)) => Ok(Forked::Caller { has_succeeded: status == 0 }),
        _ => Err(cannot_start("it was killed")),
    }
}

fn cannot_start(cause: impl Display) -> Error {
    Error::io("starting the daemon", cause.to_string())
}

impl Daemon {
    /// Lets the caller return, and sends all further messages to the log.
    pub fn detach(mut self, log: Option<&LogFile>) -> io::Result<()> {
        let nowhere = File::options().read(true).write(true).open("/dev/null")?;
        unistd::setsid()?;
        std::env::set_current_dir("/")?;
        unistd::dup2_stdin(&nowhere)?;
        unistd::dup2_stdout(&nowhere)?;
        unistd::dup2_stderr(log.map_or(&nowhere, |log| &log.file))?;
        self.ready.write_all(&[0])
    }
}

/// Lowers the priority of this thread, and of those that it starts.
pub fn yield_to_requests() {
    // SAFETY: no memory is involved. On Linux the call concerns only the calling thread.
    unsafe { libc::nice(BACKGROUND_NICENESS) };
}
