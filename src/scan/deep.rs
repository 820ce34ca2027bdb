//! `tfr check --deep`: decoding every picture, and finding identical records.

use crate::runtime::sync::Mutex;
use xxhash_rust::xxh3::Xxh3;

use super::problems::Tally;
use super::{Problem, Report, Scan};
use crate::error::Result;
use crate::meaning::{Data, interpret_all};
use crate::message::Message;
use crate::render::npy;
use crate::runtime::{in_parallel, limits, text};

/// A record's hash and whereabouts. They sort so that identical records are neighbours, the earliest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Print {
    hash: [u64; 2],
    dataset: u32,
    member: u32,
    record: u64,
}

/// Adds to each named scan's report.
pub fn check(scans: &[(String, Scan)], reports: &mut [Report]) -> Result<()> {
    let total: u64 = scans.iter().map(|(_, scan)| scan.stats.records).sum();
    let compares = total <= limits::COMPARED_RECORDS;
    if !compares {
        log::warn!(
            "identical records are not looked for among more than {}",
            text::grouped(limits::COMPARED_RECORDS)
        );
    }
    let prints = Mutex::new(Vec::with_capacity(if compares { total as usize } else { 0 }));
    for (dataset, ((_, scan), report)) in (0..).zip(scans.iter().zip(&mut *reports)) {
        let (undecodable, meters) = (Mutex::new(Tally::default()), &scan.dataset.runtime.meters);
        meters.bytes_to_scan.add(scan.dataset.stored_bytes());
        in_parallel(scan.dataset.runtime.cores, scan.slices(), |slice| {
            let (member, mut tally, mut found) = (slice.member() as u32, Tally::default(), Vec::new());
            slice.each_message(|row, message| {
                let Some(message) = message else { return };
                found.extend(compares.then(|| Print {
                    hash: hash(message),
                    dataset,
                    member,
                    record: row.record,
                }));
                decode_pictures(scan, message, |cause| tally.add(row.record, || cause));
            })?;
            meters.scanned_bytes.add(slice.shard().file_bytes_of(&slice.records));
            undecodable.lock().merge(tally, member);
            prints.lock().append(&mut found);
            Ok(())
        })?;
        if let tally @ Tally { count: 1.., .. } = undecodable.into_inner() {
            scan.add_tally(report, Problem::UndecodablePicture, &tally, None);
        }
    }
    let mut prints = prints.into_inner();
    prints.sort_unstable();
    let mut twins = vec![Tally::default(); scans.len()];
    for group in prints.chunk_by(|a, b| a.hash == b.hash).filter(|group| group.len() > 1) {
        let ((name, scan), first) = (&scans[group[0].dataset as usize], group[0]);
        for twin in &group[1..] {
            let (mut one, file) =
                (Tally::default(), scan.dataset.shards[first.member as usize].source.name());
            let split = if twin.dataset == first.dataset { String::new() } else { format!(", in {name}") };
            one.add(twin.record, || format!("identical to record {} of {file}{split}", first.record));
            twins[twin.dataset as usize].merge(one, twin.member);
        }
    }
    for (((_, scan), report), tally) in
        scans.iter().zip(reports).zip(twins).filter(|(_, tally)| tally.count > 0)
    {
        scan.add_tally(report, Problem::Duplicate, &tally, None);
    }
    Ok(())
}

/// Of keys and values, because writers put the same entries in different orders.
fn hash(message: &Message) -> [u64; 2] {
    let (mut hasher, mut packed) = (Xxh3::new(), Vec::new());
    for feature in &message.features {
        hasher.update(&[feature.key.len(), feature.value.lists().len()].map(usize::to_le_bytes).concat());
        hasher.update(feature.key);
        for list in feature.value.lists() {
            packed.clear();
            list.pack(&mut packed);
            hasher.update(
                &[list.kind().map_or(0, |kind| kind as usize + 1), packed.len()]
                    .map(usize::to_le_bytes)
                    .concat(),
            );
            hasher.update(&packed);
        }
    }
    let hash = hasher.digest128();
    [(hash >> 64) as u64, hash as u64]
}

fn decode_pictures(scan: &Scan, message: &Message, mut report: impl FnMut(String)) {
    for (feature, meaning) in message.features.iter().zip(interpret_all(message, &scan.dataset.rules)) {
        let pictures = meaning.arrays().filter(|array| matches!(array.data, Data::Picture(..)));
        for error in pictures.filter_map(|picture| npy::bytes(picture).err()) {
            report(format!("{}: {error}", text::excerpt(feature.key, 80)));
        }
    }
}
