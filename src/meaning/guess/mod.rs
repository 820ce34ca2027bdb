//! Guessing the type and shape of values that nothing describes, from the values themselves.
//!
//! The type is the one under which the bytes take the fewest bits to write down (`types`, `coding`).
//! An axis is a stride at which numbers are more alike than at the strides around it, or at which
//! they jump (`likeness`, `axes`). Sizes and siblings can say more (`factors`, `shapes`).
//! The same sample always gives the same guesses, and the work is bounded whatever its size.

mod axes;
mod coding;
mod collecting;
mod factors;
mod guesses;
mod likeness;
mod peers;
mod ranking;
mod sample;
mod series;
mod shapes;
mod types;

pub use collecting::{FEWEST_NUMBERS, is_undescribed};
pub use guesses::{Guesses, KeyGuess, is_as_hinted, shape_of_a_value};
pub use ranking::Guess;
pub use sample::FEWEST_BASE64_BYTES;
