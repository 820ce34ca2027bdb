//! How a feature came to be in its message.

/// Where records give one key different roles, the earliest here is the key's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    #[default]
    Stored,
    /// A field of one item of a repeated message, as in `examples/0/relevance`. It is folded too.
    Positional,
    /// A field of all items of a repeated message, with a step for each.
    Folded,
    /// A value of an event, under its tag.
    Tagged,
    /// A field of the message that a bytes value is.
    Inner,
    /// The features whose keys differ in a step number, with a step for each.
    Stacked,
}

impl Role {
    /// Whether the record has no such key of its own.
    pub fn is_derived(self) -> bool {
        !matches!(self, Self::Stored | Self::Positional)
    }

    /// Whether it is only another view of features that stand in full without it.
    pub fn is_extra(self) -> bool {
        matches!(self, Self::Inner | Self::Stacked)
    }
}
