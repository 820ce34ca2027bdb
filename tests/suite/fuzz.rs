//! The quick form of fuzzing: each target's seeds and past findings, as they are and with seeded edits.

#[path = "../../fuzz/targets/mod.rs"]
mod targets;

use std::fs;
use std::path::Path;

use targets::TARGETS;
use targets::inputs::edited;

const SAVED_INPUTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/fuzz");

#[test]
fn every_target_survives_its_seeds_and_edits_of_them() {
    let mut rng = fastrand::Rng::with_seed(7);
    for target in &TARGETS {
        let opens_a_tree = matches!(target.name, "tree" | "saved_state");
        let variants = if opens_a_tree { 15 } else { 100 };
        let folder = fs::read_dir(Path::new(SAVED_INPUTS).join(target.name)).unwrap();
        let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        for path in paths {
            println!("{}", path.display());
            let seed = fs::read(path).unwrap();
            (target.run)(&seed);
            for _ in 0..variants {
                let mut edits = vec![0; 4 * rng.usize(1..4)];
                rng.fill(&mut edits);
                (target.run)(&edited(seed.clone(), &edits));
            }
        }
    }
}
