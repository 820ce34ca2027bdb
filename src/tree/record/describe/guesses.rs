//! What a record's undescribed values are guessed to be, as `--as` options to paste.

use std::fmt::Write;

use super::KEY_WIDTH;
use crate::error::Result;
use crate::guesser::RECORDS_SAMPLED;
use crate::meaning::guess::{Guess, Guesses, KeyGuess, is_undescribed};
use crate::meaning::{Form, Reading};
use crate::message::FeatureKey;
use crate::runtime::limits;
use crate::runtime::text::{self, counted, excerpt, printable};
use crate::tree::record::{RecordFile, RecordFolder};

const GUESSES_SHOWN: usize = 6;
const KEYS_NAMED: usize = 3;
const OPTION_WIDTH: usize = 400;

/// The guesses that concern one record. It is quick to make, and holds nothing of the record.
#[derive(Default)]
pub struct GuessNotes {
    text: String,
}

/// One guess, and the first of the record's features that it is for.
struct ShownGuess<'g> {
    guess: &'g KeyGuess,
    feature: usize,
}

impl GuessNotes {
    /// It waits for the guesses only if the record has an undescribed key.
    pub fn of(folder: &RecordFolder, reading: &Reading) -> Result<Self> {
        let positions = 0..reading.message.features.len();
        let undescribed: Vec<usize> =
            positions.filter(|&position| is_undescribed(reading, position)).collect();
        if undescribed.is_empty() {
            return Ok(Self::default());
        }
        let guesses = folder.guesser.guesses()?;
        let mut shown: Vec<ShownGuess> = Vec::new();
        let mut unseen = Vec::new();
        for feature in undescribed {
            let key = FeatureKey::of(&reading.message.features[feature]);
            let Some(guess) = guesses.of_key(key.name()) else {
                if holds_raw_bytes(reading, feature) && !guesses.without_guess.contains(&key) {
                    unseen.push(key);
                }
                continue;
            };
            match shown.iter_mut().find(|earlier| earlier.guess.key == guess.key) {
                Some(earlier) if key == guess.key => earlier.feature = feature,
                Some(_) => {}
                None => shown.push(ShownGuess { guess, feature }),
            }
        }
        shown.sort_by_key(|it| !holds_raw_bytes(reading, it.feature));
        Ok(Self { text: of_guesses(&shown, folder, reading)? + &of_unseen(&unseen, guesses) })
    }

    /// Empty if there is nothing to say.
    pub(super) fn paragraph(&self) -> &str {
        &self.text
    }
}

fn holds_raw_bytes(reading: &Reading, feature: usize) -> bool {
    !matches!(reading.meanings[feature].form, Form::Numbers(_) | Form::Text)
}

fn of_guesses(shown: &[ShownGuess], folder: &RecordFolder, reading: &Reading) -> Result<String> {
    if shown.is_empty() {
        return Ok(String::new());
    }
    let mut out = String::from("Nothing stores the type or shape of some values. These are guesses:\n");
    for &ShownGuess { guess, feature } in shown.iter().take(GUESSES_SHOWN) {
        let key = excerpt(reading.message.features[feature].key, KEY_WIDTH);
        let paths = paths_of(feature, folder)?;
        let files = if paths.is_empty() { "no file in this record".into() } else { paths.join(", ") };
        let _ = writeln!(out, "  {key}: {files}");
        let mut rows = vec![row(guess, &guess.best, "")];
        rows.extend(guess.runners_up.iter().map(|other| row(guess, other, "less likely: ")));
        out += &text::table(&rows);
    }
    if shown.len() > GUESSES_SHOWN {
        let _ = writeln!(out, "  ... and {}", counted(shown.len() - GUESSES_SHOWN, "more key"));
    }
    Ok(out + "--guess takes them as stated, and `tfr guess` prints them as a file to keep.\n\n")
}

fn paths_of(wanted: usize, folder: &RecordFolder) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for (entry, &file) in folder.names.leaves() {
        if matches!(file, RecordFile::Guess { feature, .. } if feature as usize == wanted)
            && folder.has(file)?
        {
            paths.push(excerpt(folder.names.path(entry), 2 * KEY_WIDTH));
        }
    }
    Ok(paths)
}

/// The option, and a comment with what speaks for it.
fn row(of_key: &KeyGuess, guess: &Guess, caveat: &str) -> [String; 2] {
    let hint = text::shell_word(&format!("{}={}", of_key.hint.key, guess.spec()));
    let option = if hint.len() > OPTION_WIDTH { guess.spec() } else { format!("--as {hint}") };
    [format!("    {option}"), format!("# {caveat}{}", printable(&guess.evidence))]
}

fn of_unseen(keys: &[FeatureKey], guesses: &Guesses) -> String {
    if keys.is_empty() {
        return String::new();
    }
    let keys = text::first_few(keys, KEYS_NAMED);
    let reason = if guesses.passed_over > 0 {
        format!("a dataset has guesses for {} keys at most", limits::GUESSED_KEYS)
    } else {
        format!("most of the first {RECORDS_SAMPLED} records have no such bytes there")
    };
    format!("There is no guess for {keys}, because {reason}. --as says what a key holds.\n\n")
}
