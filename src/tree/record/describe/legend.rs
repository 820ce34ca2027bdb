//! The class names that `annotated.png` cannot draw, and what it writes in their place.

use std::fmt::Write;

use crate::meaning::{Reading, Rules};
use crate::render::captions::{self, StandIn};
use crate::runtime::text::{self, counted};

/// As many as a mask of 8 bits can tell apart.
const NAMES_SHOWN: usize = 256;

/// Empty if every name is drawn.
pub(super) fn paragraph(reading: &Reading, rules: &Rules) -> String {
    if !reading.scene.is_annotated(&reading.meanings) {
        return String::new();
    }
    list("boxes", &captions::box_stand_ins(reading, rules))
        + &list("mask", &captions::mask_stand_ins(reading, rules))
}

fn list(subject: &str, stand_ins: &[StandIn]) -> String {
    if stand_ins.is_empty() {
        return String::new();
    }
    let mut out =
        format!("\nannotated.png has no letters for these classes of the {subject}, and writes numbers:\n");
    for StandIn { caption, name } in stand_ins.iter().take(NAMES_SHOWN) {
        let _ = writeln!(out, "  {caption:>4}  {}", text::printable(name));
    }
    if stand_ins.len() > NAMES_SHOWN {
        let _ = writeln!(out, "... and {}", counted(stand_ins.len() - NAMES_SHOWN, "more name"));
    }
    out
}
