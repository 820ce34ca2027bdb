//! New numpy arrays, whose memory Rust fills.

use std::ffi::c_int;

use numpy::npyffi::{_PyArray_GET_ITEM_DATA, npy_intp};
use numpy::{PY_ARRAY_API, PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use smallvec::SmallVec;
use tfr_mount::DType;

/// The commonest types need no parsing of their names.
pub fn numpy_dtype(py: Python<'_>, dtype: DType) -> PyResult<Bound<'_, PyArrayDescr>> {
    match dtype {
        DType::U8 => Ok(numpy::dtype::<u8>(py)),
        DType::I64 if cfg!(target_endian = "little") => Ok(numpy::dtype::<i64>(py)),
        DType::F32 if cfg!(target_endian = "little") => Ok(numpy::dtype::<f32>(py)),
        _ => PyArrayDescr::new(py, dtype.descr()),
    }
}

/// An array that numpy has allocated and owns, and that no Python code has seen yet.
pub struct NewArray<'py> {
    pub object: Bound<'py, PyUntypedArray>,
    size: usize,
}

impl<'py> NewArray<'py> {
    /// Its elements are whatever the memory held.
    pub fn empty(py: Python<'py>, dtype: DType, shape: impl Iterator<Item = u64>) -> PyResult<Self> {
        let too_large = |_| PyMemoryError::new_err("the array is too large for this machine");
        let mut dims =
            shape.map(npy_intp::try_from).collect::<Result<SmallVec<[_; 4]>, _>>().map_err(too_large)?;
        let descr = numpy_dtype(py, dtype)?.into_dtype_ptr();
        // SAFETY: `dims` has the stated length, and the call takes over our reference to `descr`.
        // It gives a new reference to an array, or null with an exception set.
        let object = unsafe {
            let array = PY_ARRAY_API.PyArray_Empty(py, dims.len() as c_int, dims.as_mut_ptr(), descr, 0);
            Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked::<PyUntypedArray>()
        };
        // numpy has checked that this does not overflow.
        let size = object.len() * dtype.size() as usize;
        Ok(Self { object, size })
    }

    /// Its memory, in row-major order.
    ///
    /// # Safety
    ///
    /// Call it once. While the slice lives, the array must too, and Python code must not get it.
    pub unsafe fn memory<'a>(&self) -> &'a mut [u8] {
        // SAFETY: numpy allocates even an empty array, and this one has `size` contiguous bytes.
        // They are only written before they are read, and the caller rules out any other access.
        unsafe {
            std::slice::from_raw_parts_mut(
                (*_PyArray_GET_ITEM_DATA(self.object.as_array_ptr())).data.cast(),
                self.size,
            )
        }
    }
}
