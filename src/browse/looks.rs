//! Which features can be looked at, as they are stated or guessed to be, and what is drawn over them.

use serde::Serialize;

use super::BrowsedDataset;
use crate::error::{Error, ErrorKind, Result};
use crate::meaning::guess::{KeyGuess, is_undescribed};
use crate::meaning::{Array, Class, Hint, HintSource, Item, Meaning, Reading, Rules, Scene, interpret};
use crate::render::{annotate, npy};
use crate::runtime::text::key_text;

/// More would hide the picture, and slow the page.
const MOST_BOXES: usize = 500;

/// One feature of one record.
#[derive(Clone, Copy)]
pub struct FeatureChoice {
    pub row: u64,
    /// In its message.
    pub position: usize,
    /// It is read by this one of its key's guesses, of which 0 is the likeliest.
    pub guess: Option<usize>,
}

/// The pictures of a feature. There is one at least.
pub enum Film<'m, 'a> {
    Pictures(Vec<&'m Array<'a>>),
    /// They lie along its first axis.
    Stack(&'m Array<'a>),
}

#[derive(Serialize)]
pub struct ShownPicture {
    feature: usize,
    pub guess: Option<usize>,
    pub frames: usize,
    /// Of the first frame.
    width: u64,
    height: u64,
    pub boxes: Vec<ShownBox>,
    has_masks: bool,
    /// Those of its segmentation map.
    mask_classes: Vec<ColouredClass>,
}

#[derive(Serialize)]
pub struct ShownBox {
    /// xmin, ymin, xmax and ymax, as fractions of the picture.
    corners: [f64; 4],
    #[serde(flatten)]
    class: ColouredClass,
}

#[derive(Serialize)]
pub struct ColouredClass {
    pub name: String,
    colour: [u8; 3],
}

impl ColouredClass {
    pub fn of(class: &Class, key: &[u8], rules: &Rules) -> Self {
        Self { name: class.label(key, rules), colour: annotate::colour_of(class) }
    }
}

impl<'m, 'a> Film<'m, 'a> {
    /// None unless it is meant to be looked at.
    pub fn of(meaning: &'m Meaning<'a>) -> Option<Self> {
        let is_drawable = |array: &&Array| array.as_image().is_some();
        if meaning.is_picture() {
            return meaning.array().filter(is_drawable).map(|array| Self::Pictures(vec![array]));
        }
        let pictures = meaning.items().iter().filter(|item| item.is_picture());
        let pictures: Vec<&Array> = pictures.filter_map(Item::array).filter(is_drawable).collect();
        if !pictures.is_empty() {
            return Some(Self::Pictures(pictures));
        }
        meaning.array().filter(|array| array.frame().is_some()).map(Self::Stack)
    }

    /// Any matrix too, as a heat map.
    pub fn of_any_array(meaning: &'m Meaning<'a>) -> Option<Self> {
        let matrix = meaning.array().filter(|array| array.as_image().is_some());
        Self::of(meaning).or(matrix.map(|array| Self::Pictures(vec![array])))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Pictures(pictures) => pictures.len(),
            Self::Stack(stack) => stack.shape[0] as usize,
        }
    }

    pub fn with_frame<T>(&self, index: usize, look: impl FnOnce(&Array) -> Result<T>) -> Result<T> {
        if index >= self.len() {
            return Err(Error::new(ErrorKind::NotFound, "the feature has no such picture"));
        }
        match self {
            Self::Pictures(pictures) => look(pictures[index]),
            Self::Stack(stack) => {
                let bytes = npy::bytes(stack)?;
                let frame_bytes = bytes.len() / self.len();
                look(&Array::raw(
                    stack.dtype,
                    &stack.shape[1..],
                    &bytes[index * frame_bytes..][..frame_bytes],
                ))
            }
        }
    }

    /// It has nothing drawn over it.
    pub fn shown(&self, feature: usize, guess: Option<usize>) -> ShownPicture {
        let dimensions = match self {
            Self::Pictures(pictures) => pictures[0].as_image(),
            Self::Stack(stack) => stack.frame().and_then(|frame| frame.as_image()),
        };
        let [height, width, _] = dimensions.expect("a film's frames can be drawn");
        let frames = self.len();
        ShownPicture {
            feature,
            guess,
            frames,
            width,
            height,
            boxes: Vec::new(),
            has_masks: false,
            mask_classes: Vec::new(),
        }
    }
}

impl BrowsedDataset {
    /// A feature's pictures, as it is stated or else by its likeliest guess.
    pub(super) fn picture_at(&self, reading: &Reading, position: usize) -> Result<Option<ShownPicture>> {
        if let Some(film) = Film::of(&reading.meanings[position]) {
            return Ok(Some(film.shown(position, None)));
        }
        if self.guess_at(reading, position)?.is_none() {
            return Ok(None);
        }
        self.with_guess(reading, position, 0, |meaning| {
            Ok(Film::of(meaning).map(|film| film.shown(position, Some(0))))
        })
    }

    /// Adds the boxes and masks that belong to it.
    pub(super) fn annotate(&self, picture: &mut ShownPicture, reading: &Reading) {
        let scene = self.scene_of(reading, picture.feature);
        if scene.picture != Some(picture.feature) {
            return;
        }
        for object in scene.boxes.iter().flatten().take(MOST_BOXES) {
            let class = ColouredClass::of(&object.class, scene.box_class_key, self.rules());
            picture.boxes.push(ShownBox { corners: object.corners, class });
        }
        picture.has_masks = scene.segmentation.is_some() || scene.instance_masks.is_some();
        if let Some(feature) = scene.segmentation
            && let Some(map) = reading.meanings[feature].array()
        {
            let key = reading.message.features[feature].key;
            // Whoever asks for the tinted picture is told why a map does not decode.
            for class in annotate::classes_in(map).unwrap_or_default().iter().take(MOST_BOXES) {
                picture.mask_classes.push(ColouredClass::of(class, key, self.rules()));
            }
        }
    }

    /// The scene in which this feature is the picture, if it can be one.
    pub(super) fn scene_of<'a>(&self, reading: &Reading<'a>, position: usize) -> Scene<'a> {
        let Reading { message, meanings, scene } = reading;
        if scene.picture == Some(position) {
            return Scene::of(message, meanings, self.rules());
        }
        let image_key = Some(key_text(message.features[position].key).into());
        Scene::of(message, meanings, &Rules { image_key, ..self.rules().clone() })
    }

    /// It waits for the guesses only if the feature is undescribed.
    pub(super) fn guess_at(&self, reading: &Reading, position: usize) -> Result<Option<&KeyGuess>> {
        if !is_undescribed(reading, position) {
            return Ok(None);
        }
        Ok(self.table.dataset().guesser.guesses()?.of_key(reading.message.features[position].key))
    }

    pub(super) fn with_guess<T>(
        &self,
        reading: &Reading,
        position: usize,
        rank: usize,
        look: impl FnOnce(&Meaning) -> Result<T>,
    ) -> Result<T> {
        let missing = || Error::new(ErrorKind::NotFound, "the feature has no such guess");
        let of_key = self.guess_at(reading, position)?.ok_or_else(missing)?;
        let guess = of_key.ranked().nth(rank).ok_or_else(missing)?;
        let hint = Hint::new(&of_key.hint.key, &guess.spec(), HintSource::Guess).map_err(Error::input)?;
        let rules = Rules::default().with_hints(vec![hint]);
        look(&interpret(&reading.message, &reading.message.features[position], &rules))
    }

    pub(super) fn with_meaning<T>(
        &self,
        FeatureChoice { row, position, guess }: FeatureChoice,
        look: impl FnOnce(&Reading, &Meaning) -> Result<T>,
    ) -> Result<T> {
        let record = self.load(row)?;
        record.require_intact()?;
        let outcome = record.with_reading(|reading| match (reading.meanings.get(position), guess) {
            (None, _) => Err(Error::new(ErrorKind::NotFound, "it has no such feature")),
            (Some(meaning), None) => look(reading, meaning),
            (Some(_), Some(rank)) => {
                self.with_guess(reading, position, rank, |meaning| look(reading, meaning))
            }
        });
        outcome.map_err(|error| error.about(record.name()))
    }
}
