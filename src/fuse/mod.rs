//! The mount: a thin translation of the tree to FUSE, and the care of a daemon and its mount point.

pub mod daemon;
mod filesystem;
mod inodes;
pub mod mount_point;
mod parking;
mod settings;
mod status;

use std::io;
use std::path::Path;
use std::sync::Arc;

use fuser::{Config, MountOption, Session};

use filesystem::TreeFs;
pub use settings::Settings;

use crate::error::{Error, Result, os_words};

use crate::runtime::text::shown;
use crate::tree::Tree;

/// The type of our mounts is `fuse.tfr-mount`.
const SUBTYPE: &str = "tfr-mount";
const NO_FUSE: &str = "`tfr extract` and `tfr cat` give the same files without a mount";

pub struct Mount(Session<TreeFs>);

impl Mount {
    /// Mounts the tree. Requests wait until [`Self::serve`] is called.
    pub fn new(tree: &Arc<Tree>, at: &Path, settings: &Settings) -> Result<Self> {
        let attempt = |auto_unmount: bool| {
            let mut config = Config::default();
            config.mount_options = settings.mount_options();
            config.mount_options.extend(auto_unmount.then_some(MountOption::AutoUnmount));
            (config.acl, config.n_threads, config.clone_fd) =
                (settings.access, Some(tree.runtime.cores.clamp(2, 12)), false);
            Session::new(TreeFs::new(tree.clone(), settings), at, &config)
        };
        let session = attempt(settings.auto_unmount).or_else(|error| {
            if !settings.auto_unmount {
                return Err(error);
            }
            log::warn!("auto_unmount needs fusermount3 3.15 or later, so it is left out");
            attempt(false)
        });
        session.map(Self).map_err(|error| diagnose(at, &error))
    }

    /// Returns once the tree is unmounted.
    pub fn serve(self) -> Result<()> {
        self.0.run().map_err(|error| Error::io("serving the mount", error))
    }
}

/// Fails early, and in words, where FUSE is not to be had.
pub fn check_device() -> Result<()> {
    let advice = match std::fs::File::options().read(true).write(true).open("/dev/fuse") {
        Ok(_) => return Ok(()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            "it does not exist; run `modprobe fuse`, or start the container with --device /dev/fuse".into()
        }
        Err(error) => {
            format!("{}; it needs mode 0666, and a container needs --device /dev/fuse", os_words(&error))
        }
    };
    Err(Error::input(format!("/dev/fuse: {advice}; {NO_FUSE}")))
}

fn diagnose(at: &Path, error: &io::Error) -> Error {
    let advice = match error.kind() {
        io::ErrorKind::NotFound => "without root, mounting needs fusermount3: install the fuse3 package",
        _ if error.to_string().contains("user_allow_other") => "add user_allow_other to /etc/fuse.conf",
        _ => "a container needs --cap-add SYS_ADMIN, and a user needs to own the mount point",
    };
    Error::input(format!(
        "{}: cannot mount: {}; {advice}; {NO_FUSE}",
        shown(at),
        os_words(error).trim().replace('\n', " ")
    ))
}
