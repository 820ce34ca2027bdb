//! The `-o` options that concern the mount rather than the tree.

use fuser::{MountOption, SessionACL};
use nix::unistd::{getgid, getuid};

use super::SUBTYPE;
use crate::runtime::text;

/// What `mount` and fstab pass along, and changes nothing here: the mount is always ro, nosuid and nodev.
const WITHOUT_EFFECT: [&str; 29] = [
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
];

pub struct Settings {
    /// What the mount table shows as the source.
    pub name: String,
    pub(super) access: SessionACL,
    pub(super) uid: u32,
    pub(super) gid: u32,
    pub(super) file_mask: u16,
    pub(super) folder_mask: u16,
    pub(super) auto_unmount: bool,
    no_exec: bool,
}

impl Settings {
    pub fn new(name: String) -> Self {
        let (uid, gid) = (getuid().as_raw(), getgid().as_raw());
        Self {
            name,
            access: SessionACL::Owner,
            uid,
            gid,
            file_mask: 0,
            folder_mask: 0,
            auto_unmount: false,
            no_exec: false,
        }
    }

    /// Takes an option, and says whether it was one of the mount's.
    pub fn apply(&mut self, name: &str, value: Option<&str>) -> Result<bool, String> {
        let number = |radix| {
            let example = if radix == 8 { "027" } else { "1000" };
            u32::from_str_radix(value.unwrap_or_default(), radix)
                .map_err(|_| format!("-o {name} needs a number, as in {name}={example}"))
        };
        let mask = || number(8).map(|mask| (mask & 0o777) as u16);
        match name {
            "allow_other" => self.access = SessionACL::All,
            "allow_root" => self.access = SessionACL::RootAndOwner,
            "uid" => self.uid = number(10)?,
            "gid" => self.gid = number(10)?,
            "umask" => (self.file_mask, self.folder_mask) = (mask()?, mask()?),
            "fmask" => self.file_mask = mask()?,
            "dmask" => self.folder_mask = mask()?,
            "fsname" => self.name = value.unwrap_or(SUBTYPE).into(),
            "auto_unmount" => self.auto_unmount = true,
            "exec" | "noexec" => self.no_exec = name == "noexec",
            _ => {
                return Ok(WITHOUT_EFFECT.contains(&name)
                    || name.to_lowercase().starts_with("x-")
                    || name == "subtype");
            }
        }
        Ok(true)
    }

    pub(super) fn mount_options(&self) -> Vec<MountOption> {
        use MountOption::*;
        // A comma would let a file's name add options of its own.
        let name = text::excerpt(&self.name, 200).replace([',', '\\'], "_");
        // fuser passes its own Subtype only to fusermount3, and root mounts without that.
        let options = [
            FSName(name),
            CUSTOM(format!("subtype={SUBTYPE}")),
            RO,
            NoSuid,
            NoDev,
            NoAtime,
            DefaultPermissions,
        ];
        options.into_iter().chain(self.no_exec.then_some(NoExec)).collect()
    }
}
