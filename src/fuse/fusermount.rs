//! `fusermount3`, which mounts and unmounts for users other than root.
//!
//! It exits with 1 whatever went wrong, and only its words tell why. They are read here and nowhere else.

use std::io;
use std::path::Path;
use std::process::Command;

use nix::errno::Errno;

use super::mount_point::{UnmountError, WhenBusy};
use crate::runtime::text;

/// Whether a mount failed because /etc/fuse.conf does not let users share their mounts.
pub fn refused_other_users(error: &io::Error) -> bool {
    error.to_string().contains("user_allow_other")
}

pub fn unmount(path: &Path, when_busy: WhenBusy) -> Result<(), UnmountError> {
    let flags = match when_busy {
        WhenBusy::Fail => "-u",
        WhenBusy::Detach => "-uz",
    };
    let run = |program: &str| Command::new(program).arg(flags).arg("--").arg(path).output();
    let output = run("fusermount3").or_else(|_| run("fusermount")).map_err(|_| UnmountError::NoHelper)?;
    if output.status.success() { Ok(()) } else { Err(cause_in(&output.stderr)) }
}

/// A complaint reads `fusermount3: failed to unmount PATH: CAUSE`.
fn cause_in(complaint: &[u8]) -> UnmountError {
    let cause_start = complaint.iter().rposition(|&byte| byte == b':').map_or(0, |colon| colon + 1);
    let cause = text::printable(complaint[cause_start..].trim_ascii());
    if cause.contains("busy") { UnmountError::Os(Errno::EBUSY) } else { UnmountError::Helper(cause) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_cause_can_say_busy() {
        let busy = cause_in(b"fusermount3: failed to unmount /mnt/x: Device or resource busy\n");
        assert!(matches!(busy, UnmountError::Os(Errno::EBUSY)));
        let other = cause_in(b"fusermount3: failed to unmount /mnt/busy: Invalid argument\n");
        assert_eq!(other.to_string(), "invalid argument");
    }
}
