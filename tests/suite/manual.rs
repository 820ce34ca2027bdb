//! The transcripts in the README and the manual are real.

use crate::support::*;

/// Runs the commands of a page's `console` blocks, and compares all that they print. A line of
/// `...` stands for any lines.
fn check(page: &str) {
    let text = std::fs::read_to_string(format!("{}/{page}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let scratch = Scratch::new();
    scratch.shell(&format!("mkdir examples; cp -r '{SAMPLE}' examples")).ok();
    let blocks =
        text.split("```console\n").skip(1).map(|rest| format!("\n{}", rest.split("```").next().unwrap()));
    let steps: Vec<String> =
        blocks.flat_map(|block| block.split("\n$ ").skip(1).map(String::from).collect::<Vec<_>>()).collect();
    assert!(!steps.is_empty());
    let mut script = "trap 'tfr-mount -u mnt 2>/dev/null || true' EXIT; set +e\n".to_owned();
    script.extend(steps.iter().map(|step| format!("{} 2>&1; printf '\\0'\n", step.lines().next().unwrap())));
    let printed = scratch.shell(&script).ok().out;
    assert_eq!(printed.matches('\0').count(), steps.len(), "{page}: not every command ran");
    for (step, printed) in steps.iter().zip(printed.split('\0')) {
        let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
        let (expected, printed) = (expected.trim_end(), printed.trim_end());
        let mut rest = printed;
        let has_parts = expected
            .split("\n...")
            .all(|part| rest.find(part).map(|at| rest = &rest[at + part.len()..]).is_some());
        assert!(
            printed == expected || expected.contains("\n...") && has_parts,
            "{page}: $ {command}\n{printed}"
        );
    }
}

#[test]
fn the_layout_is_as_shown() {
    check("docs/layout.md");
}

#[test]
#[cfg(feature = "fuse")]
fn the_readme_is_as_shown() {
    mounted::needs_fuse!();
    check("README.md");
}
