//! The thread that waits for an answer, and the signals that wait for it.

use std::time::Duration;

/// Other signals are harmless, and EINTR would make `os.path.exists` say False.
const STOPPING_SIGNALS: [i32; 5] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGKILL, libc::SIGTERM];

#[derive(Clone, Copy)]
pub struct Caller {
    pub thread: u32,
    /// How long a signal that the caller has a handler for is kept waiting.
    pub grace: Duration,
}

impl Caller {
    /// Whether someone is trying to stop it. None if it cannot be seen, as in another PID namespace.
    pub fn is_being_stopped(&self, waited: Duration) -> Option<bool> {
        let signals = SignalSets::of(self.thread)?;
        let mut due = signals.pending & !signals.blocked;
        if waited < self.grace {
            due &= !signals.handled;
        }
        Some(STOPPING_SIGNALS.iter().any(|signal| due & (1 << (signal - 1)) != 0))
    }
}

/// In each set, the lowest bit is signal 1.
struct SignalSets {
    pending: u64,
    blocked: u64,
    handled: u64,
}

impl SignalSets {
    /// Four lines of one file do not justify building the procfs crate.
    fn of(thread: u32) -> Option<Self> {
        let status = std::fs::read(format!("/proc/{thread}/status")).ok()?;
        // The thread's name is in there too, and may be any bytes.
        let status = String::from_utf8_lossy(&status);
        let set = |label: &str| {
            let digits = status.lines().find_map(|line| line.strip_prefix(label))?;
            u64::from_str_radix(digits.trim(), 16).ok()
        };
        let pending_for_thread = set("SigPnd:")?;
        let pending_for_process = set("ShdPnd:")?;
        Some(Self {
            pending: pending_for_thread | pending_for_process,
            blocked: set("SigBlk:")?,
            handled: set("SigCgt:")?,
        })
    }
}
