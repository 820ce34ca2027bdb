//! One dataset in one process: rows, columns and payloads.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use numpy::PyArrayDescr;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyCapsule, PyDict, PyList, PyString};
use tfr_mount::{Address, Column, OrderOptions, Sample, SampleValues, Samples, TypedValue, Viewer};

use crate::arrays::{NewArray, numpy_dtype};
use crate::arrow::stream_capsule;
use crate::errors::Sought;
use crate::objects::{ObjectBuilder, Whence};
use crate::opening::OpenArguments;
use crate::order::Order;
use crate::preview::{PreviewFields, preview};
use crate::process_local::ProcessLocal;
use crate::viewer::Server;
use crate::waiting::wait_for;

/// A whole column that is a list is read this much at a time, so that its records do not pile up.
const BLOCK_BYTES: usize = 16 << 20;
const MOST_BLOCK_ROWS: usize = 4096;

#[pyclass(frozen, mapping, module = "tfr_mount._native")]
pub struct Reader {
    samples: ProcessLocal<Samples>,
    /// The names of the columns, made once for all rows.
    names: Arc<PyOnceLock<Vec<Py<PyString>>>>,
}

/// The fields of `tfr_mount.Feature`.
#[derive(IntoPyObject)]
struct FeatureFields<'py> {
    content: &'static str,
    dtype: Option<Bound<'py, PyArrayDescr>>,
    shape: Option<Vec<Option<u64>>>,
    is_scalar: bool,
    is_optional: bool,
}

#[pymethods]
impl Reader {
    #[getter]
    fn name(&self) -> String {
        self.samples.table().name()
    }

    #[getter]
    fn identity(&self) -> String {
        format!("{:032x}", self.samples.table().identity())
    }

    fn warnings(&self) -> Vec<String> {
        self.samples.table().warnings()
    }

    fn length(&self, py: Python<'_>) -> PyResult<u64> {
        self.wait_for(py, Sought::Row, || self.samples.len())
    }

    fn schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        schema_of(py, self.inferred_columns(py)?)
    }

    fn arrow_stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        stream_capsule(py, &self.samples)
    }

    fn preview<'py>(&self, py: Python<'py>) -> PyResult<PreviewFields<'py>> {
        preview(py, &self.samples)
    }

    fn class_names(&self, py: Python<'_>, name: &str) -> PyResult<BTreeMap<i64, String>> {
        self.wait_for(py, Sought::Key, || {
            let only = self.samples.only(name)?;
            self.samples.table().class_names(only.columns()?[0].key())
        })
    }

    /// One row, as a dict.
    fn __getitem__<'py>(&self, py: Python<'py>, row: u64) -> PyResult<Bound<'py, PyDict>> {
        let names = self.names(py)?;
        let mut home = None;
        let home = &mut home;
        let (sample, values) = self.wait_for(py, Sought::Row, move || {
            let sample: &Sample = home.insert(self.samples.read(row)?);
            Ok((sample, self.samples.values(sample)?))
        })?;
        let mut builder = ObjectBuilder::new(py);
        let dict = self.dict(&mut builder, names, sample, values)?;
        builder.finish(&self.samples)?;
        Ok(dict)
    }

    /// Some rows, as a dict each.
    fn rows<'py>(&self, py: Python<'py>, rows: Vec<u64>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let names = self.names(py)?;
        let mut samples = Vec::new();
        let (samples, values) = read_values(py, &self.samples, &rows, &mut samples)?;
        let mut builder = ObjectBuilder::new(py);
        let mut dicts = Vec::with_capacity(samples.len());
        for (sample, values) in samples.iter().zip(values) {
            dicts.push(self.dict(&mut builder, names, sample, values)?);
        }
        builder.finish(&self.samples)?;
        Ok(dicts)
    }

    /// Some rows, as a dict of columns.
    pub fn columns<'py>(&self, py: Python<'py>, rows: Vec<u64>) -> PyResult<Bound<'py, PyDict>> {
        let names = self.names(py)?;
        let mut samples = Vec::new();
        let (samples, mut values) = read_values(py, &self.samples, &rows, &mut samples)?;
        let mut unforeseen = take_unforeseen(&mut values);

        let batch = PyDict::new(py);
        let mut builder = ObjectBuilder::new(py);
        for (position, (column, name)) in self.known_columns().iter().zip(names).enumerate() {
            let of_column = values.iter_mut().map(|row| row.columns[position].take()).collect();
            batch.set_item(name, builder.column(of_column, samples, column.name())?)?;
        }
        for (name, of_column) in &mut unforeseen {
            batch.set_item(name, builder.column(std::mem::take(of_column), samples, name)?)?;
        }
        builder.finish(&self.samples)?;
        Ok(batch)
    }

    /// One feature of all rows: an array if they agree in shape, else a list.
    fn whole_column<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        let only = self.wait_for(py, Sought::Key, || self.samples.only(name))?;
        let rows = self.length(py)?;
        if rows == 0 {
            return Ok(PyList::empty(py).into_any());
        }
        let mut samples = Vec::new();
        let (samples, mut values) = read_values(py, &only, &[0], &mut samples)?;
        if let Some(TypedValue::Array(first)) = values[0].columns[0].take() {
            let shape = [rows].into_iter().chain(first.shape().iter().copied());
            let array = NewArray::empty(py, first.dtype(), shape)?;
            // SAFETY: the array outlives the call that fills it, and is returned only after that.
            let out = unsafe { array.memory() };
            if self.wait_for(py, Sought::Row, || only.fill_column(&first, out))? {
                return Ok(array.object.into_any());
            }
        }
        let block_rows = (BLOCK_BYTES / samples[0].stored_bytes().max(1)).clamp(1, MOST_BLOCK_ROWS);
        Ok(column_as_list(py, &only, name, rows, block_rows)?.into_any())
    }

    fn payload<'py>(&self, py: Python<'py>, row: u64) -> PyResult<Bound<'py, PyBytes>> {
        let payload = self.wait_for(py, Sought::Row, || self.samples.table().payload(row))?;
        Ok(PyBytes::new(py, payload.as_ref()))
    }

    fn payloads<'py>(&self, py: Python<'py>, rows: Vec<u64>) -> PyResult<Vec<Bound<'py, PyBytes>>> {
        let payloads = self.wait_for(py, Sought::Row, || self.samples.table().payloads(&rows))?;
        Ok(payloads.iter().map(|payload| PyBytes::new(py, payload.as_ref())).collect())
    }

    fn source_rows(&self, py: Python<'_>) -> PyResult<Vec<u64>> {
        let table = self.samples.table();
        self.wait_for(py, Sought::Row, || (0..table.len()?).map(|row| table.source_row(row)).collect())
    }

    fn serve(&self, py: Python<'_>, recipe: OpenArguments, host: String, port: u16) -> PyResult<Server> {
        let mut address = Address::default();
        address.host = host;
        address.port = port;
        let start =
            || Viewer::start(self.samples.table(), &recipe.sources, &recipe.table_options()?, &address);
        self.wait_for(py, Sought::Key, start).map(Server::new)
    }

    fn sharing_cores(&self, readers: NonZeroUsize) -> Self {
        Self { samples: ProcessLocal::new(self.samples.sharing_cores(readers)), names: self.names.clone() }
    }

    fn steps(&self, prefix: Option<&str>) -> Self {
        Self::new(self.samples.steps(prefix))
    }

    /// The episode of a row, and its step there.
    fn locate(&self, py: Python<'_>, row: u64) -> PyResult<(u64, u64)> {
        let place = self.wait_for(py, Sought::Row, || self.samples.locate(row))?;
        Ok((place.episode, place.step))
    }

    fn order(&self, py: Python<'_>, seed: Option<u64>, rank: u64, world: u64) -> PyResult<Order> {
        let mut options = OrderOptions::default();
        options.seed = seed;
        options.rank = rank;
        options.world = world;
        Ok(Order::new(self.wait_for(py, Sought::Row, || self.samples.order(&options))?))
    }
}

impl Reader {
    pub fn new(samples: Samples) -> Self {
        Self { samples: ProcessLocal::new(samples), names: Arc::new(PyOnceLock::new()) }
    }

    fn wait_for<T: Send>(
        &self,
        py: Python<'_>,
        sought: Sought,
        work: impl FnOnce() -> tfr_mount::Result<T> + Send,
    ) -> PyResult<T> {
        wait_for(py, Some(self.samples.table()), sought, work)
    }

    fn inferred_columns(&self, py: Python<'_>) -> PyResult<&[Column]> {
        self.wait_for(py, Sought::Key, || self.samples.columns())
    }

    /// For a caller that has had their names.
    fn known_columns(&self) -> &[Column] {
        self.samples.columns().expect("the columns have been inferred")
    }

    fn names(&self, py: Python<'_>) -> PyResult<&[Py<PyString>]> {
        if let Some(names) = self.names.get(py) {
            return Ok(names);
        }
        // Not inside the cell, where other threads would wait with no way to interrupt them.
        let columns = self.inferred_columns(py)?;
        let names = columns.iter().map(|column| PyString::new(py, column.name()).unbind()).collect();
        Ok(self.names.get_or_init(py, || names))
    }

    fn dict<'py, 'a>(
        &'a self,
        builder: &mut ObjectBuilder<'py, 'a>,
        names: &[Py<PyString>],
        sample: &'a Sample,
        values: SampleValues<'a>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let dict = PyDict::new(builder.py());
        for ((column, name), value) in self.known_columns().iter().zip(names).zip(values.columns) {
            dict.set_item(name, builder.value(value, Whence { sample, column: column.name() })?)?;
        }
        for (name, value) in values.unforeseen {
            // The name does not outlive this loop, so the value is finished here.
            let mut own_builder = ObjectBuilder::new(builder.py());
            let object = own_builder.value(Some(value), Whence { sample, column: &name })?;
            own_builder.finish(&self.samples)?;
            dict.set_item(&name, object)?;
        }
        Ok(dict)
    }
}

pub fn schema_of<'py>(py: Python<'py>, columns: &[Column]) -> PyResult<Bound<'py, PyDict>> {
    let schema = PyDict::new(py);
    for column in columns {
        let fields = FeatureFields {
            content: column.content(),
            dtype: column.dtype().map(|dtype| numpy_dtype(py, dtype)).transpose()?,
            shape: column.shape().map(Vec::from),
            is_scalar: column.is_scalar(),
            is_optional: column.is_optional(),
        };
        schema.set_item(column.name(), fields)?;
    }
    Ok(schema)
}

/// Reads rows into `home`, which their values borrow from.
fn read_values<'h>(
    py: Python<'_>,
    source: &Samples,
    rows: &[u64],
    home: &'h mut Vec<Sample>,
) -> PyResult<(&'h [Sample], Vec<SampleValues<'h>>)> {
    wait_for(py, Some(source.table()), Sought::Row, move || {
        *home = source.read_many(rows)?;
        let samples: &[Sample] = home;
        let values = samples.iter().map(|sample| source.values(sample)).collect::<tfr_mount::Result<_>>()?;
        Ok((samples, values))
    })
}

/// The features that only later records have, as columns over the same rows.
fn take_unforeseen<'r>(rows: &mut [SampleValues<'r>]) -> BTreeMap<String, Vec<Option<TypedValue<'r>>>> {
    let row_count = rows.len();
    let mut columns = BTreeMap::<String, Vec<_>>::new();
    for (position, row) in rows.iter_mut().enumerate() {
        for (name, value) in row.unforeseen.drain(..) {
            let column = columns.entry(name).or_default();
            column.resize_with(row_count, || None);
            column[position] = Some(value);
        }
    }
    columns
}

/// `only` has just the column `name`.
fn column_as_list<'py>(
    py: Python<'py>,
    only: &Samples,
    name: &str,
    rows: u64,
    block_rows: usize,
) -> PyResult<Bound<'py, PyList>> {
    let list = PyList::empty(py);
    for first in (0..rows).step_by(block_rows) {
        let block: Vec<u64> = (first..rows).take(block_rows).collect();
        let mut samples = Vec::new();
        let (samples, values) = read_values(py, only, &block, &mut samples)?;
        let values = values.into_iter().map(|mut row| row.columns.swap_remove(0)).collect();
        let mut builder = ObjectBuilder::new(py);
        builder.extend(&list, values, samples, name)?;
        builder.finish(only)?;
        py.check_signals()?;
    }
    Ok(list)
}
