//! The tree as a mount.

fn main() -> std::process::ExitCode {
    tfr_mount::cli::tfr_mount()
}
