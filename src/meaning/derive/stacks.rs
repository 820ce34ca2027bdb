//! Episodes that have keys of their own for each step: `0/image`, `1/image` and so on also make `image`.

use std::collections::BTreeMap;

use crate::meaning::Rules;
use crate::message::{Arena, Feature, List, Message, Role, Value};

/// A key of which one part is a number.
pub struct NumberedName<'k> {
    /// Empty, or ending in a slash.
    pub before: &'k [u8],
    pub number: u64,
    /// Empty, or starting with a slash.
    pub after: &'k [u8],
}

struct Step<'a> {
    number: u64,
    key: &'a [u8],
    list: List<'a>,
}

impl<'k> NumberedName<'k> {
    /// By the first part that is a number. None if there is none, or no word beside it.
    #[inline]
    pub fn of(key: &'k [u8]) -> Option<Self> {
        if !key.contains(&b'/') {
            return None;
        }
        let mut start = 0;
        for part in key.split(|&byte| byte == b'/') {
            if !part.is_empty() && part.iter().all(u8::is_ascii_digit) {
                let number = str::from_utf8(part).ok()?.parse().ok()?;
                let has_a_word = key.iter().any(|&byte| !byte.is_ascii_digit() && byte != b'/');
                return has_a_word.then(|| Self {
                    before: &key[..start],
                    number,
                    after: &key[start + part.len()..],
                });
            }
            start += part.len() + 1;
        }
        None
    }

    /// The key of the stack.
    pub fn without_number(&self) -> Vec<u8> {
        match self.after.strip_prefix(b"/") {
            Some(after) => [self.before, after].concat(),
            None => self.before[..self.before.len() - 1].into(),
        }
    }
}

/// Its number, if a feature is a step of a stack.
pub fn step_in_a_stack(feature: &Feature, message: &Message) -> Option<u64> {
    if feature.value.is_steps() {
        return None;
    }
    let name = NumberedName::of(feature.key)?;
    message.first_steps.contains_key(name.without_number().as_slice()).then_some(name.number)
}

#[inline]
pub(super) fn add<'a>(message: &mut Message<'a>, rules: &Rules, arena: &'a Arena) {
    if message.features.iter().any(|feature| NumberedName::of(feature.key).is_some()) {
        add_stacks(message, rules, arena);
    }
}

fn add_stacks<'a>(message: &mut Message<'a>, rules: &Rules, arena: &'a Arena) {
    let mut stacks = Vec::new();
    for (key, mut steps) in steps_by_key(message, rules) {
        steps.sort_by_key(|step| step.number);
        let is_taken = message.position(&key, false).or(message.position(&key, true)).is_some();
        if is_taken || !are_one_sequence(&steps) {
            continue;
        }
        let key = arena.push_get(key);
        message.first_steps.insert(key, steps[0].key);
        let value = Value::Steps(steps.iter().map(|step| step.list).collect());
        stacks.push((Feature { key, value }, Role::Stacked));
    }
    message.add(stacks);
}

fn steps_by_key<'a>(message: &Message<'a>, rules: &Rules) -> BTreeMap<Vec<u8>, Vec<Step<'a>>> {
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    for (position, &Feature { key, ref value }) in message.features.iter().enumerate() {
        if let &Value::List(list) = value
            && let Some(name) = NumberedName::of(key)
            && message.role(position) == Role::Stored
            // Where metadata gives the structure, a number is that of an agent or a camera.
            && !rules.metadata.declares(key)
        {
            by_key.entry(name.without_number()).or_default().push(Step { number: name.number, key, list });
        }
    }
    by_key
}

/// They are in order. An episode of one step has the number 0, and sizes such as 32, 64 and 128 are no steps.
fn are_one_sequence(steps: &[Step]) -> bool {
    let first = steps[0].number;
    let differ_in_number = steps.windows(2).all(|pair| pair[0].number < pair[1].number);
    let agree_in_kind = steps.iter().all(|step| step.list.kind() == steps[0].list.kind());
    let is_a_count = match steps {
        [_, second, ..] => first <= 1 || second.number - first == 1,
        _ => first == 0,
    };
    differ_in_number && agree_in_kind && is_a_count
}
