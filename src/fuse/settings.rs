//! The `-o` options that concern the mount rather than the tree.

use fuser::{MountOption, SessionACL};
use nix::unistd::{getgid, getuid};

use super::SUBTYPE;
use super::opening::DirectIo;
use crate::error::{Error, Result};
use crate::runtime::text;

/// What `mount` and fstab pass along, and changes nothing here: the mount is always ro, nosuid and nodev.
const WITHOUT_EFFECT: &[&str] = &[
    "ro",
    "rw",
    "suid",
    "nosuid",
    "dev",
    "nodev",
    "atime",
    "noatime",
    "relatime",
    "norelatime",
    "strictatime",
    "nodiratime",
    "diratime",
    "lazytime",
    "sync",
    "async",
    "dirsync",
    "defaults",
    "auto",
    "noauto",
    "user",
    "nouser",
    "users",
    "owner",
    "nofail",
    "_netdev",
    "default_permissions",
    "kernel_cache",
    "comment",
    "subtype",
];
/// How much of the source's name the mount table shows.
const NAME_WIDTH: usize = 200;

pub struct Settings {
    /// What the mount table shows as the source.
    name: String,
    pub(super) access: SessionACL,
    pub(super) uid: u32,
    pub(super) gid: u32,
    pub(super) file_mask: u16,
    pub(super) folder_mask: u16,
    pub(super) auto_unmount: bool,
    pub(super) direct_io: DirectIo,
    no_exec: bool,
}

impl Settings {
    pub fn new(name: String) -> Self {
        Self {
            name,
            access: SessionACL::Owner,
            uid: getuid().as_raw(),
            gid: getgid().as_raw(),
            file_mask: 0,
            folder_mask: 0,
            auto_unmount: false,
            direct_io: DirectIo::default(),
            no_exec: false,
        }
    }

    /// Takes an option, and says whether it was one of the mount's.
    pub fn apply(&mut self, name: &str, value: Option<&str>) -> Result<bool> {
        match name {
            "allow_other" => self.access = SessionACL::All,
            "allow_root" => self.access = SessionACL::RootAndOwner,
            "uid" => self.uid = parse_id(name, value)?,
            "gid" => self.gid = parse_id(name, value)?,
            "umask" => {
                let mask = parse_mask(name, value)?;
                self.file_mask = mask;
                self.folder_mask = mask;
            }
            "fmask" => self.file_mask = parse_mask(name, value)?,
            "dmask" => self.folder_mask = parse_mask(name, value)?,
            "fsname" => self.name = value.unwrap_or(SUBTYPE).into(),
            "auto_unmount" => self.auto_unmount = true,
            "direct_io" => self.direct_io = DirectIo::Always,
            "nodirect_io" => self.direct_io = DirectIo::Never,
            "exec" => self.no_exec = false,
            "noexec" => self.no_exec = true,
            _ => return Ok(is_without_effect(name)),
        }
        Ok(true)
    }

    pub(super) fn mount_options(&self) -> Vec<MountOption> {
        // A comma would let a file's name add options of its own.
        let name = text::excerpt(&self.name, NAME_WIDTH).replace([',', '\\'], "_");
        let mut options = vec![
            MountOption::FSName(name),
            // fuser passes its own Subtype only to fusermount3, and root mounts without that.
            MountOption::CUSTOM(format!("subtype={SUBTYPE}")),
            MountOption::RO,
            MountOption::NoSuid,
            MountOption::NoDev,
            MountOption::NoAtime,
            MountOption::DefaultPermissions,
        ];
        if self.no_exec {
            options.push(MountOption::NoExec);
        }
        options
    }
}

fn is_without_effect(name: &str) -> bool {
    let is_for_other_programs = name.starts_with("x-") || name.starts_with("X-");
    is_for_other_programs || WITHOUT_EFFECT.contains(&name)
}

fn parse_id(name: &str, value: Option<&str>) -> Result<u32> {
    let id = value.and_then(|value| value.parse().ok());
    id.ok_or_else(|| needs_a_number(name, "1000"))
}

fn parse_mask(name: &str, value: Option<&str>) -> Result<u16> {
    match value.map(|value| u32::from_str_radix(value, 8)) {
        Some(Ok(mask)) => Ok((mask & 0o777) as u16),
        _ => Err(needs_a_number(name, "027")),
    }
}

fn needs_a_number(name: &str, example: &str) -> Error {
    Error::input(format!("-o {name} needs a number, as in {name}={example}"))
}
