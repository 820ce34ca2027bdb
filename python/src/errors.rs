//! The library's errors as the exceptions of `tfr_mount._errors`.

use pyo3::prelude::*;
use tfr_mount::{Error, ErrorKind};

/// What a call looks for, which decides what it raises if that is not there.
#[derive(Clone, Copy)]
pub enum Sought {
    Row,
    Key,
}

pub fn exception(py: Python<'_>, error: &Error, sought: Sought) -> PyErr {
    let class = match (error.kind(), sought) {
        (ErrorKind::NotFound, Sought::Row) => "NoSuchRow",
        (ErrorKind::NotFound, Sought::Key) => "NoSuchKey",
        (ErrorKind::Damaged, _) => "DamagedRecord",
        (ErrorKind::Input, _) => "InputError",
        (ErrorKind::Io, _) => "ReadError",
        _ => "Error",
    };
    let instance =
        py.import("tfr_mount._errors").and_then(|errors| errors.call_method1(class, (error.to_string(),)));
    match instance {
        Ok(instance) => PyErr::from_value(instance),
        Err(failure) => failure,
    }
}
