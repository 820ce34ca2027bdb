//! The items of repeated messages, taken together.
//!
//! A field of all items becomes one feature list, with a step for each item of the outermost repeated
//! field. What is repeated further in lies end to end within its step.

use super::wire::Malformed;
use super::{Arena, Kind, List, Value};

/// A value, and which of some messages holds it.
#[derive(Clone, Copy)]
pub(super) struct Held<T> {
    pub item: usize,
    pub value: T,
}

/// The messages at one path. There is just one unless a field above it is repeated.
pub(super) struct Items<'a> {
    /// In the order of the items. One may have several occurrences, which protobuf merges.
    pub contents: Vec<Held<&'a [u8]>>,
    /// For each item, the step that it lies in.
    step_of: Vec<usize>,
    /// None if no field above it is repeated.
    steps: Option<usize>,
    /// More than one field above it is repeated, so a step may have several items.
    pub is_nested: bool,
}

/// Whether some message holds several of the values.
pub(super) fn has_repeats<T>(values: &[Held<T>]) -> bool {
    values.windows(2).any(|pair| pair[0].item == pair[1].item)
}

impl<'a> Items<'a> {
    pub fn one(content: &'a [u8]) -> Self {
        let contents = vec![Held { item: 0, value: content }];
        Self { contents, step_of: vec![0], steps: None, is_nested: false }
    }

    /// An item for each list of a feature. They stand only above other messages, and have no content.
    pub fn of_lists(value: &Value) -> Self {
        let lists = value.lists().len();
        let steps = value.is_steps().then_some(lists);
        Self { contents: Vec::new(), step_of: (0..lists).collect(), steps, is_nested: false }
    }

    pub fn len(&self) -> usize {
        self.step_of.len()
    }

    pub fn is_folded(&self) -> bool {
        self.steps.is_some()
    }

    /// How many lists it takes to fold one of their fields.
    pub fn lists_for_a_field(&self) -> usize {
        self.steps.map_or(0, |steps| steps.max(self.len()))
    }

    /// The messages in a repeated field of these.
    pub fn repeated(&self, values: &[Held<&'a [u8]>]) -> Self {
        let mut contents = Vec::new();
        let mut step_of = Vec::new();
        for (item, held) in values.iter().enumerate() {
            contents.push(Held { item, value: held.value });
            step_of.push(if self.is_folded() { self.step_of[held.item] } else { item });
        }
        Self { contents, step_of, steps: self.steps.or(Some(values.len())), is_nested: self.is_folded() }
    }

    /// The messages in a single field of these.
    pub fn single(&self, values: &[Held<&'a [u8]>]) -> Self {
        let mut contents = Vec::new();
        let mut step_of = Vec::new();
        for (item, occurrences) in values.chunk_by(|a, b| a.item == b.item).enumerate() {
            contents.extend(occurrences.iter().map(|held| Held { item, value: held.value }));
            step_of.push(self.step_of[occurrences[0].item]);
        }
        Self { contents, step_of, ..*self }
    }

    /// The values of each item in turn. Some may have none.
    pub fn by_item<'v, T>(&self, mut values: &'v [Held<T>]) -> impl Iterator<Item = &'v [Held<T>]> {
        (0..self.len()).map(move |item| {
            let count = values.iter().take_while(|held| held.item == item).count();
            values.split_off(..count).expect("they have just been counted")
        })
    }

    /// One feature's value, from a list for each item.
    pub fn fold(&self, kind: Kind, lists: &[List<'a>], arena: &'a Arena) -> Result<Value<'a>, Malformed> {
        let Some(step_count) = self.steps else { return Ok(Value::List(lists[0])) };
        let mut steps = vec![List::unpack(kind, &[])?; step_count];
        let mut unplaced = lists;
        for same_step in self.step_of.chunk_by(usize::eq) {
            let own = unplaced.split_off(..same_step.len()).expect("each item has a list");
            steps[same_step[0]] = joined(kind, own, arena)?;
        }
        Ok(Value::Steps(steps))
    }
}

fn joined<'a>(kind: Kind, lists: &[List<'a>], arena: &'a Arena) -> Result<List<'a>, Malformed> {
    if let [only] = lists
        && !only.is_empty()
    {
        return Ok(*only);
    }
    let mut packed = Vec::new();
    for list in lists.iter().filter(|list| !list.is_empty()) {
        if list.kind() != Some(kind) {
            return Err(Malformed);
        }
        list.pack(&mut packed);
    }
    List::unpack(kind, arena.push_get(packed))
}
