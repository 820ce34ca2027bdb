//! The tree without FUSE.

fn main() -> std::process::ExitCode {
    tfr_mount::cli::tfr()
}
