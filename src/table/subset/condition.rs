//! The text of a `--where`, taken apart.

use std::cmp::Ordering;

use crate::error::Error;
use crate::runtime::text::shell_word;

/// The longer of two that begin alike comes first.
const OPERATORS: [(&str, Operator); 8] = [
    ("!=", Operator::NotEqual),
    ("<=", Operator::AtMost),
    (">=", Operator::AtLeast),
    ("==", Operator::Equal),
    ("=", Operator::Equal),
    ("<", Operator::Less),
    (">", Operator::Greater),
    ("~", Operator::Contains),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Contains,
}

impl Operator {
    pub fn takes_a_list(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual)
    }

    /// Whether a value passes, given how it compares with each of the condition's. NaN has no order.
    #[inline]
    pub fn holds(self, mut orders: impl Iterator<Item = Option<Ordering>>) -> bool {
        let test = match self {
            Self::NotEqual => return orders.all(|order| order != Some(Ordering::Equal)),
            Self::Equal | Self::Contains => Ordering::is_eq,
            Self::Less => Ordering::is_lt,
            Self::AtMost => Ordering::is_le,
            Self::Greater => Ordering::is_gt,
            Self::AtLeast => Ordering::is_ge,
        };
        orders.any(|order| order.is_some_and(test))
    }
}

pub struct Condition {
    text: String,
}

/// One way to read a condition.
#[derive(Debug, PartialEq)]
pub struct Parts<'a> {
    pub key: &'a str,
    pub demand: Demand<'a>,
}

#[derive(Debug, PartialEq)]
pub enum Demand<'a> {
    Present,
    Absent,
    Value { operator: Operator, text: &'a str },
}

impl Condition {
    pub fn new(text: &str) -> Self {
        Self { text: text.into() }
    }

    /// The ways to read it, the likeliest first. A key may hold an operator's sign, so only the data can decide.
    pub fn readings(&self) -> Vec<Parts<'_>> {
        let text = self.text.trim();
        let mut readings = Vec::new();
        let mut start = 0;
        while let Some(next) = text[start..].chars().next() {
            let Some((sign, operator)) = OPERATORS.iter().find(|(sign, _)| text[start..].starts_with(sign))
            else {
                start += next.len_utf8();
                continue;
            };
            let demand = Demand::Value { operator: *operator, text: text[start + sign.len()..].trim() };
            readings.push(Parts { key: unquoted(text[..start].trim()), demand });
            start += sign.len();
        }
        if let Some(key) = text.strip_prefix('!') {
            readings.push(Parts { key: unquoted(key.trim()), demand: Demand::Absent });
        }
        readings.push(Parts { key: unquoted(text), demand: Demand::Present });
        readings
    }

    /// A mistake in it.
    pub fn blame(&self, error: Error) -> Error {
        error.about(format_args!("--where {}", shell_word(&self.text)))
    }
}

/// The condition that compares a key with just this value.
pub fn spell_condition(key: &str, operator: &str, value: &str) -> String {
    format!("{}{operator}{}", in_quotes_if_need_be(key), in_quotes_if_need_be(value))
}

/// Nothing can quote a text that has both kinds of quote, so that stays as it is.
fn in_quotes_if_need_be(text: &str) -> String {
    let is_plain = !text.is_empty()
        && text.trim() == text
        && !text.contains(['=', '<', '>', '~', '!', ',', '[', '"', '\'']);
    match ['"', '\''].into_iter().find(|&quote| !text.contains(quote)) {
        Some(quote) if !is_plain => format!("{quote}{text}{quote}"),
        _ => text.into(),
    }
}

/// A value without the quotes around it, if it has any.
pub fn unquoted(text: &str) -> &str {
    for quote in ['"', '\''] {
        if let Some(inner) = text.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote))
            && !inner.contains(quote)
        {
            return inner;
        }
    }
    text
}

/// The values of a comma list. A comma within quotes is part of its value.
pub fn items(text: &str) -> Vec<&str> {
    let mut items = Vec::new();
    let mut start = 0;
    for (end, _) in text.match_indices(',').chain([(text.len(), "")]) {
        let item = text[start..end].trim();
        let is_open = item.starts_with(['"', '\'']) && unquoted(item) == item;
        if !is_open || end == text.len() {
            items.push(unquoted(item));
            start = end + 1;
        }
    }
    items
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_condition_splits_at_its_first_operator_first() {
        let value = |operator, text| Demand::Value { operator, text };
        let condition = Condition::new(" a=b >= 3 ");
        let expected = [
            Parts { key: "a", demand: value(Operator::Equal, "b >= 3") },
            Parts { key: "a=b", demand: value(Operator::AtLeast, "3") },
            Parts { key: "a=b >= 3", demand: Demand::Present },
        ];
        assert_eq!(condition.readings(), expected);
        assert_eq!(Condition::new("!é").readings()[0], Parts { key: "é", demand: Demand::Absent });
    }

    #[test]
    fn quotes_keep_commas_and_blanks() {
        assert_eq!(items(r#"a, "b, c",' d',it's"#), ["a", "b, c", " d", "it's"]);
        assert_eq!(items(""), [""]);
    }
}
