//! `KEY.guess.npy`, `KEY.guess.png` and `KEY.guess.gif`.
//!
//! A record's plan names all three for each undescribed key, and waits for nothing. Which of them exist
//! is settled only when one is asked for, by reading the record once more with the guesses as hints.

use std::sync::Arc;

use super::{FileForm, RecordFile, RecordFolder};
use crate::error::{ErrorKind, Result};
use crate::meaning::guess::{KeyGuess, is_as_hinted};
use crate::meaning::{Array, Meaning};
use crate::message::FeatureKey;
use crate::render::{CacheSlot, Rendering, gif, png};
use crate::table::LoadedRecord;

/// The key of the guessed record among what is made of a record. No file has this key.
const GUESSED_KEY: u64 = u64::MAX - 1;

/// The files that a guess may give, with the endings of their names.
pub const GUESS_FILES: [(FileForm, &str); 3] =
    [(FileForm::Npy, ".guess.npy"), (FileForm::Png, ".guess.png"), (FileForm::Gif, ".guess.gif")];

/// The one file that shows an array, if it can be looked at.
#[derive(Clone, Copy)]
pub struct GuessedMedia {
    pub form: FileForm,
    pub extension: &'static str,
    pub size: u64,
}

impl GuessedMedia {
    pub fn of(array: &Array, guess: &KeyGuess) -> Option<Self> {
        // Flat values one below the other, such as embeddings, are no picture.
        if guess.rank() < 2 {
            return None;
        }
        if let Some(size) = gif::size(array) {
            return Some(Self { form: FileForm::Gif, extension: "gif", size });
        }
        let is_drawn = array.is_picture() || png::has_odd_channels(array);
        is_drawn.then(|| Self { form: FileForm::Png, extension: "png", size: png::picture_size(array) })
    }
}

fn rendering<'a>(meaning: &'a Meaning<'a>, guess: &KeyGuess, form: FileForm) -> Option<Rendering<'a>> {
    if !is_as_hinted(meaning) {
        return None;
    }
    let array = meaning.array()?;
    match form {
        FileForm::Npy => Some(Rendering::npy(array)),
        _ if GuessedMedia::of(array, guess)?.form != form => None,
        FileForm::Gif => gif::movie(array),
        _ if array.is_picture() => Some(png::picture(array)),
        _ => Some(png::channels(array)),
    }
}

impl RecordFolder {
    /// Whether a file of the plan is really there. Only a guess may not be.
    pub fn has(&self, file: RecordFile) -> Result<bool> {
        let RecordFile::Guess { feature, form } = file else { return Ok(true) };
        Ok(self.with_guessed(feature, form, |_, _| ())?.is_some())
    }

    /// The files of guesses that a folder lists.
    pub fn listed_guesses(&self, folder: u32) -> Result<Vec<u32>> {
        let mut entries = Vec::new();
        if !self.record.rules.lists_derived {
            return Ok(entries);
        }
        // They are the plan's last claims.
        for entry in (0..self.names.len()).rev() {
            let Some(&file @ RecordFile::Guess { .. }) = self.names.leaf(entry) else { break };
            if self.names.parent(entry) == folder && self.has(file)? {
                entries.push(entry);
            }
        }
        Ok(entries)
    }

    pub(super) fn with_guess_file<T>(
        &self,
        feature: u32,
        form: FileForm,
        work: impl FnOnce(&Rendering, CacheSlot) -> Result<T>,
    ) -> Result<T> {
        self.with_guessed(feature, form, work)?.ok_or(ErrorKind::NotFound)?
    }

    /// None if the key has no guess, or none that gives this file in this record.
    fn with_guessed<T>(
        &self,
        feature: u32,
        form: FileForm,
        work: impl FnOnce(&Rendering, CacheSlot) -> T,
    ) -> Result<Option<T>> {
        let key = self.with_reading(|reading| FeatureKey::of(&reading.message.features[feature as usize]));
        let Some(guess) = self.guesser.guesses()?.of_key(key.name()) else { return Ok(None) };
        let guessed = self.guessed_record()?;
        let slot = self.slot_of(&guessed, RecordFile::Guess { feature, form });
        Ok(guessed.with_reading(|reading| {
            let position = key.position_in(&reading.message)?;
            Some(work(&rendering(&reading.meanings[position], guess, form)?, slot))
        }))
    }

    fn guessed_record(&self) -> Result<Arc<LoadedRecord>> {
        let rules = &self.guesser.guesses()?.rules;
        let size = self.payload().len() as u64;
        self.runtime.load_on_probation(self.record.id.key(GUESSED_KEY), size, || self.record.under(rules))
    }
}
