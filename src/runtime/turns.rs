//! Slow work that advances in steps, such as indexing, shared among those who wait for it.
//!
//! Whoever needs more than has been done takes a turn and does the next step. The others wait, and
//! leave as soon as a step has brought what they need.

use std::ops::{Deref, DerefMut};

use super::patience;
use super::sync::{Condvar, Mutex};
use crate::error::Result;

/// `T` is what one step hands to the next.
pub struct Turns<T> {
    /// None while somebody has the turn.
    baton: Mutex<Option<T>>,
    turn_ended: Condvar,
}

pub struct Turn<'a, T: Default> {
    turns: &'a Turns<T>,
    baton: T,
}

impl<T: Default> Default for Turns<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Default> Turns<T> {
    pub fn new(baton: T) -> Self {
        Self { baton: Mutex::new(Some(baton)), turn_ended: Condvar::new() }
    }

    /// The next turn, or None as soon as `is_done`.
    pub fn take_unless(&self, is_done: impl Fn() -> bool) -> Result<Option<Turn<'_, T>>> {
        if is_done() {
            return Ok(None);
        }
        patience::slow()?;
        let mut slot = self.baton.lock();
        while !is_done() {
            if let Some(baton) = slot.take() {
                return Ok(Some(Turn { turns: self, baton }));
            }
            slot = patience::wait(&self.turn_ended, &self.baton, slot)?;
        }
        Ok(None)
    }
}

impl<T: Default> Deref for Turn<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.baton
    }
}

impl<T: Default> DerefMut for Turn<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.baton
    }
}

impl<T: Default> Drop for Turn<'_, T> {
    fn drop(&mut self) {
        *self.turns.baton.lock() = Some(std::mem::take(&mut self.baton));
        self.turns.turn_ended.notify_all();
    }
}
