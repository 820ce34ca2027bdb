//! What a gallery shows of each record. The scan knows that, except of some guesses.

use crate::error::Result;
use crate::message::{FeatureKey, Message};
use crate::render::media::Media;
use crate::runtime::patience;
use crate::scan::LabelledPicture;
use crate::table::{GuessedKey, Slice};
use crate::tree::record::GuessedMedia;

/// Makes a record's label file, if it has one.
pub type Labeller = dyn Fn(&LabelledPicture) -> Option<Vec<u8>> + Send + Sync;

pub enum Exhibit {
    /// The pictures, sounds or other well-known files under a key.
    Feature(FeatureKey),
    /// A key's values as they are guessed to be.
    Guess {
        key: FeatureKey,
        /// What every record with the key has, if the scan proves that. Else each must be read.
        media: Option<GuessedMedia>,
    },
    Annotated,
    /// The main picture.
    Picture,
    /// The main picture, where its boxes can be written out.
    PictureWithBoxes,
    Labels(Box<Labeller>),
}

/// What a record contributes to a gallery.
#[derive(Clone, Copy)]
pub(super) enum GalleryEntry {
    Absent,
    File {
        extension: &'static str,
        size: u64,
    },
    /// The feature has several values.
    Folder,
}

impl Exhibit {
    /// None unless the guess is of something to look at.
    pub(super) fn of_guess(guessed: &GuessedKey) -> Option<Self> {
        let media_of = |shape: &[u64]| GuessedMedia::of(&guessed.sketch(shape), guessed.guess());
        guessed.first_shape().and_then(media_of)?;
        let media = guessed.proven_shape().and_then(|shape| media_of(&shape));
        Some(Self::Guess { key: guessed.key().clone(), media })
    }

    /// One for each of the slice's rows.
    pub(super) fn entries(&self, slice: &Slice) -> Result<Vec<GalleryEntry>> {
        let mut entries = Vec::with_capacity(slice.rows.len());
        if let Self::Feature(key) = self {
            slice.each_sizes(key, |_, sizes| {
                entries.push(entry_of_media(sizes.and_then(|sizes| sizes.media)));
                Ok(())
            })?;
        } else if let Self::Guess { key, media: Some(media) } = self {
            slice.each_sizes(key, |_, sizes| {
                entries.push(entry_of_guess(sizes.map(|_| *media)));
                Ok(())
            })?;
        } else if let Self::Guess { key, media: None } = self {
            patience::slow()?;
            let guesses = slice.dataset().guesser.guesses()?;
            let media_in = |message: &Message| {
                let meaning = guesses.meaning(message, key.find_in(message)?)?;
                GuessedMedia::of(meaning.array()?, guesses.of_key(key.name())?)
            };
            slice.each_message(|_, message| {
                entries.push(entry_of_guess(message.and_then(media_in)));
                Ok(())
            })?;
        } else {
            slice.each_picture(|_, picture| {
                entries.push(picture.map_or(GalleryEntry::Absent, |picture| self.entry_of_picture(picture)));
                Ok(())
            })?;
        }
        debug_assert_eq!(entries.len(), slice.rows.len());
        Ok(entries)
    }

    fn entry_of_picture(&self, picture: &LabelledPicture) -> GalleryEntry {
        match self {
            Self::Annotated => match picture.annotated_size {
                Some(size) => GalleryEntry::File { extension: "png", size },
                None => GalleryEntry::Absent,
            },
            Self::Labels(make_labels) => match make_labels(picture) {
                Some(labels) => GalleryEntry::File { extension: "txt", size: labels.len() as u64 },
                None => GalleryEntry::Absent,
            },
            Self::PictureWithBoxes if picture.boxes.is_none() => GalleryEntry::Absent,
            Self::Picture | Self::PictureWithBoxes => {
                GalleryEntry::File { extension: picture.file_type.extension(), size: picture.size }
            }
            Self::Feature(_) | Self::Guess { .. } => unreachable!("a feature is shown by its sizes"),
        }
    }
}

fn entry_of_guess(media: Option<GuessedMedia>) -> GalleryEntry {
    media.map_or(GalleryEntry::Absent, |GuessedMedia { extension, size, .. }| GalleryEntry::File {
        extension,
        size,
    })
}

fn entry_of_media(media: Option<Media>) -> GalleryEntry {
    match media {
        Some(Media::File { file_type, size }) => {
            GalleryEntry::File { extension: file_type.extension(), size }
        }
        Some(Media::Folder) => GalleryEntry::Folder,
        None => GalleryEntry::Absent,
    }
}
