//! The tree without FUSE.

use std::process::ExitCode;

fn main() -> ExitCode {
    tfr_mount::cli::run_tfr(std::env::args_os().collect()).into()
}
