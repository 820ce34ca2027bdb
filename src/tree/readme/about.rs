//! The part of `README.txt` that repeats what the dataset's metadata says in words.

use std::fmt::Write;

use crate::dataset::About;
use crate::meaning::sidecars::{Descriptions, TfdsInfo};
use crate::runtime::text::{self, counted, excerpt};

const LINES_SHOWN: usize = 40;
const LINE_WIDTH: usize = 2000;
const KEYS_SHOWN: usize = 60;
const KEY_WIDTH: usize = 80;

/// Empty if there is no metadata.
pub(super) fn paragraphs(about: &About) -> String {
    let mut out = String::new();
    if !about.remarks.is_empty() {
        let _ = writeln!(out, "\n{}", about.remarks.join("\n"));
    }
    if let Some(info) = &about.info {
        out += &of_dataset(info);
    }
    out + &of_keys(&about.descriptions)
}

fn of_dataset(info: &TfdsInfo) -> String {
    let description = format!("Its authors describe {} so", excerpt(&info.title, KEY_WIDTH));
    let parts = [
        (description.as_str(), &info.description),
        ("Homepage", &info.homepage),
        ("Licence", &info.license),
        ("Citation", &info.citation),
    ];
    let mut out = String::new();
    for (heading, content) in parts.into_iter().filter(|(_, content)| !content.is_empty()) {
        let _ = writeln!(out, "\n{heading}:");
        for line in content.lines().take(LINES_SHOWN) {
            let _ = writeln!(out, "{}", format!("  {}", excerpt(line, LINE_WIDTH)).trim_end());
        }
        if content.lines().nth(LINES_SHOWN).is_some() {
            out += "  ... dataset_info.json has the rest\n";
        }
    }
    out
}

fn of_keys(descriptions: &Descriptions) -> String {
    let described = &descriptions.by_key;
    if described.is_empty() {
        return String::new();
    }
    let mut rows = Vec::new();
    for (key, description) in described.iter().take(KEYS_SHOWN) {
        rows.push([format!("  {}", excerpt(key, KEY_WIDTH)), Descriptions::one_line(description)]);
    }
    let mut out = format!("\nIts authors describe its features so:\n{}", text::table(&rows));
    if described.len() > KEYS_SHOWN {
        let _ = writeln!(
            out,
            "  ... and {}; see summary/schema.txt",
            counted(described.len() - KEYS_SHOWN, "more key")
        );
    }
    out
}
