//! How a feature came to be in its message.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Stored,
    /// It gives what other features hold, in a handier form.
    Restated,
}

impl Role {
    /// Whether the record has no such key of its own.
    pub fn is_derived(self) -> bool {
        self != Self::Stored
    }
}
