//! The tree as a mount.

use std::process::ExitCode;

fn main() -> ExitCode {
    tfr_mount::cli::run_tfr_mount(std::env::args_os().collect()).into()
}
