//! One record in full: each feature with the ways to look at it, and its files.

use std::collections::HashMap;

use serde::Serialize;

use super::looks::{Film, ShownPicture};
use super::numbers::{MOST_LINES, numbers_of, value_count};
use super::{BrowsedDataset, episode, shown_features};
use crate::error::Result;
use crate::meaning::guess::is_as_hinted;
use crate::meaning::{Content, Form, Item, Meaning, Reading};
use crate::runtime::text::{self, key_text};
use crate::tree::record::{RecordFile, RecordFolder, preview_of_feature, whereabouts};
use crate::tree::record_name;

const FEATURES_IN_A_PAGE: usize = 100;
/// The feature's folder lists the others.
const FILES_OF_A_FEATURE: usize = 12;
/// Fewer numbers are read more quickly than their plot.
const LEAST_PLOTTED_ROWS: u64 = 8;

#[derive(Serialize)]
pub struct Details {
    /// Its row in the whole dataset, if this is a subset.
    source_row: Option<u64>,
    whereabouts: String,
    is_damaged: bool,
    problems: Vec<String>,
    /// The path of its folder in the tree. Those of files start from there.
    folder: String,
    /// Those that are of no one feature.
    files: Vec<String>,
    /// None unless it is an episode.
    steps: Option<u64>,
    feature_count: usize,
    features: Vec<FeatureDetails>,
}

#[derive(Serialize)]
struct FeatureDetails {
    position: usize,
    key: String,
    preview: String,
    note: Option<String>,
    is_in_step: bool,
    is_number_list: bool,
    is_text: bool,
    #[serde(flatten)]
    look: Look,
    files: Vec<String>,
    guesses: Vec<ShownGuess>,
}

#[derive(Serialize)]
struct Look {
    picture: Option<ShownPicture>,
    /// The rows of its plot, if it has one.
    plot_rows: Option<u64>,
    value_count: u64,
    /// None unless its values are numbers.
    shape: Option<Vec<u64>>,
}

#[derive(Serialize)]
struct ShownGuess {
    spec: String,
    evidence: String,
    /// To paste after a command.
    option: String,
    /// None if the guess does not fit this record.
    look: Option<Look>,
}

impl Look {
    /// `steps` is the episode's length, if the feature goes in step with it.
    fn of(
        reading: &Reading,
        position: usize,
        meaning: &Meaning,
        guess: Option<usize>,
        steps: Option<u64>,
    ) -> Self {
        let numbers = numbers_of(meaning);
        let mut plot_rows = None;
        if let Some(array) = numbers
            && Film::of(meaning).is_none()
        {
            let rows = array.shape.first().copied().unwrap_or(0);
            let is_slim = rows >= LEAST_PLOTTED_ROWS && (1..=MOST_LINES).contains(&(array.elements() / rows));
            let is_of_classes = reading.message.features[position].key == reading.scene.box_class_key;
            plot_rows = steps.or((is_slim && !is_of_classes).then_some(rows));
        }
        let is_small = numbers.is_some_and(|array| array.elements() < LEAST_PLOTTED_ROWS.pow(2));
        let film =
            if plot_rows.is_some() || is_small { Film::of(meaning) } else { Film::of_any_array(meaning) };
        Self {
            picture: film.map(|film| film.shown(position, guess)),
            plot_rows,
            value_count: value_count(&reading.message.features[position].value, meaning),
            shape: numbers.map(|array| array.shape.to_vec()),
        }
    }
}

impl BrowsedDataset {
    /// It has a page of the features, from this one on.
    pub fn details(&self, row: u64, first_feature: usize) -> Result<Details> {
        let folder = RecordFolder::cached(self.load(row)?, self.table.dataset())?;
        let mut files = files_by_feature(&folder)?;
        let problems = match &folder.record.damage {
            Some(damage) => vec![damage.to_string()],
            None => self.known_problems(row)?,
        };
        let path = format!("{}/records/{}", self.path, record_name(row));
        folder.with_reading(|reading| {
            let mut positions = shown_features(reading);
            positions.sort_by_key(|&position| reading.scene.picture != Some(position));
            let steps = episode::length(reading, &positions);
            let mut features = Vec::new();
            for &position in positions.iter().skip(first_feature).take(FEATURES_IN_A_PAGE) {
                let own_files = files.remove(&Some(position)).unwrap_or_default();
                features.push(self.feature_details(reading, position, steps, own_files)?);
            }
            Ok(Details {
                source_row: self.table.subset().map(|subset| subset.source_row(row)),
                whereabouts: whereabouts(&folder.record),
                is_damaged: folder.record.damage.is_some(),
                problems,
                folder: path.trim_start_matches('/').into(),
                files: files.remove(&None).unwrap_or_default(),
                steps,
                feature_count: positions.len(),
                features,
            })
        })
    }

    fn feature_details(
        &self,
        reading: &Reading,
        position: usize,
        steps: Option<u64>,
        files: Vec<String>,
    ) -> Result<FeatureDetails> {
        let feature = &reading.message.features[position];
        let meaning = &reading.meanings[position];
        let steps = steps.filter(|&steps| episode::is_in_step(reading, position, steps));
        let mut look = Look::of(reading, position, meaning, None, steps);
        if let Some(picture) = &mut look.picture {
            self.annotate(picture, reading);
        }
        Ok(FeatureDetails {
            position,
            key: key_text(feature.key).into(),
            preview: preview_of_feature(feature, meaning, self.rules()),
            note: meaning.note.as_ref().map(ToString::to_string),
            is_in_step: steps.is_some(),
            is_number_list: matches!(meaning.form, Form::Numbers(_) | Form::Ragged(_)),
            is_text: matches!(meaning.form, Form::Text | Form::One(Item { content: Content::Text, .. })),
            look,
            files,
            guesses: self.guesses_at(reading, position)?,
        })
    }

    fn guesses_at(&self, reading: &Reading, position: usize) -> Result<Vec<ShownGuess>> {
        let Some(of_key) = self.guess_at(reading, position)? else { return Ok(Vec::new()) };
        let mut guesses = Vec::new();
        for (rank, guess) in of_key.ranked().enumerate() {
            let look = self.with_guess(reading, position, rank, |meaning| {
                Ok(is_as_hinted(meaning).then(|| Look::of(reading, position, meaning, Some(rank), None)))
            })?;
            let hint = text::shell_word(&format!("{}={}", of_key.hint.key, guess.spec()));
            guesses.push(ShownGuess {
                spec: guess.spec(),
                evidence: guess.evidence.clone(),
                option: format!("--as {hint}"),
                look,
            });
        }
        Ok(guesses)
    }
}

/// The paths of the first files of each feature, and under None those of the whole record.
fn files_by_feature(folder: &RecordFolder) -> Result<HashMap<Option<usize>, Vec<String>>> {
    let mut files = HashMap::<_, Vec<String>>::new();
    for (entry, &file) in folder.names.leaves() {
        let is_listed = folder.names.is_listed(entry);
        let feature = match file {
            RecordFile::Bins { .. } => continue,
            RecordFile::Feature { .. } if !is_listed => continue,
            RecordFile::Feature { feature, .. } | RecordFile::Guess { feature, .. } => Some(feature as usize),
            _ => None,
        };
        let paths = files.entry(feature).or_default();
        if paths.len() < FILES_OF_A_FEATURE && folder.has(file)? {
            paths.push(folder.names.path(entry));
        }
    }
    Ok(files)
}
