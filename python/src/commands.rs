//! The two commands, so that a wheel holds the library once.

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs `tfr`, and gives its exit status. The first argument is the program's name.
#[pyfunction]
pub fn run_tfr(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| tfr_mount::cli::run_tfr(arguments))
}

/// Runs `tfr-mount`, and gives its exit status. It forks, so the process must have just one thread.
#[cfg(target_os = "linux")]
#[pyfunction]
pub fn run_tfr_mount(arguments: Vec<OsString>) -> u8 {
    tfr_mount::cli::run_tfr_mount(arguments)
}

#[cfg(not(target_os = "linux"))]
#[pyfunction]
pub fn run_tfr_mount(_arguments: Vec<OsString>) -> u8 {
    eprintln!(
        "tfr-mount: mounting needs Linux; `tfr extract` and `tfr cat` give the same files without a mount"
    );
    2
}
