//! The transcripts in the README and the manual are real, and their links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

#[cfg(all(feature = "fuse", feature = "remote"))]
use crate::support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<PathBuf> {
    let mut pages = vec![Path::new(ROOT).join("README.md")];
    pages.extend(glob::glob(&format!("{ROOT}/docs/**/*.md")).unwrap().map(Result::unwrap));
    pages
}

/// Runs the commands of each page's `console` blocks, and compares all that they print. `...` on a line
/// of its own stands for anything.
#[test]
#[cfg(all(feature = "fuse", feature = "remote"))]
fn every_transcript_is_as_shown() {
    mounted::needs_fuse!();
    let object = |split| {
        let name = format!("{split}/shapes.tfrecord");
        (format!("sample/{name}"), fs::read(format!("{SAMPLE}/{name}")).unwrap())
    };
    let server = server::Server::new(["train", "test"].map(object));
    let path = format!("{}:{}", Path::new(TFR).parent().unwrap().display(), std::env::var("PATH").unwrap());

    let mut commands_run = 0;
    let mut differences = String::new();
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let blocks = text.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
        let steps: Vec<&str> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
        let mut script =
            format!("cp -r '{ROOT}/examples' .; trap 'tfr-mount -u mnt 2>/dev/null || true' EXIT\n");
        for step in &steps {
            script += &format!("{{ {}; }} 2>&1; printf '\\0'\n", step.lines().next().unwrap());
        }
        let scratch = Scratch::new();
        let mut shell = server.command(&scratch, "timeout");
        let printed =
            run(shell.args(["-s", "KILL", "600", "bash", "-c", &script]).env("PATH", &path)).ok().out;
        assert_eq!(printed.matches('\0').count(), steps.len(), "{page:?}: not every command ran");
        for (step, printed) in steps.iter().zip(printed.split('\0')) {
            let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
            if !is_as_shown(printed.trim_end(), expected.trim_end()) {
                differences += &format!("{page:?}: $ {command}\n{printed}\n");
            }
        }
        commands_run += steps.len();
    }
    assert!(differences.is_empty(), "{differences}");
    assert!(commands_run > 30);
}

#[cfg(all(feature = "fuse", feature = "remote"))]
fn is_as_shown(printed: &str, expected: &str) -> bool {
    let expected = format!("\n{expected}");
    if !expected.contains("\n...") {
        return printed == &expected[1..];
    }
    let mut rest = format!("\n{printed}");
    for part in expected.split("\n...") {
        let Some(start) = rest.find(part) else { return false };
        rest = rest.split_off(start + part.len());
    }
    true
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut links = 0;
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{page:?}: {link}");
            assert!(anchor.is_empty() || anchors_of(&target).contains(&anchor.into()), "{page:?}: {link}");
            links += 1;
        }
    }
    assert!(links > 50);
}

fn anchors_of(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let headings =
        text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
    headings
        .map(|heading| heading.to_lowercase().replace(' ', "-").replace(['.', '/', ',', '?'], ""))
        .collect()
}
