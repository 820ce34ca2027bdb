//! What is mounted where, from `/proc/self/mountinfo`.
//!
//! Asking the mount itself could hang or set off an automounter. The procfs crate reads this table
//! as UTF-8 and leaves its escapes in, so one odd path anywhere would hide our mount.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

const MOUNT_POINT_FIELD: usize = 4;

/// The type of the topmost mount at a path, such as `fuse.tfr-mount`.
pub fn filesystem_type(path: &Path) -> Option<String> {
    let table = std::fs::read("/proc/self/mountinfo").ok()?;
    type_in(&table, path)
}

fn type_in(table: &[u8], path: &Path) -> Option<String> {
    let newest_first = table.rsplit(|&byte| byte == b'\n');
    let mount = newest_first.filter_map(MountLine::parse).find(|mount| mount.mount_point == path)?;
    Some(String::from_utf8_lossy(mount.filesystem_type).into_owned())
}

struct MountLine<'a> {
    mount_point: PathBuf,
    filesystem_type: &'a [u8],
}

impl<'a> MountLine<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let mut fields = line.split(|&byte| byte == b' ');
        let mount_point = unescape(fields.nth(MOUNT_POINT_FIELD)?);
        // A dash ends the optional fields, and the type follows it.
        fields.find(|&field| field == b"-")?;
        Some(Self { mount_point, filesystem_type: fields.next()? })
    }
}

/// The table writes blanks and backslashes in octal, as in `\040`.
fn unescape(mut field: &[u8]) -> PathBuf {
    let mut bytes = Vec::new();
    loop {
        match *field {
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ref rest @ ..] => {
                bytes.push(64 * (high - b'0') + 8 * (middle - b'0') + (low - b'0'));
                field = rest;
            }
            [byte, ref rest @ ..] => {
                bytes.push(byte);
                field = rest;
            }
            [] => return OsString::from_vec(bytes).into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_topmost_mount_is_found_under_its_escaped_path() {
        let table = b"1 0 0:1 / /a\\040b\\134 rw - autofs x rw\n\
            2 0 0:2 / /\xff rw - ext4 x rw\n\
            3 1 0:3 / /a\\040b\\134 ro shared:1 - fuse.tfr-mount x ro\n";
        assert_eq!(type_in(table, Path::new("/a b\\")).as_deref(), Some("fuse.tfr-mount"));
        assert_eq!(type_in(table, Path::new("/a")), None);
    }
}
