//! All that is understood of a payload.

use super::{Meaning, Rules, Scene, interpret_all};
use crate::message::Message;

pub struct Reading<'a> {
    pub message: Message<'a>,
    /// One for each of the message's features.
    pub meanings: Vec<Meaning<'a>>,
    pub scene: Scene<'a>,
}

impl<'a> Reading<'a> {
    pub fn of(message: Message<'a>, rules: &Rules) -> Self {
        let meanings = interpret_all(&message, rules);
        let scene = Scene::of(&message, &meanings, rules);
        Self { message, meanings, scene }
    }
}
