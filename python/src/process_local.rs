//! Values that a forked child must leave alone.

use std::mem::ManuallyDrop;
use std::ops::Deref;

/// A child inherits locks, but not the threads that hold them, so even dropping a table could hang
/// it. The package opens the data anew in a child, and the inherited value is never freed there.
pub struct ProcessLocal<T> {
    value: ManuallyDrop<T>,
    process: u32,
}

impl<T> ProcessLocal<T> {
    pub fn new(value: T) -> Self {
        Self { value: ManuallyDrop::new(value), process: std::process::id() }
    }

    /// None in a child.
    pub fn get_mut(&mut self) -> Option<&mut T> {
        if self.process == std::process::id() { Some(&mut self.value) } else { None }
    }
}

impl<T> Deref for ProcessLocal<T> {
    type Target = T;

    fn deref(&self) -> &T {
        debug_assert_eq!(self.process, std::process::id(), "a child opens the data anew");
        &self.value
    }
}

impl<T> Drop for ProcessLocal<T> {
    fn drop(&mut self) {
        if self.process == std::process::id() {
            // SAFETY: this is the only place that drops the value, and nothing uses it afterwards.
            unsafe { ManuallyDrop::drop(&mut self.value) };
        }
    }
}
