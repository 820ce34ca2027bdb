//! `tfr check --deep`: decoding every picture, and finding identical records and like pictures.

use xxhash_rust::xxh3::Xxh3;

use super::dataset_scan::Scan;
use super::likeness::{HashIndex, PictureHash};
use super::problem::{Problem, Tally};
use super::report::Report;
use crate::error::Result;
use crate::meaning::picture::jpeg::Ending;
use crate::meaning::{Data, PictureFormat, Reading};
use crate::message::{Arena, Message};
use crate::render::pixels::{self, Fault};
use crate::runtime::sync::Mutex;
use crate::runtime::{in_parallel, limits, text};

/// A dataset that has been scanned, and what was found in it.
pub struct CheckedDataset {
    /// Its path in the tree.
    pub name: String,
    pub scan: Scan,
    pub report: Report,
}

/// A record of one of the datasets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RecordPlace {
    dataset: u32,
    shard: u32,
    record: u64,
}

/// They sort so that identical records are neighbours, the earliest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct HashedRecord {
    hash: [u8; 16],
    place: RecordPlace,
}

struct HashedPicture {
    hash: PictureHash,
    place: RecordPlace,
}

/// What is gathered of all records, to compare them. Each is None if it is not wanted.
struct Hashes {
    of_records: Option<Mutex<Vec<HashedRecord>>>,
    of_main_pictures: Option<Mutex<Vec<HashedPicture>>>,
}

/// What decoding every picture finds.
#[derive(Default)]
struct PictureFindings {
    undecodable: Tally,
    damaged: Tally,
    faulty: Tally,
}

/// Adds to each dataset's report.
pub fn check_deeply(datasets: &mut [CheckedDataset]) -> Result<()> {
    let records: u64 = datasets.iter().map(|dataset| dataset.scan.records).sum();
    let compares = records <= limits::COMPARED_RECORDS;
    if !compares {
        let limit = text::grouped(limits::COMPARED_RECORDS);
        log::warn!("identical records and like pictures are not looked for among more than {limit}");
    }
    let hashes = Hashes {
        of_records: compares.then(|| Mutex::new(Vec::with_capacity(records as usize))),
        of_main_pictures: (compares && datasets.len() > 1).then(Mutex::default),
    };
    for (position, dataset) in datasets.iter_mut().enumerate() {
        let pictures = read_deeply(&dataset.scan, position as u32, &hashes)?;
        dataset.report.add_tally(&dataset.scan, Problem::UndecodablePicture, &pictures.undecodable, None);
        dataset.report.add_tally(&dataset.scan, Problem::DamagedPicture, &pictures.damaged, None);
        dataset.report.add_tally(&dataset.scan, Problem::FaultyPicture, &pictures.faulty, None);
    }
    if let Some(hashes) = hashes.of_records {
        let duplicates = find_duplicates(hashes.into_inner(), datasets);
        report_all(Problem::Duplicate, duplicates, datasets);
    }
    if let Some(hashes) = hashes.of_main_pictures {
        let near_duplicates = find_like_pictures(hashes.into_inner(), datasets);
        report_all(Problem::NearDuplicate, near_duplicates, datasets);
    }
    Ok(())
}

fn report_all(problem: Problem, tallies: Vec<Tally>, datasets: &mut [CheckedDataset]) {
    for (dataset, tally) in datasets.iter_mut().zip(tallies) {
        dataset.report.add_tally(&dataset.scan, problem, &tally, None);
    }
}

/// Hashes each record if that is wanted, and decodes its pictures.
fn read_deeply(scan: &Scan, dataset: u32, hashes: &Hashes) -> Result<PictureFindings> {
    let runtime = &scan.dataset.runtime;
    let rules = &scan.dataset.rules;
    runtime.meters.bytes_to_scan.add(scan.dataset.stored_bytes());
    let all_findings = Mutex::new(PictureFindings::default());
    in_parallel(runtime.cores, scan.chunks.iter(), |chunk| {
        let shard = chunk.shard as u32;
        let mut findings = PictureFindings::default();
        scan.shard_of(chunk).read(chunk.entry.records.clone(), |record, payload| {
            // The scan has reported the damage.
            let Ok(payload) = payload else { return Ok(()) };
            let arena = Arena::default();
            let reading = Reading::of(rules.parse(&payload, &arena), rules);
            let place = RecordPlace { dataset, shard, record };
            if let Some(hashes) = &hashes.of_records {
                let hash = hash(&reading.message);
                hashes.lock().push(HashedRecord { hash, place });
            }
            if let Some(hashes) = &hashes.of_main_pictures
                && let Some(hash) = hash_of_main_picture(&reading)?
            {
                hashes.lock().push(HashedPicture { hash, place });
            }
            decode_pictures(&reading, record, &mut findings);
            Ok(())
        })?;
        runtime.meters.scanned_bytes.add(scan.shard_of(chunk).file_bytes_of(&chunk.entry.records));
        let mut all_findings = all_findings.lock();
        all_findings.undecodable.merge(findings.undecodable, shard);
        all_findings.damaged.merge(findings.damaged, shard);
        all_findings.faulty.merge(findings.faulty, shard);
        Ok(())
    })?;
    Ok(all_findings.into_inner())
}

/// For each dataset, its records that equal an earlier one.
fn find_duplicates(mut hashes: Vec<HashedRecord>, datasets: &[CheckedDataset]) -> Vec<Tally> {
    hashes.sort_unstable();
    let mut duplicates = vec![Tally::default(); datasets.len()];
    for identical in hashes.chunk_by(|left, right| left.hash == right.hash) {
        let original = identical[0].place;
        for HashedRecord { place, .. } in &identical[1..] {
            let cause = format!("identical to {}", original.as_seen_from(*place, datasets));
            place.count_in(&mut duplicates, cause);
        }
    }
    duplicates
}

/// For each dataset, its pictures that look like one of an earlier dataset.
fn find_like_pictures(mut hashes: Vec<HashedPicture>, datasets: &[CheckedDataset]) -> Vec<Tally> {
    hashes.sort_unstable_by_key(|picture| picture.place);
    let mut tallies = vec![Tally::default(); datasets.len()];
    let mut earlier = HashIndex::<RecordPlace>::new();
    for of_dataset in hashes.chunk_by(|left, right| left.place.dataset == right.place.dataset) {
        for HashedPicture { hash, place } in of_dataset {
            if let Some(other) = earlier.nearest(*hash) {
                let cause =
                    format!("its picture looks like that of {}", other.as_seen_from(*place, datasets));
                place.count_in(&mut tallies, cause);
            }
        }
        for picture in of_dataset {
            earlier.add(picture.hash, picture.place);
        }
    }
    tallies
}

impl RecordPlace {
    fn as_seen_from(self, other: Self, datasets: &[CheckedDataset]) -> String {
        let home = &datasets[self.dataset as usize];
        let origin = home.scan.dataset.shards[self.shard as usize].origin(self.record);
        let name = format!("record {} of {}", origin.record, origin.shard.source.name());
        if other.dataset == self.dataset { name } else { format!("{name}, in {}", home.name) }
    }

    /// Records may come in any order, because merging sorts them.
    fn count_in(self, tallies: &mut [Tally], cause: String) {
        let mut tally = Tally::default();
        tally.add(self.record, || cause);
        tallies[self.dataset as usize].merge(tally, self.shard);
    }
}

/// One that does not decode has none, and is reported for that.
fn hash_of_main_picture(reading: &Reading) -> Result<Option<PictureHash>> {
    let Some(pixels) = reading.scene.picture.and_then(|feature| reading.meanings[feature].array()) else {
        return Ok(None);
    };
    match PictureHash::of(pixels) {
        Err(error) if !error.is_impatience() => Ok(None),
        outcome => outcome,
    }
}

/// Of keys and values, because writers put the same entries in different orders.
fn hash(message: &Message) -> [u8; 16] {
    let mut hasher = Xxh3::new();
    let mut packed = Vec::new();
    for feature in &message.features {
        hasher.update(&feature.key.len().to_le_bytes());
        hasher.update(feature.key);
        hasher.update(&feature.value.lists().len().to_le_bytes());
        for list in feature.value.lists() {
            packed.clear();
            list.pack(&mut packed);
            hasher.update(&[list.kind().map_or(u8::MAX, |kind| kind as u8)]);
            hasher.update(&packed.len().to_le_bytes());
            hasher.update(&packed);
        }
    }
    hasher.digest128().to_le_bytes()
}

fn decode_pictures(Reading { message, meanings, .. }: &Reading, record: u64, findings: &mut PictureFindings) {
    for (position, meaning) in meanings.iter().enumerate() {
        if message.is_restated(position) {
            continue;
        }
        let key = || text::excerpt(message.features[position].key, 80);
        for array in meaning.arrays() {
            let Data::Picture(picture, file) = &array.data else { continue };
            let is_reported_by_scan =
                picture.format == PictureFormat::Jpeg && Ending::of(file) == Ending::CutShort;
            if is_reported_by_scan {
                continue;
            }
            match pixels::forgiven_fault(array, picture, file) {
                Ok(None) => {}
                Ok(Some(Fault::Harmless(cause))) => {
                    findings.faulty.add(record, || format!("{}: {cause}", key()))
                }
                Ok(Some(Fault::Damage(cause))) => {
                    findings.damaged.add(record, || format!("{}: {cause}", key()))
                }
                Err(error) => findings.undecodable.add(record, || format!("{}: {error}", key())),
            }
        }
    }
}
