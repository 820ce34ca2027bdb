//! `guess`: a `tfr.toml` with the guesses as hints, and what speaks for each as comments.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{Write, stdout};

use super::console::waiting;
use super::{Exit, Outcome};
use crate::guesser::RECORDS_SAMPLED;
use crate::meaning::Rules;
use crate::meaning::guess::Guesses;
use crate::meaning::sidecars::{HINTS_FILE_NAME, HINTS_FILE_VERSION, hint_lines};
use crate::runtime::limits;
use crate::runtime::text::{self, counted, printable, quoted};
use crate::tree::{PlacedTable, Tree};

const KEYS_NAMED: usize = 6;

/// What the file says of one dataset.
#[derive(Default)]
struct Section {
    /// The lines before its hints.
    keys: String,
    /// The lines of its hints, with their comments.
    hints: String,
    /// The same without comments, to tell whether datasets agree.
    settings: String,
}

pub fn print(tree: &Tree) -> Outcome {
    let mut sections = Vec::new();
    for PlacedTable { table, .. } in &tree.datasets {
        let dataset = table.dataset();
        let guesses = waiting(tree, || dataset.guesser.guesses())?;
        sections.push((table.name(), Section::of(&dataset.rules, guesses)));
    }

    let mut out = format!(
        "# What the keys of this data hold. Each guess is from the values of the first {RECORDS_SAMPLED} records.\n\
         # Look at the files with .guess in their names, correct what is wrong, and save this as\n\
         # {HINTS_FILE_NAME} beside the data. From then on the commands, the mount and Python apply it.\n\
         version = {HINTS_FILE_VERSION}\n"
    );
    let (_, first) = &sections[0];
    if sections.iter().all(|(_, section)| section.settings == first.settings) {
        let _ = write!(out, "{}\n[as]\n{}", first.keys, first.hints);
    } else {
        for (name, Section { keys, hints, .. }) in &sections {
            let name = quoted(name);
            let _ = write!(out, "\n[dataset.{name}]\n{keys}\n[dataset.{name}.as]\n{hints}");
        }
    }
    stdout().write_all(out.as_bytes())?;
    Ok(Exit::Done)
}

impl Section {
    fn of(rules: &Rules, guesses: &Guesses) -> Self {
        let mut section = Self::default();
        section.add_entries(rules);
        for (key, line) in hint_lines(&guesses.rules.hints) {
            if let Some(guess) = guesses.keys.iter().find(|guess| guess.hint.key == key) {
                section.comment(&format!("A guess: {}.", guess.best.evidence));
                for other in &guess.runners_up {
                    section.comment(&format!("Less likely: {} ({}).", other.spec(), other.evidence));
                }
            }
            section.hints += &line;
            section.settings += &line;
        }
        section.add_what_has_no_guess(guesses);
        section
    }

    /// What the options or an earlier file say, so that saving this one loses nothing.
    fn add_entries(&mut self, rules: &Rules) {
        let mut entries = BTreeMap::new();
        for (name, key) in [("image_key", &rules.image_key), ("class_key", &rules.class_key)] {
            entries.extend(key.as_ref().map(|key| (name, key)));
        }
        entries.extend(rules.file_entries.iter().map(|(&name, entry)| (name, &entry.value)));
        for (name, value) in &entries {
            let _ = writeln!(self.keys, "{name} = {}", quoted(value));
        }
        self.settings += &self.keys;
        let uses_a_proto = rules.parser.descriptor.is_some() || !rules.message_types.is_empty();
        if uses_a_proto && !entries.contains_key("proto") {
            self.keys += "# Copy the .proto beside this file, and add proto and perhaps message here.\n";
        }
    }

    fn add_what_has_no_guess(&mut self, guesses: &Guesses) {
        if !guesses.without_guess.is_empty() {
            let keys = text::first_few(&guesses.without_guess, KEYS_NAMED);
            self.comment(&format!("Nothing speaks for another type or shape of {keys}."));
        } else if guesses.keys.is_empty() {
            self.comment(
                "There is nothing to guess: the first records hold no raw bytes and no long flat list.",
            );
        }
        if guesses.passed_over > 0 {
            let keys = counted(guesses.passed_over, "more key");
            let limit = limits::GUESSED_KEYS;
            self.comment(&format!(
                "It is {limit} keys at a time. For {keys}, save this and run `tfr guess` again."
            ));
        }
    }

    fn comment(&mut self, text: &str) {
        let _ = writeln!(self.hints, "# {}", printable(text));
    }
}
