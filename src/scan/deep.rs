//! `tfr check --deep`: decoding every picture, and finding identical records.

use xxhash_rust::xxh3::Xxh3;

use super::dataset_scan::Scan;
use super::problem::{Problem, Tally};
use super::report::Report;
use crate::error::Result;
use crate::meaning::picture::jpeg::Ending;
use crate::meaning::{Data, PictureFormat, Rules, interpret_all};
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

/// They sort so that identical records are neighbours, the earliest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct HashedRecord {
    hash: [u8; 16],
    dataset: u32,
    shard: u32,
    record: u64,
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
    let hashes =
        (records <= limits::COMPARED_RECORDS).then(|| Mutex::new(Vec::with_capacity(records as usize)));
    if hashes.is_none() {
        let limit = text::grouped(limits::COMPARED_RECORDS);
        log::warn!("identical records are not looked for among more than {limit}");
    }
    for (position, dataset) in datasets.iter_mut().enumerate() {
        let pictures = read_deeply(&dataset.scan, position as u32, hashes.as_ref())?;
        dataset.report.add_tally(&dataset.scan, Problem::UndecodablePicture, &pictures.undecodable, None);
        dataset.report.add_tally(&dataset.scan, Problem::DamagedPicture, &pictures.damaged, None);
        dataset.report.add_tally(&dataset.scan, Problem::FaultyPicture, &pictures.faulty, None);
    }
    if let Some(hashes) = hashes {
        let duplicates = find_duplicates(hashes.into_inner(), datasets);
        for (dataset, tally) in datasets.iter_mut().zip(duplicates) {
            dataset.report.add_tally(&dataset.scan, Problem::Duplicate, &tally, None);
        }
    }
    Ok(())
}

/// Hashes each record if that is wanted, and decodes its pictures.
fn read_deeply(
    scan: &Scan,
    dataset: u32,
    hashes: Option<&Mutex<Vec<HashedRecord>>>,
) -> Result<PictureFindings> {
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
            let message = rules.parse(&payload, &arena);
            if let Some(hashes) = hashes {
                let hash = hash(&message);
                hashes.lock().push(HashedRecord { hash, dataset, shard, record });
            }
            decode_pictures(&message, rules, record, &mut findings);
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
        let original = identical[0];
        for copy in &identical[1..] {
            let home = &datasets[original.dataset as usize];
            let file = home.scan.dataset.shards[original.shard as usize].source.name();
            let mut cause = format!("identical to record {} of {file}", original.record);
            if copy.dataset != original.dataset {
                cause += &format!(", in {}", home.name);
            }
            // Copies come in the order of their hashes, and only merging sorts them by record.
            let mut tally = Tally::default();
            tally.add(copy.record, || cause);
            duplicates[copy.dataset as usize].merge(tally, copy.shard);
        }
    }
    duplicates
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

fn decode_pictures(message: &Message, rules: &Rules, record: u64, findings: &mut PictureFindings) {
    for (position, meaning) in interpret_all(message, rules).iter().enumerate() {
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
