//! The calls on files that differ between Unix and Windows. Both sides offer the same items.

use std::fs::Metadata;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use nameless::*;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// No system reads more than about 2 GiB in one call.
const MAX_READ_BYTES: usize = 1 << 30;

/// What tells one version of a file from another, without reading it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FileStamp {
    /// It stays while the file is written to, and differs for a file that is put in its place.
    pub serial: u64,
    pub size: u64,
    pub modified: FileTime,
    /// Unix's change time gives away a rewrite that restored the size and modification time.
    pub changed: FileTime,
    pub attributes: FileAttributes,
}

/// What `chmod`, `chown` and `ln` alter. Windows has none of it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct FileAttributes {
    mode: u32,
    owner: u32,
    group: u32,
    links: u64,
}

impl From<&Metadata> for FileStamp {
    fn from(meta: &Metadata) -> Self {
        stamp(meta)
    }
}

/// A time as a file system keeps it, counted from 1970.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FileTime {
    pub seconds: i64,
    pub nanoseconds: i64,
}

impl FileTime {
    /// How long ago it was, unless it lies in the future.
    pub fn elapsed(self) -> Option<Duration> {
        let since_1970 = Duration::new(self.seconds.max(0) as u64, self.nanoseconds as u32);
        SystemTime::now().duration_since(UNIX_EPOCH.checked_add(since_1970)?).ok()
    }
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::ffi::CString;
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::Path;
    use std::sync::LazyLock;

    /// Such a file is named by way of /proc, which a sandbox may lack.
    static HAS_PROC: LazyLock<bool> = LazyLock::new(|| Path::new("/proc/self/fd").is_dir());

    /// A file for writing that has no name yet, on the file system of a folder.
    pub fn create_nameless(folder: &Path) -> io::Result<File> {
        if !*HAS_PROC {
            return Err(io::ErrorKind::Unsupported.into());
        }
        File::options().write(true).custom_flags(libc::O_TMPFILE).open(folder)
    }

    /// It fails if the path exists.
    pub fn name_nameless(file: &File, path: &Path) -> io::Result<()> {
        let own = CString::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
        let path = CString::new(path.as_os_str().as_encoded_bytes())?;
        // SAFETY: both paths end in a NUL.
        let status = unsafe {
            libc::linkat(libc::AT_FDCWD, own.as_ptr(), libc::AT_FDCWD, path.as_ptr(), libc::AT_SYMLINK_FOLLOW)
        };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub fn create_nameless(_folder: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn name_nameless(_file: &File, _path: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(unix)]
mod unix {
    use std::ffi::CString;
    use std::fs::{self, DirBuilder, File, Metadata};
    use std::io;
    use std::mem::MaybeUninit;
    use std::os::fd::{AsRawFd, FromRawFd};
    use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
    use std::path::Path;

    use super::{FileAttributes, FileStamp, FileTime, MAX_READ_BYTES};

    /// The same for all names of one file or folder.
    #[derive(Clone, PartialEq, Eq, Hash)]
    pub struct FileId {
        device: u64,
        inode: u64,
    }

    impl FileId {
        /// `meta` is that of `path`. From `symlink_metadata`, it gives the identity of a link itself.
        pub fn new(_path: &Path, meta: &Metadata) -> Self {
            Self { device: meta.dev(), inode: meta.ino() }
        }
    }

    pub(super) fn stamp(meta: &Metadata) -> FileStamp {
        FileStamp {
            serial: meta.ino(),
            size: meta.len(),
            modified: FileTime { seconds: meta.mtime(), nanoseconds: meta.mtime_nsec() },
            changed: FileTime { seconds: meta.ctime(), nanoseconds: meta.ctime_nsec() },
            attributes: FileAttributes {
                mode: meta.mode(),
                owner: meta.uid(),
                group: meta.gid(),
                links: meta.nlink(),
            },
        }
    }

    /// Opens a file for reading. It does not hang if a pipe was put in the file's place.
    pub fn open_without_waiting(path: &Path) -> io::Result<File> {
        File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)
    }

    /// [`open_without_waiting`] for a path below an open folder, whatever that is now called.
    pub fn open_within(folder: &File, path: &Path) -> io::Result<File> {
        let path = CString::new(path.as_os_str().as_encoded_bytes())?;
        let flags = libc::O_RDONLY | libc::O_NONBLOCK | libc::O_CLOEXEC;
        // SAFETY: the path ends in a NUL, and a descriptor that the call gives belongs to nobody else.
        unsafe {
            match libc::openat(folder.as_raw_fd(), path.as_ptr(), flags) {
                -1 => Err(io::Error::last_os_error()),
                descriptor => Ok(File::from_raw_fd(descriptor)),
            }
        }
    }

    /// Appends up to `length` bytes to a vector that has room for them, and gives their count.
    pub fn append_from(file: &File, offset: u64, length: usize, bytes: &mut Vec<u8>) -> io::Result<usize> {
        let room = spare_room(bytes, length);
        // SAFETY: `room` is valid for writes of its length, and `pread` says how much of it is filled.
        unsafe {
            let status = libc::pread(file.as_raw_fd(), room.as_mut_ptr().cast(), room.len(), offset as _);
            keep_appended(bytes, status)
        }
    }

    /// Like [`append_from`], but it takes only what the system has in memory already.
    #[cfg(all(feature = "fuse", target_os = "linux", target_env = "gnu"))]
    pub fn append_from_memory(
        file: &File,
        offset: u64,
        length: usize,
        bytes: &mut Vec<u8>,
    ) -> io::Result<usize> {
        let room = spare_room(bytes, length);
        let vector = libc::iovec { iov_base: room.as_mut_ptr().cast(), iov_len: room.len() };
        // The kernel takes the offset as two longs, and ignores the second where a long has 64 bits.
        let low_offset = offset as libc::c_ulong;
        let high_offset = (offset >> 32) as libc::c_ulong;
        // SAFETY: the one iovec describes `room`, and `preadv2` says how much of it is filled.
        unsafe {
            // Called by its number, because glibc before 2.26 has no function for it.
            let status = libc::syscall(
                libc::SYS_preadv2,
                libc::c_long::from(file.as_raw_fd()),
                &raw const vector,
                1 as libc::c_ulong,
                low_offset,
                high_offset,
                libc::c_long::from(libc::RWF_NOWAIT),
            );
            keep_appended(bytes, status as isize)
        }
    }

    // Only a mount has threads that must not wait, so other builds do not need `preadv2` to exist.
    #[cfg(not(all(feature = "fuse", target_os = "linux", target_env = "gnu")))]
    pub use append_from as append_from_memory;

    /// Reading into the spare room saves zeroing it first.
    fn spare_room(bytes: &mut Vec<u8>, length: usize) -> &mut [MaybeUninit<u8>] {
        &mut bytes.spare_capacity_mut()[..length.min(MAX_READ_BYTES)]
    }

    /// # Safety
    ///
    /// `status` is negative, or that many bytes of the vector's spare room have been initialised.
    unsafe fn keep_appended(bytes: &mut Vec<u8>, status: isize) -> io::Result<usize> {
        let count = usize::try_from(status).map_err(|_| io::Error::last_os_error())?;
        // SAFETY: the caller vouches for these bytes.
        unsafe { bytes.set_len(bytes.len() + count) };
        Ok(count)
    }

    pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        file.read_exact_at(buffer, offset)
    }

    pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        file.write_all_at(bytes, offset)
    }

    /// Creates a folder and its missing parents, for their owner alone.
    pub fn create_private_folder(path: &Path) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)
    }

    /// Whether a folder is set up for a group to share (`chmod g+ws`).
    pub fn is_for_a_group(folder: &Path) -> bool {
        const SETGID_AND_GROUP_WRITE: u32 = 0o2020;
        let Ok(meta) = fs::metadata(folder) else { return false };
        meta.permissions().mode() & SETGID_AND_GROUP_WRITE == SETGID_AND_GROUP_WRITE
    }

    pub fn let_group_read(file: &File) -> io::Result<()> {
        file.set_permissions(fs::Permissions::from_mode(0o640))
    }

    /// Makes a symbolic link. A relative `target` starts from the link's folder.
    pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, link)
    }
}

#[cfg(windows)]
mod windows {
    use std::fs::{self, File, Metadata};
    use std::io;
    use std::os::windows::fs::{FileExt, MetadataExt, symlink_dir, symlink_file};
    use std::path::{Path, PathBuf};

    pub use append_from as append_from_memory;

    use super::{FileAttributes, FileStamp, FileTime, MAX_READ_BYTES};

    const TICKS_PER_SECOND: u64 = 10_000_000;
    const NANOSECONDS_PER_TICK: u64 = 100;
    const SECONDS_FROM_1601_TO_1970: i64 = 11_644_473_600;

    /// A canonical path, because stable Rust gives no file number here. Hard links count as two files.
    #[derive(Clone, PartialEq, Eq, Hash)]
    pub struct FileId(PathBuf);

    impl FileId {
        pub fn new(path: &Path, meta: &Metadata) -> Self {
            let resolved = if meta.is_symlink() { std::path::absolute(path) } else { path.canonicalize() };
            Self(resolved.unwrap_or_else(|_| path.into()))
        }
    }

    pub(super) fn stamp(meta: &Metadata) -> FileStamp {
        let ticks = meta.last_write_time();
        let modified = FileTime {
            seconds: (ticks / TICKS_PER_SECOND) as i64 - SECONDS_FROM_1601_TO_1970,
            nanoseconds: (ticks % TICKS_PER_SECOND * NANOSECONDS_PER_TICK) as i64,
        };
        FileStamp {
            serial: meta.creation_time(),
            size: meta.len(),
            modified,
            changed: modified,
            attributes: FileAttributes::default(),
        }
    }

    pub fn open_without_waiting(path: &Path) -> io::Result<File> {
        File::open(path)
    }

    /// A folder does not open as a file here, so none is ever held.
    pub fn open_within(_folder: &File, _path: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn append_from(file: &File, offset: u64, length: usize, bytes: &mut Vec<u8>) -> io::Result<usize> {
        let start = bytes.len();
        bytes.resize(start + length.min(MAX_READ_BYTES), 0);
        let outcome = file.seek_read(&mut bytes[start..], offset);
        let count = outcome.as_ref().copied().unwrap_or(0);
        bytes.truncate(start + count);
        outcome
    }

    pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let mut filled = 0;
        while filled < buffer.len() {
            match file.seek_read(&mut buffer[filled..], offset + filled as u64)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => filled += count,
            }
        }
        Ok(())
    }

    pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        let mut written = 0;
        while written < bytes.len() {
            match file.seek_write(&bytes[written..], offset + written as u64)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => written += count,
            }
        }
        Ok(())
    }

    /// A folder inherits its parent's access rules, and those of a home folder are private.
    pub fn create_private_folder(path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    pub fn is_for_a_group(_folder: &Path) -> bool {
        false
    }

    pub fn let_group_read(_file: &File) -> io::Result<()> {
        Ok(())
    }

    /// A link has a kind here, so the target of a link to a folder must exist already.
    pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
        // Windows follows a link only if its target is written with backslashes.
        let target: PathBuf = target.components().collect();
        let is_folder = link.parent().is_some_and(|folder| folder.join(&target).is_dir());
        if is_folder { symlink_dir(target, link) } else { symlink_file(target, link) }
    }
}
