//! A dataset as an Arrow stream, which pyarrow, polars and DuckDB read without our importing them.

mod arrays;
mod batches;
mod c_stream;

use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use tfr_mount::Samples;

use self::batches::BatchSource;
use self::c_stream::ArrowArrayStream;
use crate::errors::Sought;
use crate::waiting::wait_for;

/// A new stream from the first row. It reads nothing once the columns have been inferred.
pub fn stream_capsule<'py>(py: Python<'py>, samples: &Samples) -> PyResult<Bound<'py, PyCapsule>> {
    let reader = wait_for(py, Some(samples.table()), Sought::Key, || samples.columnar())?;
    let stream = ArrowArrayStream::new(BatchSource::new(py, reader, samples.table().clone())?);
    PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
}
