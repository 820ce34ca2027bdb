//! `tfr_mount._native`: the library's table, as Python objects. `python/tfr_mount` is the package around it.

mod arrays;
mod arrow;
mod commands;
mod errors;
mod objects;
mod opening;
mod order;
mod preview;
mod process_local;
mod reader;
mod viewer;
mod waiting;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use super::commands::{run_tfr, run_tfr_mount};
    #[pymodule_export]
    use super::opening::{open_readers, without_secrets};
    #[pymodule_export]
    use super::order::Order;
    #[pymodule_export]
    use super::reader::Reader;
    #[pymodule_export]
    use super::viewer::Server;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
