//! The guesses for all keys of one dataset.

use std::sync::Arc;

use super::collecting::{Occurrence, sample_of, undescribed_keys};
use super::peers::lend_shapes;
use super::ranking::{Guess, Ranking};
use crate::meaning::declaration::Dim;
use crate::meaning::{
    DType, Form, Hint, HintSource, Meaning, NumberedName, Origin, Reading, Rules, Shape, interpret,
};
use crate::message::{Feature, FeatureKey, Message};
use crate::runtime::limits;

pub struct Guesses {
    /// Those of stacks first, and then those of raw bytes.
    pub keys: Vec<KeyGuess>,
    /// The dataset's rules with every guess as a hint.
    pub rules: Arc<Rules>,
    /// The keys that were looked at, and are best left as they are.
    pub without_guess: Vec<FeatureKey>,
    /// How many keys are past the limit.
    pub passed_over: usize,
}

pub struct KeyGuess {
    pub key: FeatureKey,
    pub hint: Hint,
    pub best: Guess,
    pub runners_up: Vec<Guess>,
    /// That of one value or step, if all of the sample agree on it.
    pub sampled_shape: Option<Shape>,
    /// That of the whole feature, in the first record in which it is one array.
    pub first_shape: Option<Shape>,
}

impl Guesses {
    /// `readings` are of a dataset's first records, under `rules`.
    pub fn of(readings: &[Reading], rules: &Rules) -> Self {
        let mut undescribed = undescribed_keys(readings);
        undescribed.sort_by_key(|(_, occurrences)| occurrences[0].is_numbers());
        let passed_over = undescribed.len().saturating_sub(limits::GUESSED_KEYS);
        undescribed.truncate(limits::GUESSED_KEYS);

        let mut rankings: Vec<Ranking> =
            undescribed.iter().map(|(key, occurrences)| Ranking::of(&sample_of(key, occurrences))).collect();
        lend_shapes(&mut rankings);

        let mut keys = Vec::new();
        let mut without_guess = Vec::new();
        for ((key, occurrences), ranking) in undescribed.into_iter().zip(rankings) {
            match KeyGuess::of(&key, &occurrences, ranking.guesses) {
                Some(guess) => keys.push(guess),
                None => without_guess.push(key),
            }
        }
        // Later hints win, and the glob of a stack may match other keys than its steps.
        keys.sort_by_key(|guess| !guess.is_of_a_stack());
        let hints = keys.iter().map(|guess| &guess.hint).chain(&rules.hints).cloned().collect();
        Self { keys, rules: rules.clone().with_hints(hints).into(), without_guess, passed_over }
    }

    pub fn of_key(&self, key: &[u8]) -> Option<&KeyGuess> {
        self.keys.iter().rfind(|guess| guess.key.name() == key || guess.hint.matches(key))
    }

    /// What a feature is by its guess. None if that does not fit this record.
    pub fn meaning<'a>(&self, message: &Message<'a>, feature: &Feature<'a>) -> Option<Meaning<'a>> {
        Some(interpret(message, feature, &self.rules)).filter(is_as_hinted)
    }
}

/// Whether a hint fits every value of a feature.
pub fn is_as_hinted(meaning: &Meaning) -> bool {
    meaning.origin == Origin::Hint && meaning.note.is_none()
}

/// The shape of each of a feature's values or steps, if they agree.
pub fn shape_of_a_value(feature: &Feature, meaning: &Meaning) -> Option<Shape> {
    let shape = &meaning.arrays().next()?.shape;
    match &meaning.form {
        Form::Numbers(_) if feature.value.is_steps() => Some(shape[1..].into()),
        Form::Ragged(_) => None,
        _ => meaning.arrays().all(|array| array.shape == *shape).then(|| shape.clone()),
    }
}

impl KeyGuess {
    fn of(key: &FeatureKey, occurrences: &[Occurrence], ranked: Vec<Guess>) -> Option<Self> {
        let mut ranked = ranked.into_iter();
        let best = ranked.next()?;
        let pattern = pattern_for(key.name(), occurrences[0].message);
        let hint = Hint::new(&pattern, &best.array.to_string(), HintSource::Guess).ok()?;

        let rules = Rules::default().with_hints(vec![hint.clone()]);
        let mut shapes = Vec::new();
        let mut first_shape = None;
        for Occurrence { message, feature, .. } in occurrences {
            let meaning = interpret(message, feature, &rules);
            if is_as_hinted(&meaning) {
                shapes.push(shape_of_a_value(feature, &meaning));
                first_shape = first_shape.or(meaning.array().map(|array| array.shape.clone()));
            }
        }
        let first = shapes.first()?;
        let do_all_agree = shapes.iter().all(|shape| shape == first);
        let sampled_shape = if do_all_agree { first.clone() } else { None };
        Some(Self { key: key.clone(), hint, best, runners_up: ranked.collect(), sampled_shape, first_shape })
    }

    /// The likeliest first.
    pub fn ranked(&self) -> impl Iterator<Item = &Guess> {
        std::iter::once(&self.best).chain(&self.runners_up)
    }

    fn is_of_a_stack(&self) -> bool {
        !self.hint.matches(self.key.name())
    }

    pub fn dtype(&self) -> DType {
        self.best.array.dtype
    }

    pub fn is_encoded(&self) -> bool {
        self.best.array.encoding.is_some()
    }

    pub fn rank(&self) -> usize {
        self.best.array.dims.len()
    }

    /// The innermost dimensions, as far as they are the same in every record.
    pub fn fixed_inner_dims(&self) -> Shape {
        let mut dims: Shape = self.best.array.dims.iter().rev().map_while(Dim::fixed).collect();
        dims.reverse();
        dims
    }

    /// Whether its shape follows from a value's size alone.
    pub fn needs_only_the_size(&self) -> bool {
        !self.is_encoded()
            && self.best.array.dims.iter().all(|dim| matches!(dim, Dim::Fixed(_) | Dim::Unknown))
    }
}

/// A hint's KEY for just this key or, if it is a stack, for its steps: `*/image`.
fn pattern_for(key: &[u8], message: &Message) -> String {
    let Some(step) = message.first_steps.get(key).and_then(|first| NumberedName::of(first)) else {
        return escaped(key);
    };
    let is_mistakable = |other: &[u8]| {
        let is_alike = other.starts_with(step.before) && other.ends_with(step.after);
        is_alike && NumberedName::of(other).is_none_or(|name| name.without_number() != key)
    };
    let number = if message.features.iter().any(|other| is_mistakable(other.key)) { "[0-9]*" } else { "*" };
    [&escaped(step.before), number, &escaped(step.after)].concat()
}

fn escaped(key: &[u8]) -> String {
    glob::Pattern::escape(&String::from_utf8_lossy(key)).replace(char::REPLACEMENT_CHARACTER, "?")
}
