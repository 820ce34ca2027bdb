//! All that is understood of a payload.

use super::{Item, Meaning, Rules, Scene, interpret_all};
use crate::message::{Arena, Message};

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

    /// About how much memory it takes beside the payload, with the arena that only it uses.
    pub fn weight(&self, arena: &Arena) -> usize {
        const BYTES_FOR_EACH_COPY: usize = 48;

        let Self { message, meanings, scene } = self;
        let mut grown = scene.boxes.as_deref().map_or(0, size_of_val);
        for feature in message.features.iter().chain(&message.lone_steps) {
            grown += size_of_val(feature) + size_of_val(feature.value.lists());
        }
        grown += meanings.iter().flat_map(Meaning::items).map(Item::weight).sum::<usize>();
        let copies: usize = arena.iter().map(|copy| copy.len() + BYTES_FOR_EACH_COPY).sum();
        // A vector that grew by doubling may take twice its length.
        copies + size_of_val(&meanings[..]) + 2 * grown
    }
}
