//! The mount point: checking it, making and removing it, and unmounting.

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::errno::Errno;
use nix::mount::{MntFlags, umount2};

use super::SUBTYPE;
use crate::error::{Error, Result, os_words};
use crate::runtime::text;
use crate::runtime::text::shown;
use crate::source::is_url;

pub struct MountPoint {
    /// Absolute, and through no link.
    pub path: PathBuf,
    /// The folders that we made, the innermost first.
    made: Vec<PathBuf>,
}

/// Resolves as much of a path as exists, without needing a mount there to answer.
fn resolve(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let resolved = |above: &Path| Some(above.canonicalize().ok()?.join(absolute.strip_prefix(above).ok()?));
    absolute.ancestors().find_map(resolved).unwrap_or(absolute).components().collect()
}

/// The type of the topmost mount at a path.
fn mounted_type(path: &Path) -> Option<String> {
    let table = fs::read("/proc/self/mountinfo").ok()?;
    table.split(|&byte| byte == b'\n').rev().find_map(|line| {
        let mut fields = line.split(|&byte| byte == b' ').skip(4);
        let is_here = Path::new(&unescape(fields.next()?)) == path;
        fields
            .skip_while(|field| *field != b"-")
            .nth(1)
            .filter(|_| is_here)
            .map(|name| String::from_utf8_lossy(name).into())
    })
}

/// The mount table writes blanks and backslashes as `\040`.
fn unescape(field: &[u8]) -> OsString {
    let mut parts = field.split(|&byte| byte == b'\\');
    let mut bytes = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        bytes.push(part.iter().take(3).fold(0, |byte, digit| byte << 3 | digit & 7));
        bytes.extend(part.iter().skip(3));
    }
    OsString::from_vec(bytes)
}

fn is_ours(path: &Path) -> bool {
    mounted_type(path).is_some_and(|name| name.strip_prefix("fuse.") == Some(SUBTYPE))
}

/// The kernel answers `stat` from its cache even when the daemon is dead, but never `statfs`.
fn is_stale(path: &Path) -> bool {
    matches!(nix::sys::statvfs::statvfs(path), Err(Errno::ENOTCONN | Errno::ECONNABORTED))
}

impl MountPoint {
    /// Checks the place, and clears a mount that a killed daemon of ours has left there.
    pub fn check(given: &Path, sources: &[PathBuf]) -> Result<Self> {
        let (path, refuse) =
            (resolve(given), |cause: &str| Err(Error::input(format!("{}: {cause}", shown(given)))));
        const USAGE: &str = "give an empty or new folder last, as in `tfr-mount data.tfrecord /mnt/x`";
        if is_url(given) {
            return Err(Error::input(format!(
                "the last argument is a URL, but must be the mount point; {USAGE}"
            )));
        }
        if is_ours(&path) {
            if !is_stale(&path) {
                return refuse(&format!(
                    "a dataset is already mounted here; run `tfr-mount -u {}` first",
                    word(given)
                ));
            }
            log::warn!("{}: clearing a stale mount", shown(given));
            detach(&path, true)?;
        }
        let overlaps = |source: &&PathBuf| {
            !is_url(source) && (path.starts_with(resolve(source)) || resolve(source).starts_with(&path))
        };
        // Looking into an automounter's folder would make it mount again, and wait for us.
        let entries = if mounted_type(&path).as_deref() == Some("autofs") {
            Ok(0)
        } else {
            fs::read_dir(&path).map(|it| it.take(1).count())
        };
        match (entries.map_err(|error| (error.kind(), os_words(&error))), sources.iter().find(overlaps)) {
            (Err((ErrorKind::NotADirectory, _)), _) => {
                refuse(&format!("the mount point is a file, so was it forgotten? {USAGE}"))
            }
            (_, Some(source)) => refuse(&format!(
                "the mount point overlaps the source {}; choose a folder outside it",
                shown(source)
            )),
            (Ok(1..), _) => refuse(&format!("the mount point is not empty; {USAGE}")),
            (Ok(0) | Err((ErrorKind::NotFound, _)), _) => Ok(Self { path, made: Vec::new() }),
            (Err((_, cause)), _) => refuse(&format!("{cause}; {USAGE}")),
        }
    }

    pub fn make(&mut self) -> Result<()> {
        self.made = self.path.ancestors().take_while(|folder| !folder.exists()).map(Path::to_owned).collect();
        fs::create_dir_all(&self.path).map_err(|error| {
            Error::input(format!(
                "{}: the mount point cannot be made: {}; choose a folder of your own",
                shown(&self.path),
                os_words(&error)
            ))
        })
    }

    /// Removes the folders that we made, if they are still empty.
    pub fn remove(&self) {
        let _ = self.made.iter().try_for_each(fs::remove_dir);
    }

    /// Unmounts even while the mount is in use.
    pub fn detach(&self) -> Result<()> {
        if is_ours(&self.path) { detach(&self.path, true) } else { Ok(()) }
    }
}

/// A path as a shell takes it.
pub fn word(path: &Path) -> String {
    text::shell_word(&path.to_string_lossy())
}

/// `tfr-mount -u`
pub fn unmount(given: &Path) -> Result<()> {
    let path = resolve(given);
    if !is_ours(&path) {
        return Err(Error::input(format!(
            "{}: no dataset is mounted here; `findmnt -t fuse.{SUBTYPE}` lists them",
            shown(given)
        )));
    }
    detach(&path, is_stale(&path))
}

fn detach(path: &Path, even_if_busy: bool) -> Result<()> {
    let cause = match umount2(path, if even_if_busy { MntFlags::MNT_DETACH } else { MntFlags::empty() }) {
        Ok(()) => return Ok(()),
        Err(Errno::EPERM) => {
            let run = |helper| {
                Command::new(helper).arg(if even_if_busy { "-uz" } else { "-u" }).arg("--").arg(path).output()
            };
            match run("fusermount3").or_else(|_| run("fusermount")) {
                Ok(output) if output.status.success() => return Ok(()),
                Ok(output) => text::printable(
                    output
                        .stderr
                        .trim_ascii()
                        .rsplit(|&byte| byte == b':')
                        .next()
                        .unwrap_or_default()
                        .trim_ascii(),
                ),
                Err(_) => "fusermount3 is missing; install the fuse3 package".into(),
            }
        }
        Err(errno) => errno.desc().into(),
    };
    let advice = if cause.contains("busy") { "; leave its folders and close its files first" } else { "" };
    Err(Error::input(format!("{}: cannot unmount: {}{advice}", shown(path), cause.to_lowercase())))
}
