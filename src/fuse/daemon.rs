//! Going into the background, while the caller still learns how the mount went.

use std::fs::File;
use std::io::{self, PipeWriter, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{self, ForkResult};

use crate::error::{Error, Result, os_words};
use crate::runtime::text::shown;
use crate::state;

pub enum Role {
    /// With the status to exit with.
    Caller(u8),
    Daemon(Daemon),
}

/// Until it detaches it shares the caller's terminal, so its errors are seen and Ctrl-C reaches it.
pub struct Daemon(PipeWriter);

/// Call this before any thread starts: a fork would lose them.
pub fn fork() -> Result<Role> {
    let failed = |cause: &dyn std::fmt::Display| Error::io("starting the daemon", cause.to_string());
    let (mut readiness, ready) = io::pipe().map_err(|error| failed(&error))?;
    // SAFETY: the process has a single thread, so the child may do anything.
    let ForkResult::Parent { child } = unsafe { unistd::fork() }.map_err(|errno| failed(&errno))? else {
        return Ok(Role::Daemon(Daemon(ready)));
    };
    drop(ready);
    if readiness.read_exact(&mut [0]).is_ok() {
        return Ok(Role::Caller(0));
    }
    match waitpid(child, None) {
        Ok(WaitStatus::Exited(_, status)) => Ok(Role::Caller(status as u8)),
        _ => Err(failed(&"it was killed")),
    }
}

impl Daemon {
    /// Lets the caller return, and sends all further messages to the log.
    pub fn detach(mut self, log: Option<&Log>) -> io::Result<()> {
        let nowhere = File::options().read(true).write(true).open("/dev/null")?;
        unistd::setsid()?;
        std::env::set_current_dir("/")?;
        unistd::dup2_stdin(&nowhere)?;
        unistd::dup2_stdout(&nowhere)?;
        unistd::dup2_stderr(log.map_or(&nowhere, |log| &log.file))?;
        self.0.write_all(&[0])
    }
}

pub struct Log {
    pub path: PathBuf,
    file: File,
    is_default: bool,
}

impl Log {
    pub fn named(path: &Path) -> Result<Self> {
        let file = File::options().create(true).append(true).mode(0o600).open(path);
        let file = file.map_err(|error| {
            Error::input(format!("{}: the log cannot be written: {}", shown(path), os_words(&error)))
        })?;
        Ok(Self { path: path.into(), file, is_default: false })
    }

    /// The mount point's log in the cache folder, begun afresh; failing that, a temporary file.
    pub fn of(mount_point: &Path) -> Option<Self> {
        let in_cache = || {
            let folder = state::default_folder()?.join("logs");
            state::create_private_folder(&folder).ok()?;
            let name = mount_point.file_name().unwrap_or_default().to_string_lossy();
            let name: String = name.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
            let path = folder.join(format!(
                "{name}-{:08x}.log",
                crc32c::crc32c(mount_point.as_os_str().as_encoded_bytes())
            ));
            let _ = std::fs::remove_file(&path);
            Self::named(&path).ok().map(|log| (log.file, path))
        };
        let temporary =
            || tempfile::Builder::new().prefix("tfr-mount-").suffix(".log").tempfile().ok()?.keep().ok();
        in_cache().or_else(temporary).map(|(file, path)| Self { path, file, is_default: true })
    }

    /// Leaves no litter after a mount that had nothing to say.
    pub fn remove_if_empty(&self) {
        use std::os::unix::fs::MetadataExt;
        if self.is_default && self.file.metadata().is_ok_and(|meta| meta.len() == 0 && meta.nlink() > 0) {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}

/// Lowers the priority of this thread, and of those that it starts.
pub fn yield_to_requests() {
    // SAFETY: no memory is involved. On Linux the call concerns only the calling thread.
    unsafe { libc::nice(5) };
}
