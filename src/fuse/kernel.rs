//! What the kernel can do. An old one, or a sandbox's own such as gVisor, is slower and still right.

use fuser::{InitFlags, KernelConfig, Version};

/// Once this many reads are waiting, the kernel holds back all others.
const MAX_BACKGROUND_REQUESTS: u16 = 256;
/// That of Linux 5.10, the first of which it is certain that it drops an impossible size in a listing.
const DROPS_IMPOSSIBLE_SIZES: Version = Version(7, 32);

#[derive(Clone, Copy, Default)]
pub struct Kernel {
    /// After one ENOSYS, it opens and closes files without asking. Any other kernel would fail the `open`.
    pub opens_files_unasked: bool,
    /// The same for folders, from Linux 5.1 on.
    pub opens_folders_unasked: bool,
    /// A file that was opened for direct I/O can still be mapped, from Linux 6.6 on.
    pub maps_direct_files: bool,
}

impl Kernel {
    pub fn negotiate(config: &mut KernelConfig) -> Self {
        // A slow lookup holds up no other in its folder.
        ask_for(config, InitFlags::FUSE_PARALLEL_DIROPS);
        ask_for(config, InitFlags::FUSE_CACHE_SYMLINKS);
        ask_for(config, InitFlags::FUSE_DIRECT_IO_ALLOW_MMAP);
        if config.kernel_abi() >= DROPS_IMPOSSIBLE_SIZES {
            // Attributes come with a listing, but only for a reader that goes on to ask for them.
            ask_for(config, InitFlags::FUSE_DO_READDIRPLUS | InitFlags::FUSE_READDIRPLUS_AUTO);
        }
        config.set_max_background(MAX_BACKGROUND_REQUESTS).expect("only zero is refused");
        Self {
            opens_files_unasked: config.capabilities().contains(InitFlags::FUSE_NO_OPEN_SUPPORT),
            opens_folders_unasked: config.capabilities().contains(InitFlags::FUSE_NO_OPENDIR_SUPPORT),
            maps_direct_files: config.capabilities().contains(InitFlags::FUSE_DIRECT_IO_ALLOW_MMAP),
        }
    }
}

/// One at a time, because fuser refuses them all if the kernel lacks one.
fn ask_for(config: &mut KernelConfig, capability: InitFlags) {
    if let Err(lacking) = config.add_capabilities(capability) {
        log::debug!("the kernel lacks {lacking:?}");
    }
}

/// The tests play the kernel on a socket, with the messages of `linux/fuse.h`.
#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixDatagram;
    use std::sync::Arc;
    use std::time::Duration;

    use fuser::{Config, Session, SessionACL};

    use super::*;
    use crate::fuse::Settings;
    use crate::fuse::filesystem::TreeFs;
    use crate::{Options, Tree};

    const OPEN: u32 = 14;
    const INIT: u32 = 26;
    const OPENDIR: u32 = 27;
    const DESTROY: u32 = 38;
    const REQUEST_HEADER_BYTES: u32 = 40;
    const REPLY_HEADER_BYTES: usize = 16;
    const KEEP_CACHE: u32 = 1 << 1;

    struct Answers {
        init_flags: InitFlags,
        /// The flags of the open file, or an errno.
        open: Result<u32, i32>,
        opendir: Result<u32, i32>,
    }

    /// A request about the root.
    fn send(socket: &UnixDatagram, opcode: u32, body: &[u32]) {
        let length = REQUEST_HEADER_BYTES + 4 * body.len() as u32;
        let header = [length, opcode, 2, 0, 1, 0, 0, 0, 0, 0];
        socket.send(bytemuck::cast_slice(&[&header, body].concat())).unwrap();
    }

    fn receive(socket: &UnixDatagram) -> Result<Vec<u32>, i32> {
        let mut reply = [0u32; 64];
        let length = socket.recv(bytemuck::cast_slice_mut(&mut reply)).unwrap();
        match reply[1] as i32 {
            0 => Ok(reply[REPLY_HEADER_BYTES / 4..length / 4].to_vec()),
            error => Err(-error),
        }
    }

    fn answers_to(minor_version: u32, capabilities: InitFlags) -> Answers {
        let state = tempfile::tempdir().unwrap();
        let options = Options { index_dir: Some(state.path().into()), ..Options::default() };
        let tree = Arc::new(Tree::open(&["examples/sample/test"], &options).unwrap());
        let (kernel, device) = UnixDatagram::pair().unwrap();
        kernel.set_read_timeout(Some(Duration::from_secs(60))).unwrap();

        send(&kernel, INIT, &[7, minor_version, 128 << 10, capabilities.bits() as u32]);
        let filesystem = TreeFs::new(tree, &Settings::new(String::new()));
        let session =
            Session::from_fd(filesystem, device.into(), SessionACL::All, Config::default()).unwrap();
        let init_flags = InitFlags::from_bits_retain(receive(&kernel).unwrap()[3].into());
        std::thread::spawn(move || session.run());

        let open_with = |opcode| {
            send(&kernel, opcode, &[0, 0]);
            receive(&kernel).map(|opened| opened[2])
        };
        // The first ones are always answered.
        let after_many = |opcode| {
            for _ in 0..300 {
                open_with(opcode).ok();
            }
            open_with(opcode)
        };
        let answers = Answers { init_flags, open: after_many(OPEN), opendir: after_many(OPENDIR) };
        send(&kernel, DESTROY, &[]);
        answers
    }

    #[test]
    fn only_a_kernel_that_offers_it_is_told_to_open_unasked() {
        let readdirplus = InitFlags::FUSE_DO_READDIRPLUS | InitFlags::FUSE_READDIRPLUS_AUTO;
        let linux_3_10 = answers_to(22, readdirplus);
        assert_eq!(linux_3_10.open.map(|flags| flags & KEEP_CACHE), Ok(KEEP_CACHE));
        assert!(linux_3_10.opendir.is_ok());
        assert!(!linux_3_10.init_flags.intersects(readdirplus));

        let linux_4_19 = answers_to(27, readdirplus | InitFlags::FUSE_NO_OPEN_SUPPORT);
        assert_eq!(linux_4_19.open, Err(libc::ENOSYS));
        assert!(linux_4_19.opendir.is_ok());

        let both = InitFlags::FUSE_NO_OPEN_SUPPORT | InitFlags::FUSE_NO_OPENDIR_SUPPORT;
        let linux_5_10 = answers_to(32, readdirplus | both);
        assert_eq!([linux_5_10.open, linux_5_10.opendir], [Err(libc::ENOSYS); 2]);
        assert!(linux_5_10.init_flags.contains(readdirplus));
    }
}
