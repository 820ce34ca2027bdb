//! Gives libFuzzer the target that `TFR_FUZZ_TARGET` names.

#![no_main]

mod targets;

use std::sync::LazyLock;

use targets::{TARGETS, Target};

static CHOSEN: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("TFR_FUZZ_TARGET").expect("TFR_FUZZ_TARGET must name a target");
    TARGETS.iter().find(|target| target.name == name).expect("TFR_FUZZ_TARGET names no target")
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| (CHOSEN.run)(data));
