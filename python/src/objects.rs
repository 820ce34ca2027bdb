//! Typed values as Python objects.
//!
//! Only a thread that holds the interpreter's lock can make an array, and decoding must not hold
//! it. So the objects are built first, around arrays that are still empty, and then all arrays are
//! filled at once without the lock. Pixels are thus decoded straight into what the caller gets.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};
use smallvec::SmallVec;
use tfr_mount::{DType, FillTask, Sample, Samples, TypedArray, TypedValue};

use crate::arrays::NewArray;
use crate::errors::{Sought, exception};
use crate::waiting::wait_for;

/// An array of up to this effort is filled at once, which costs less than putting it off.
const TRIVIAL_EFFORT: u64 = 1 << 10;
/// Up to this effort in all, arrays are filled with the lock held: taking it back from another thread would take longer.
const BRIEF_EFFORT: u64 = 32 << 10;

/// The row and the column that a value is of.
#[derive(Clone, Copy)]
pub struct Whence<'a> {
    pub sample: &'a Sample,
    pub column: &'a str,
}

/// What it builds must reach Python code only after [`Self::finish`] has succeeded.
pub struct ObjectBuilder<'py, 'a> {
    py: Python<'py>,
    /// Of the arrays that have been filled at once.
    effort_spent: u64,
    tasks: Vec<FillTask<'a>>,
    /// The arrays that the tasks write to, kept alive for them.
    unfilled: SmallVec<[NewArray<'py>; 8]>,
}

impl<'py, 'a> ObjectBuilder<'py, 'a> {
    pub fn new(py: Python<'py>) -> Self {
        Self { py, effort_spent: 0, tasks: Vec::new(), unfilled: SmallVec::new() }
    }

    pub fn py(&self) -> Python<'py> {
        self.py
    }

    /// One row's value. An absent one is None.
    #[inline(always)]
    pub fn value(
        &mut self,
        value: Option<TypedValue<'a>>,
        whence: Whence<'a>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        match value {
            None => Ok(py.None().into_bound(py)),
            Some(TypedValue::Text(text)) => Ok(PyString::new(py, text).into_any()),
            Some(TypedValue::Bytes(bytes)) => Ok(PyBytes::new(py, bytes).into_any()),
            Some(TypedValue::Array(array)) if array.shape().is_empty() => self.number(array, whence),
            Some(TypedValue::Array(array)) => self.array(array, whence),
            Some(TypedValue::List(values)) => self.list(values, whence),
        }
    }

    /// The values of some rows: one array if they are arrays that agree in type and shape, else a list.
    pub fn column(
        &mut self,
        values: Vec<Option<TypedValue<'a>>>,
        samples: &'a [Sample],
        column: &'a str,
    ) -> PyResult<Bound<'py, PyAny>> {
        let Some(first) = first_if_all_alike(&values) else {
            let list = PyList::empty(self.py);
            self.extend(&list, values, samples, column)?;
            return Ok(list.into_any());
        };
        let row_bytes = first.size() as usize;
        let shape = [values.len() as u64].into_iter().chain(first.shape().iter().copied());
        let (object, mut rest) = self.allocate(first.dtype(), shape)?;
        for (value, sample) in values.into_iter().zip(samples) {
            let Some(TypedValue::Array(array)) = value else { unreachable!("all values are arrays") };
            let out = rest.split_off_mut(..row_bytes).expect("the array has a row for each value");
            self.fill_now_or_later(FillTask { array, out, sample, column })?;
        }
        Ok(object)
    }

    /// Appends the values of some rows to a list.
    pub fn extend(
        &mut self,
        list: &Bound<'py, PyList>,
        values: Vec<Option<TypedValue<'a>>>,
        samples: &'a [Sample],
        column: &'a str,
    ) -> PyResult<()> {
        for (value, sample) in values.into_iter().zip(samples) {
            list.append(self.value(value, Whence { sample, column })?)?;
        }
        Ok(())
    }

    /// Fills the arrays that are still empty.
    pub fn finish(mut self, samples: &Samples) -> PyResult<()> {
        if self.tasks.is_empty() {
            return Ok(());
        }
        let tasks = &mut self.tasks;
        wait_for(self.py, None, Sought::Row, || samples.fill(tasks))
    }

    fn list(&mut self, values: Vec<TypedValue<'a>>, whence: Whence<'a>) -> PyResult<Bound<'py, PyAny>> {
        let list = PyList::empty(self.py);
        for value in values {
            list.append(self.value(Some(value), whence)?)?;
        }
        Ok(list.into_any())
    }

    #[inline(always)]
    fn array(
        &mut self,
        array: TypedArray<'a>,
        Whence { sample, column }: Whence<'a>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (object, out) = self.allocate(array.dtype(), array.shape().iter().copied())?;
        self.fill_now_or_later(FillTask { array, out, sample, column })?;
        Ok(object)
    }

    /// Python's own type where that holds just the same, else numpy's, so that a batch keeps the type.
    fn number(
        &mut self,
        array: TypedArray<'a>,
        Whence { sample, column }: Whence<'a>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        let dtype = array.dtype();
        if !matches!(dtype, DType::I64 | DType::F64 | DType::Bool) {
            let (object, out) = self.allocate(dtype, std::iter::empty())?;
            run(py, &mut FillTask { array, out, sample, column })?;
            return object.get_item(());
        }
        let mut bytes = [0; 8];
        run(py, &mut FillTask { array, out: &mut bytes[..dtype.size() as usize], sample, column })?;
        match dtype {
            DType::I64 => i64::from_le_bytes(bytes).into_bound_py_any(py),
            DType::F64 => f64::from_le_bytes(bytes).into_bound_py_any(py),
            _ => (bytes[0] != 0).into_bound_py_any(py),
        }
    }

    fn allocate(
        &mut self,
        dtype: DType,
        shape: impl Iterator<Item = u64>,
    ) -> PyResult<(Bound<'py, PyAny>, &'a mut [u8])> {
        let array = NewArray::empty(self.py, dtype, shape)?;
        // SAFETY: the memory goes only into tasks, which end with this builder. It keeps the array
        // alive until then, and nothing that it builds is given to Python code before.
        let memory = unsafe { array.memory() };
        let object = array.object.clone().into_any();
        self.unfilled.push(array);
        Ok((object, memory))
    }

    #[inline(always)]
    fn fill_now_or_later(&mut self, mut task: FillTask<'a>) -> PyResult<()> {
        let effort = task.array.effort();
        if effort <= TRIVIAL_EFFORT || self.effort_spent.saturating_add(effort) <= BRIEF_EFFORT {
            self.effort_spent += effort;
            return run(self.py, &mut task);
        }
        self.tasks.push(task);
        Ok(())
    }
}

fn run(py: Python<'_>, task: &mut FillTask) -> PyResult<()> {
    task.run().map_err(|error| exception(py, &error, Sought::Row))
}

fn first_if_all_alike<'v, 'a>(values: &'v [Option<TypedValue<'a>>]) -> Option<&'v TypedArray<'a>> {
    let Some(TypedValue::Array(first)) = values.first()? else { return None };
    let is_like_first =
        |value: &Option<TypedValue>| matches!(value, Some(TypedValue::Array(array)) if array.is_like(first));
    values.iter().all(is_like_first).then_some(first)
}
