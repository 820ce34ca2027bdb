//! The order of one pass over a dataset.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tfr_mount::RowOrder;

use crate::errors::Sought;
use crate::process_local::ProcessLocal;
use crate::reader::Reader;
use crate::waiting::wait_for;

#[pyclass(frozen, module = "tfr_mount._native")]
pub struct Order {
    order: ProcessLocal<RowOrder>,
}

impl Order {
    pub fn new(order: RowOrder) -> Self {
        Self { order: ProcessLocal::new(order) }
    }
}

#[pymethods]
impl Order {
    fn length(&self) -> u64 {
        self.order.len()
    }

    /// The rows from one position to another, as a dict of columns.
    fn batch<'py>(
        &self,
        py: Python<'py>,
        reader: &Reader,
        start: u64,
        end: u64,
    ) -> PyResult<Bound<'py, PyDict>> {
        let rows = wait_for(py, None, Sought::Row, || self.order.rows(start..end))?;
        reader.columns(py, rows)
    }
}
