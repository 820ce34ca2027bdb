//! How to answer `open`, which trades the speed of small files against that of large arrays.
//!
//! Direct I/O spares the kernel one of its two copies of an array, but can be asked for only in the
//! answer to an `open`. Small files are quicker if no `open` is sent at all, and the kernel stops
//! sending them for good after one ENOSYS. So a mount answers until it has seen many small files.
//!
//! Folders are alike. Once it sends no `opendir`, the kernel caches each listing, which nearly doubles
//! the time of a long one.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fuser::{FopenFlags, INodeNo};

use super::kernel::Kernel;
use crate::runtime::sync::Mutex;

/// A smaller array is read in a few milliseconds either way.
const LEAST_DIRECT_BYTES: u64 = 16 << 20;
/// Answering so many costs about 4 ms in all.
const OTHER_OPENS_ANSWERED: u64 = 256;

/// Whether large arrays go past the kernel's page cache.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum DirectIo {
    /// Until many other files have been opened.
    #[default]
    AtFirst,
    Always,
    Never,
}

pub enum OpenAnswer {
    Opened(FopenFlags),
    StopAsking,
}

#[derive(Default)]
pub struct Opener {
    direct_io: DirectIo,
    other_opens: AtomicU64,
    folder_opens: AtomicU64,
    opened_arrays: Mutex<HashSet<INodeNo>>,
}

impl Opener {
    pub fn new(direct_io: DirectIo) -> Self {
        Self { direct_io, ..Self::default() }
    }

    /// `array_bytes` is the file's size, if it is an array of the whole dataset.
    pub fn answer(&self, kernel: Kernel, ino: INodeNo, array_bytes: Option<u64>) -> OpenAnswer {
        let cached = OpenAnswer::Opened(FopenFlags::FOPEN_KEEP_CACHE);
        let may_be_direct = kernel.maps_direct_files && self.direct_io != DirectIo::Never;
        if may_be_direct && array_bytes.is_some_and(|bytes| bytes >= LEAST_DIRECT_BYTES) {
            // A file that is opened again is being mapped, as numpy does it, or is worth keeping.
            let is_first_open = self.opened_arrays.lock().insert(ino);
            let direct = FopenFlags::FOPEN_DIRECT_IO | FopenFlags::FOPEN_KEEP_CACHE;
            return if is_first_open { OpenAnswer::Opened(direct) } else { cached };
        }
        let has_answered_enough = self.other_opens.fetch_add(1, Relaxed) >= OTHER_OPENS_ANSWERED;
        let goes_on_answering = may_be_direct && (self.direct_io == DirectIo::Always || !has_answered_enough);
        if goes_on_answering || !kernel.opens_files_unasked { cached } else { OpenAnswer::StopAsking }
    }

    pub fn answer_folder(&self, kernel: Kernel) -> OpenAnswer {
        let has_answered_enough = self.folder_opens.fetch_add(1, Relaxed) >= OTHER_OPENS_ANSWERED;
        if has_answered_enough && kernel.opens_folders_unasked {
            OpenAnswer::StopAsking
        } else {
            OpenAnswer::Opened(FopenFlags::FOPEN_KEEP_CACHE)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECENT: Kernel =
        Kernel { opens_files_unasked: true, opens_folders_unasked: true, maps_direct_files: true };
    const LARGE: Option<u64> = Some(LEAST_DIRECT_BYTES);

    /// None if the kernel is told to stop asking.
    fn is_direct(opener: &Opener, kernel: Kernel, ino: u64, array_bytes: Option<u64>) -> Option<bool> {
        match opener.answer(kernel, INodeNo(ino), array_bytes) {
            OpenAnswer::Opened(flags) => Some(flags.contains(FopenFlags::FOPEN_DIRECT_IO)),
            OpenAnswer::StopAsking => None,
        }
    }

    #[test]
    fn only_the_first_open_of_a_large_array_is_direct() {
        let opener = Opener::default();
        assert_eq!(is_direct(&opener, RECENT, 2, LARGE), Some(true));
        assert_eq!(is_direct(&opener, RECENT, 2, LARGE), Some(false));
        assert_eq!(is_direct(&opener, RECENT, 3, Some(1000)), Some(false));
        assert_eq!(is_direct(&opener, Kernel { maps_direct_files: false, ..RECENT }, 4, LARGE), None);
        assert_eq!(is_direct(&Opener::new(DirectIo::Never), RECENT, 4, LARGE), None);
    }

    #[test]
    fn many_folders_end_the_asking_if_the_kernel_can_do_without() {
        let answered = |kernel| {
            let opener = Opener::default();
            (0..1000).take_while(|_| matches!(opener.answer_folder(kernel), OpenAnswer::Opened(_))).count()
        };
        assert_eq!(answered(RECENT) as u64, OTHER_OPENS_ANSWERED);
        assert_eq!(answered(Kernel { opens_folders_unasked: false, ..RECENT }), 1000);
    }

    #[test]
    fn many_small_files_end_the_asking_unless_it_is_wanted() {
        for (direct_io, answered) in [(DirectIo::AtFirst, OTHER_OPENS_ANSWERED), (DirectIo::Always, 1000)] {
            let opener = Opener::new(direct_io);
            let answers = (0..1000).map_while(|ino| is_direct(&opener, RECENT, ino, None));
            assert_eq!(answers.count() as u64, answered);
        }
    }
}
