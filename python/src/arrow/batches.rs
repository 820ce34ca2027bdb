//! Making a stream's batches on whichever thread its reader calls from.
//!
//! A reader may hold the interpreter's lock while it waits for its own threads, so these must never
//! ask for it. Two threads have had the lock and can have it again: the one that opened the stream,
//! where the reader may have kept it, and the main one, which alone gets signals. DuckDB may open
//! on one and read on the other. Only on those do we let go of the lock, and heed Ctrl-C.

use std::ffi::c_ulong;

use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use tfr_mount::{ColumnBuffers, ColumnarReader, ErrorKind, Table};

use super::arrays;
use crate::errors::Sought;
use crate::waiting::wait_for;

/// What a stream can say of a failure.
#[derive(Clone)]
pub struct StreamError {
    pub errno: i32,
    pub message: String,
}

impl From<tfr_mount::Error> for StreamError {
    fn from(error: tfr_mount::Error) -> Self {
        let errno = if error.kind() == ErrorKind::Input { libc::EINVAL } else { libc::EIO };
        Self { errno, message: error.to_string() }
    }
}

impl From<ArrowError> for StreamError {
    fn from(error: ArrowError) -> Self {
        Self { errno: libc::EINVAL, message: format!("the rows make no Arrow table: {error}") }
    }
}

pub struct BatchSource {
    reader: ColumnarReader,
    /// For showing its progress.
    table: Table,
    opening_thread: c_ulong,
    main_thread: c_ulong,
}

impl BatchSource {
    pub fn new(py: Python<'_>, reader: ColumnarReader, table: Table) -> PyResult<Self> {
        let main_thread = py.import("threading")?.call_method0("main_thread")?.getattr("ident")?.extract()?;
        Ok(Self { reader, table, opening_thread: this_thread(), main_thread })
    }

    pub fn data_type(&self) -> Result<DataType, StreamError> {
        Ok(arrays::batch_type(self.reader.fields())?)
    }

    pub fn next_batch(&mut self) -> Result<Option<ArrayData>, StreamError> {
        let columns = if [self.opening_thread, self.main_thread].contains(&this_thread()) {
            self.read_heeding_signals()?
        } else {
            self.reader.next_batch()?
        };
        let Some(columns) = columns else { return Ok(None) };
        Ok(Some(arrays::batch(self.reader.fields(), columns)?))
    }

    fn read_heeding_signals(&mut self) -> Result<Option<Vec<ColumnBuffers>>, StreamError> {
        let outcome = Python::try_attach(|py| {
            // A quick batch ends before the wait first looks for signals.
            let waited = py
                .check_signals()
                .and_then(|()| wait_for(py, Some(&self.table), Sought::Row, || Ok(self.reader.next_batch())));
            match waited {
                Ok(batch) => Ok(batch?),
                Err(exception) => Err(interrupted(py, &exception)),
            }
        });
        let shutting_down = || StreamError { errno: libc::EINTR, message: "Python is shutting down".into() };
        outcome.ok_or_else(shutting_down)?
    }
}

/// As `threading.get_ident` gives it.
fn this_thread() -> c_ulong {
    // SAFETY: it only asks the operating system, and needs no lock.
    unsafe { pyo3::ffi::PyThread_get_thread_ident() }
}

fn interrupted(py: Python<'_>, exception: &PyErr) -> StreamError {
    let message = format!("the reading was ended by {:?}", exception.value(py));
    if exception.is_instance_of::<PyKeyboardInterrupt>(py) {
        // The reader will raise an error of its own, which `except Exception` would swallow.
        // SAFETY: this only notes that the signal has come, and any thread may do so at any time.
        unsafe { pyo3::ffi::PyErr_SetInterrupt() };
    }
    StreamError { errno: libc::EINTR, message }
}
