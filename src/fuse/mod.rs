//! The mount: a thin translation of the tree to FUSE, and the care of a daemon and its mount point.

mod caller;
pub mod daemon;
mod filesystem;
mod fusermount;
mod inode_tree;
mod inodes;
mod kernel;
pub mod log_file;
pub mod mount_point;
mod mount_table;
mod opening;
mod parents;
mod parking;
mod replies;
mod settings;
mod status;
mod trace;

use std::fs::File;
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
const MIN_SERVING_THREADS: usize = 2;
const MAX_SERVING_THREADS: usize = 12;

pub struct Mount {
    session: Session<TreeFs>,
}

impl Mount {
    /// Mounts the tree. Requests wait until [`Self::serve`] is called.
    pub fn new(tree: &Arc<Tree>, at: &Path, settings: &Settings) -> Result<Self> {
        let mount_with = |options: Vec<MountOption>| {
            let mut config = Config::default();
            config.mount_options = options;
            config.acl = settings.access;
            config.n_threads =
                Some(tree.catalog.runtime.cores.clamp(MIN_SERVING_THREADS, MAX_SERVING_THREADS));
            config.clone_fd = false;
            Session::new(TreeFs::new(tree.clone(), settings), at, &config)
        };
        if settings.auto_unmount {
            let mut options = settings.mount_options();
            options.push(MountOption::AutoUnmount);
            if let Ok(session) = mount_with(options) {
                return Ok(Self { session });
            }
            log::warn!("auto_unmount needs fusermount3 3.15 or later, so it is left out");
        }
        let session = mount_with(settings.mount_options()).map_err(|error| cannot_mount(at, &error))?;
        Ok(Self { session })
    }

    /// Returns once the tree is unmounted.
    pub fn serve(self) -> Result<()> {
        self.session.run().map_err(|error| Error::io("serving the mount", error))
    }
}

/// Fails early, and in words, where FUSE is not to be had.
pub fn check_device() -> Result<()> {
    let Err(error) = File::options().read(true).write(true).open("/dev/fuse") else { return Ok(()) };
    let cause = if error.kind() == io::ErrorKind::NotFound {
        "it does not exist; run `modprobe fuse`, or start the container with --device /dev/fuse".into()
    } else {
        format!("{}; it needs mode 0666, and a container needs --device /dev/fuse", os_words(&error))
    };
    Err(Error::input(cause).about("/dev/fuse").advise(NO_FUSE))
}

fn cannot_mount(at: &Path, error: &io::Error) -> Error {
    let advice = if error.kind() == io::ErrorKind::NotFound {
        "without root, mounting needs fusermount3: install the fuse3 package"
    } else if fusermount::refused_other_users(error) {
        "add user_allow_other to /etc/fuse.conf"
    } else {
        "a container needs --cap-add SYS_ADMIN, and a user needs to own the mount point"
    };
    let cause = os_words(error).trim().replace('\n', " ");
    Error::input(format!("cannot mount: {cause}")).about(shown(at)).advise(format!("{advice}; {NO_FUSE}"))
}
