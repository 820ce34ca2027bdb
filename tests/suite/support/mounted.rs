//! Real mounts, which cannot outlive or hang their test.

use std::io::Write;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use super::{Run, Scratch, run};

pub const TFR_MOUNT: &str = env!("CARGO_BIN_EXE_tfr-mount");

/// Says loudly that a test cannot run, which in CI is a failure.
pub fn lacks(what: &str, is_there: bool) -> bool {
    if !is_there {
        assert!(std::env::var_os("CI").is_none(), "this test needs {what}");
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        // The harness would swallow `eprintln!` of a test that passes.
        std::io::stderr().write_all(format!("\nSKIPPED {test}: it needs {what}\n").as_bytes()).unwrap();
    }
    !is_there
}

/// Ends the test unless mounting is possible here.
macro_rules! needs_fuse {
    () => {
        if $crate::support::mounted::lacks(
            "access to /dev/fuse",
            std::fs::File::options().read(true).write(true).open("/dev/fuse").is_ok(),
        ) {
            return;
        }
    };
}
pub(crate) use needs_fuse;

pub struct Mounted<'a> {
    scratch: &'a Scratch,
    path: PathBuf,
    pub daemon: Pid,
    pub announcement: Run,
    _watchdog: mpsc::Sender<()>,
}

/// How long the long forms run; they are quick unless `TFR_TEST_SECONDS` is set.
pub fn test_time() -> Duration {
    Duration::from_secs(std::env::var("TFR_TEST_SECONDS").map_or(5, |seconds| seconds.parse().unwrap()))
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn is_mounted(path: &Path) -> bool {
    std::fs::read_to_string("/proc/self/mountinfo").unwrap().contains(&format!(" {} ", path.display()))
}

impl Scratch {
    pub fn tfr_mount(&self, arguments: &str) -> Run {
        run(self.command("timeout").args(["60", TFR_MOUNT]).args(arguments.split(' ')))
    }

    /// Mounts at `mnt`.
    pub fn mount(&self, arguments: &str) -> Mounted<'_> {
        self.adopt(self.tfr_mount(&format!("{arguments} mnt")))
    }

    /// Takes care of the mount that a command has made at `mnt`.
    pub fn adopt(&self, command: Run) -> Mounted<'_> {
        let announcement = command.ok();
        let daemon = Pid::from_raw(self.tfr("status mnt --json").ok().json()["pid"].as_i64().unwrap() as i32);
        let (watchdog, ended) = mpsc::channel();
        std::thread::spawn(move || {
            if ended.recv_timeout(test_time() + Duration::from_secs(240))
                == Err(mpsc::RecvTimeoutError::Timeout)
            {
                kill(daemon, Signal::SIGKILL).unwrap();
            }
        });
        Mounted { scratch: self, path: self.path("mnt"), daemon, announcement, _watchdog: watchdog }
    }
}

impl Mounted<'_> {
    pub fn status(&self) -> Value {
        self.scratch.tfr("status mnt --json").ok().json()
    }

    /// A number of `tfr status --json`.
    pub fn meter(&self, name: &str) -> u64 {
        self.status()[name].as_u64().unwrap()
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> Vec<u8> {
        std::fs::read(self.join(path)).unwrap()
    }

    pub fn is_alive(&self) -> bool {
        std::fs::read(format!("/proc/{}/cmdline", self.daemon)).is_ok_and(|command| !command.is_empty())
    }

    pub fn stop(&self, signal: Signal) {
        kill(self.daemon, signal).unwrap();
        eventually("the daemon ends", || !self.is_alive());
    }

    pub fn descriptors(&self) -> usize {
        std::fs::read_dir(format!("/proc/{}/fd", self.daemon)).unwrap().count()
    }

    /// Saved state and the requests of the kernel count too.
    pub fn bytes_read_from_any_file(&self) -> u64 {
        let counts = std::fs::read_to_string(format!("/proc/{}/io", self.daemon)).unwrap();
        counts.lines().find_map(|line| line.strip_prefix("rchar: ")?.parse().ok()).unwrap()
    }

    /// A line of the daemon's `/proc/PID/status`, such as `VmRSS` in KiB.
    pub fn process(&self, name: &str) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.daemon)).unwrap();
        status
            .lines()
            .find_map(|line| line.strip_prefix(name)?.split_whitespace().nth(1)?.parse().ok())
            .unwrap()
    }

    /// The most memory that it has held, with a release build's code in place of its own, which is larger.
    pub fn peak_mib(&self) -> u64 {
        const RELEASE_CODE_MIB: u64 = 14;
        (self.process("VmHWM") - self.process("RssFile")) / 1024 + RELEASE_CODE_MIB
    }
}

impl Deref for Mounted<'_> {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

impl Drop for Mounted<'_> {
    fn drop(&mut self) {
        // A child that another test is starting holds our open files for a moment, so `-u` could find it busy.
        if self.is_alive() {
            self.stop(Signal::SIGTERM);
        }
        if is_mounted(&self.path) {
            self.scratch.tfr_mount("-u mnt");
        }
    }
}
