//! Sorting the files that were found into TFRecords and the rest.
//!
//! Content decides where it can. Where it cannot, because a file is empty, starts with damage or was
//! not looked into, the file's name and its neighbours do. A file that was expected to be data and is
//! not taken counts as lost, and the user hears of it; any other is passed over in silence.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use super::file_name::FileName;
use super::inventory::{Candidate, Kin};
use super::probe::Probe;
use super::rejection::{RejectedFile, Rejection};
use crate::container::{Format, may_hold_frames};
use crate::error::Error;
use crate::source::{Unreadable, UnreadableKind, name_of};

/// Some tools write a schema beside their data, as a TFRecord with one of these endings.
const DESCRIPTION_EXTENSIONS: [&str; 2] = ["spec", "pb"];

#[derive(Default)]
pub struct Sifted<'a> {
    pub data: Vec<&'a Candidate>,
    /// They have the name of TFRecords beside them, in another format.
    pub twins: Vec<&'a Candidate>,
    /// Passing these over may lose data.
    pub lost: Vec<RejectedFile>,
    pub unrelated: Vec<RejectedFile>,
}

enum FileVerdict {
    Data,
    Twin,
    Lost(Rejection),
    Unrelated(Rejection),
}

pub fn sift<'a>(candidates: &'a [Candidate], probes: Vec<Probe>, unreadable: &[Unreadable]) -> Sifted<'a> {
    let sure_data = SureData::among(candidates, &probes);
    let mut sifted =
        Sifted { lost: unreadable.iter().filter_map(as_lost_data).collect(), ..Sifted::default() };
    for (candidate, probe) in candidates.iter().zip(probes) {
        let rejected = |reason| RejectedFile { path: candidate.source.path().into(), reason };
        match sure_data.judge(candidate, probe) {
            FileVerdict::Data => sifted.data.push(candidate),
            FileVerdict::Twin => sifted.twins.push(candidate),
            FileVerdict::Lost(reason) => sifted.lost.push(rejected(reason)),
            FileVerdict::Unrelated(reason) => sifted.unrelated.push(rejected(reason)),
        }
    }
    sifted
}

/// None if its name says that it is no data.
fn as_lost_data(Unreadable { path, kind, cause }: &Unreadable) -> Option<RejectedFile> {
    let path = match kind {
        // The message shows a folder with a slash at its end.
        UnreadableKind::Folder if !path.ends_with("lost+found") => path.join(""),
        UnreadableKind::Other if FileName::parse(&name_of(path)).says_tfrecord() => path.clone(),
        _ => return None,
    };
    Some(RejectedFile { path, reason: Rejection::Unreadable(cause.clone()) })
}

/// Where the files are that are data on their own evidence. They vouch for their kin.
#[derive(Default)]
struct SureData<'a> {
    kin: BTreeSet<Kin<'a>>,
    folders: BTreeSet<&'a Path>,
    /// Of those that are TFRecords as TensorFlow writes them.
    usual_stems: BTreeSet<PlacedStem<'a>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PlacedStem<'a> {
    folder: &'a Path,
    stem: &'a str,
}

impl<'a> PlacedStem<'a> {
    fn of(candidate: &'a Candidate) -> Self {
        Self { folder: candidate.folder(), stem: &candidate.name.stem }
    }
}

/// Its content decides, if that has been seen.
fn is_unusual(candidate: &Candidate, probe: &Probe) -> bool {
    match probe {
        Probe::Saw(format) if format.holds_records() => !format.is_usual(),
        _ => candidate.name.says_unusual_format(),
    }
}

impl<'a> SureData<'a> {
    fn among(candidates: &'a [Candidate], probes: &[Probe]) -> Self {
        let mut sure_data = Self::default();
        for (candidate, probe) in candidates.iter().zip(probes) {
            let is_sure = match probe {
                Probe::Saw(format) if format.holds_records() => !may_be_a_description(candidate),
                Probe::Skipped => candidate.name.says_tfrecord(),
                Probe::Saw(_) | Probe::Failed(_) => false,
            };
            if is_sure {
                sure_data.kin.insert(candidate.kin());
                sure_data.folders.insert(candidate.folder());
                if !is_unusual(candidate, probe) {
                    sure_data.usual_stems.insert(PlacedStem::of(candidate));
                }
            }
        }
        sure_data
    }

    fn judge(&self, candidate: &Candidate, probe: Probe) -> FileVerdict {
        let Candidate { name, is_named, .. } = candidate;
        let has_kin = self.kin.contains(&candidate.kin());
        let is_expected = has_kin || name.says_tfrecord() || (*is_named && !candidate.has_other_extension());
        let reject =
            |reason| if is_expected { FileVerdict::Lost(reason) } else { FileVerdict::Unrelated(reason) };

        if may_be_a_description(candidate) && self.folders.contains(candidate.folder()) {
            return reject(Rejection::Description);
        }
        // TFDS can keep each split in several formats, and an archive often stays beside what it held.
        let has_usual_twin =
            self.usual_stems.contains(&PlacedStem::of(candidate)) && candidate.name.says_unusual_format();
        if has_usual_twin && is_unusual(candidate, &probe) && !is_named {
            return FileVerdict::Twin;
        }
        match probe {
            Probe::Saw(Format::Records(_) | Format::Riegeli) => FileVerdict::Data,
            Probe::Saw(Format::Empty(_)) => {
                let is_all_there_is = is_expected && self.kin.is_empty();
                if has_kin || name.has_record_suffix || *is_named || is_all_there_is {
                    FileVerdict::Data
                } else {
                    FileVerdict::Unrelated(Rejection::Empty)
                }
            }
            Probe::Saw(Format::Unknown(codec)) => {
                // If the search fails, reading the file as data will say why.
                let may_hold_records =
                    || codec.is_some() || may_hold_frames(&candidate.source).unwrap_or(true);
                if has_kin || (name.says_tfrecord() && may_hold_records()) {
                    FileVerdict::Data
                } else {
                    reject(Rejection::NoHeader)
                }
            }
            Probe::Saw(Format::Other(format))
                if format.stands_for_missing_data() && candidate.needs_a_look() =>
            {
                FileVerdict::Lost(Rejection::OtherFormat(format))
            }
            Probe::Saw(Format::Other(format)) => reject(Rejection::OtherFormat(format)),
            Probe::Skipped if is_expected => FileVerdict::Data,
            Probe::Skipped => FileVerdict::Unrelated(Rejection::OtherName),
            Probe::Failed(error) if is_expected || candidate.needs_a_look() => {
                FileVerdict::Lost(unreadable(with_advice(error)))
            }
            Probe::Failed(error) => FileVerdict::Unrelated(unreadable(error)),
        }
    }
}

fn may_be_a_description(candidate: &Candidate) -> bool {
    candidate.name.has_extension(&DESCRIPTION_EXTENSIONS) && !candidate.is_named
}

fn unreadable(error: Error) -> Rejection {
    Rejection::Unreadable(error.without_subject().to_string())
}

fn with_advice(error: Error) -> Error {
    let is_denied = error.os_error().is_some_and(|cause| cause.kind() == io::ErrorKind::PermissionDenied);
    if is_denied { error.advise("check its permissions") } else { error }
}
