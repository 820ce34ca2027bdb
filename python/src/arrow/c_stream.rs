//! Arrow's C stream interface: <https://arrow.apache.org/docs/format/CStreamInterface.html>.
//!
//! The crate arrow-array has one too, but is slow to compile, and lets a panic abort the process.

use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use arrow_data::ffi::FFI_ArrowArray;
use arrow_schema::ffi::FFI_ArrowSchema;

use super::batches::{BatchSource, StreamError};
use crate::process_local::ProcessLocal;

/// A reader moves it out of its capsule, and leaves one there whose `release` is None.
///
/// The interface promises that a callback gets a stream that has not been released, and that no two
/// calls overlap. They may come from any thread.
#[repr(C)]
pub struct ArrowArrayStream {
    get_schema: unsafe extern "C" fn(*mut Self, *mut FFI_ArrowSchema) -> c_int,
    get_next: unsafe extern "C" fn(*mut Self, *mut FFI_ArrowArray) -> c_int,
    get_last_error: unsafe extern "C" fn(*mut Self) -> *const c_char,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut StreamState,
}

// SAFETY: the stream owns its state, all of which is `Send`.
unsafe impl Send for ArrowArrayStream {}

struct StreamState {
    source: ProcessLocal<BatchSource>,
    /// It is final, so that a reader that asks again never misses rows.
    failure: Option<StreamFailure>,
}

struct StreamFailure {
    errno: c_int,
    message: CString,
}

impl ArrowArrayStream {
    pub fn new(source: BatchSource) -> Self {
        let state = Box::new(StreamState { source: ProcessLocal::new(source), failure: None });
        Self {
            get_schema,
            get_next,
            get_last_error,
            release: Some(release),
            private_data: Box::into_raw(state),
        }
    }
}

impl Drop for ArrowArrayStream {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: no reader has taken the stream, so it has not been released.
            unsafe { release(self) };
        }
    }
}

impl StreamState {
    /// Does the work of a callback, and gives its status.
    fn answer(&mut self, work: impl FnOnce(&mut BatchSource) -> Result<(), StreamError>) -> c_int {
        if self.failure.is_none()
            && let Err(StreamError { errno, message }) = self.attempt(work)
        {
            let message = CString::new(message.replace('\0', "\\0")).expect("no NUL is left");
            self.failure = Some(StreamFailure { errno, message });
        }
        self.failure.as_ref().map_or(0, |failure| failure.errno)
    }

    fn attempt(
        &mut self,
        work: impl FnOnce(&mut BatchSource) -> Result<(), StreamError>,
    ) -> Result<(), StreamError> {
        let Some(source) = self.source.get_mut() else {
            let message = "this stream was opened before a fork; give the dataset to the reader again";
            return Err(StreamError { errno: libc::EINVAL, message: message.into() });
        };
        let bug = |_| StreamError { errno: libc::EIO, message: "internal error in tfr_mount".into() };
        catch_unwind(AssertUnwindSafe(|| work(source))).map_err(bug)?
    }
}

unsafe extern "C" fn get_schema(stream: *mut ArrowArrayStream, out: *mut FFI_ArrowSchema) -> c_int {
    // SAFETY: the stream is alive, and this is the only call on it.
    let state = unsafe { &mut *(*stream).private_data };
    state.answer(|source| {
        let schema = FFI_ArrowSchema::try_from(&source.data_type()?)?;
        // SAFETY: `out` has room for a schema, and holds none that would have to be released.
        unsafe { out.write(schema) };
        Ok(())
    })
}

unsafe extern "C" fn get_next(stream: *mut ArrowArrayStream, out: *mut FFI_ArrowArray) -> c_int {
    // SAFETY: the stream is alive, and this is the only call on it.
    let state = unsafe { &mut *(*stream).private_data };
    state.answer(|source| {
        let array = match source.next_batch()? {
            Some(batch) => FFI_ArrowArray::new(&batch),
            // A released array marks the end.
            None => FFI_ArrowArray::empty(),
        };
        // SAFETY: `out` has room for an array, and holds none that would have to be released.
        unsafe { out.write(array) };
        Ok(())
    })
}

unsafe extern "C" fn get_last_error(stream: *mut ArrowArrayStream) -> *const c_char {
    // SAFETY: the stream is alive, and this is the only call on it.
    let state = unsafe { &*(*stream).private_data };
    state.failure.as_ref().map_or(ptr::null(), |failure| failure.message.as_ptr())
}

unsafe extern "C" fn release(stream: *mut ArrowArrayStream) {
    // SAFETY: the stream is alive, and is marked so that its state is taken back only this once.
    let state = unsafe {
        (*stream).release = None;
        Box::from_raw((*stream).private_data)
    };
    // The panic has been printed, and there is nobody else to tell.
    let _ = catch_unwind(AssertUnwindSafe(|| drop(state)));
}
