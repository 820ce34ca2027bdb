//! Runs the target of `src/fuzz.rs` that `TFR_FUZZ_TARGET` names.

#![no_main]

use std::sync::LazyLock;

use tfr_mount::fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = std::env::var("TFR_FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.0 == name).expect("TFR_FUZZ_TARGET names no target").1
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| TARGET(data));
