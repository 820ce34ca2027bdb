//! Generated datasets against a model of `arrays/`: every name, and any range of any file.

mod expected;
mod schema;

use std::collections::BTreeSet;
use std::ops::Range;

use expected::{Column, ExpectedFile, Row};
use fastrand::Rng;
use schema::{Cell, Count, Kind, List, NumberType, Size, Variant};
use tfr_mount::{ErrorKind, Node, Tree};

use crate::support::*;

const RANDOM_READS_PER_FILE: usize = 25;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Damage {
    None,
    Shown,
    Skipped,
}

/// All that decides a dataset. It is printed, so that a failure shows what to run again.
#[derive(Debug)]
struct Case {
    seed: u64,
    kinds: Vec<Kind>,
    records: usize,
    shards: usize,
    is_gzipped: bool,
    damage: Damage,
    has_small_cache: bool,
}

impl Case {
    /// Twelve seeds in a row give each kind of damage with and without gzip and a small cache.
    fn new(seed: u64, kinds: Vec<Kind>, records: usize, shards: usize) -> Self {
        let damage = [Damage::Shown, Damage::None, Damage::Skipped][seed as usize % 3];
        Self {
            seed,
            kinds,
            records,
            shards,
            damage,
            is_gzipped: seed % 2 == 1,
            has_small_cache: seed % 4 >= 2,
        }
    }

    fn open(&self, scratch: &Scratch) -> Tree {
        scratch.tree_with(|options| {
            options.skip_damaged = self.damage == Damage::Skipped;
            if self.has_small_cache {
                options.cache_size = 1 << 20;
            }
        })
    }

    /// Which records to damage. Enough are left for the required variants.
    fn damaged_records(&self, rng: &mut Rng) -> BTreeSet<usize> {
        let mut damaged = BTreeSet::new();
        if self.damage == Damage::None {
            return damaged;
        }
        // Mistakes gather at the ends, and where the scan starts a new chunk.
        for edge in [0, self.records - 1, 4095, 4096] {
            if edge < self.records && rng.bool() {
                damaged.insert(edge);
            }
        }
        for _ in 0..=self.records.ilog2() / 2 {
            damaged.insert(rng.usize(..self.records));
        }
        assert!(self.records - damaged.len() >= Variant::REQUIRED.len());
        damaged
    }

    /// Writes the shards, and returns what `arrays/` must hold.
    fn write(&self, scratch: &Scratch, rng: &mut Rng) -> Vec<ExpectedFile> {
        let mut columns = Vec::new();
        for (index, &kind) in self.kinds.iter().enumerate() {
            columns.push(Column { key: key(index, kind), kind, rows: Vec::new() });
        }

        let damaged = self.damaged_records(rng);
        let mut required_variants = Variant::REQUIRED.into_iter();
        let mut shards = vec![Vec::new(); self.shards];
        for record in 0..self.records {
            let is_damaged = damaged.contains(&record);
            let required = if is_damaged { None } else { required_variants.next() };
            let mut cells = Vec::new();
            for kind in &self.kinds {
                let variant = required.unwrap_or_else(|| Variant::random(rng));
                cells.push(kind.draw(variant, rng));
            }

            let mut frame = framed([payload(&columns, &cells)]);
            if is_damaged {
                // The header stays whole, so neighbouring damaged records do not merge.
                let spoilt = rng.usize(header(0).len()..frame.len());
                frame[spoilt] ^= 1;
            }
            shards[record * self.shards / self.records].extend(frame);

            if is_damaged && self.damage == Damage::Skipped {
                continue;
            }
            for (column, cell) in columns.iter_mut().zip(cells) {
                column.rows.push(if is_damaged { Row::Damaged } else { Row::Sound(cell) });
            }
        }

        for (index, frames) in shards.into_iter().enumerate() {
            let bytes = if self.is_gzipped { gzip(&frames) } else { frames };
            scratch.write(&format!("data/d-{index:05}-of-{:05}", self.shards), bytes);
        }
        columns.iter().flat_map(Column::files).collect()
    }

    fn check(&self) {
        println!("{self:?}");
        let mut rng = Rng::with_seed(self.seed);
        let scratch = Scratch::new();
        let files = self.write(&scratch, &mut rng);

        // Random reads come first, so that they cannot be served from what a whole read has made.
        check_random_reads(&self.open(&scratch), &files, &mut rng);

        // This tree starts from the scan that the first one saved.
        let tree = self.open(&scratch);
        check_listing(&tree, &files);
        for file in &files {
            check_whole(&tree.node(&file.path), file);
        }
    }
}

fn key(index: usize, kind: Kind) -> String {
    match kind {
        Kind::VariedMask(_) => format!("k{index}/mask"),
        _ if index % 3 == 2 => format!("nested/k{index}"),
        _ => format!("k{index}"),
    }
}

fn payload(columns: &[Column], cells: &[Cell]) -> Vec<u8> {
    let mut context = Vec::new();
    let mut feature_lists = Vec::new();
    for (column, cell) in columns.iter().zip(cells) {
        let Some(lists) = cell else { continue };
        if column.kind.is_steps() {
            feature_lists.push((column.key.as_str(), lists.iter().map(List::to_feature).collect()));
        } else {
            context.push((column.key.as_str(), lists[0].to_feature()));
        }
    }
    if feature_lists.is_empty() { example(context) } else { sequence(context, feature_lists) }
}

fn check_listing(tree: &Tree, files: &[ExpectedFile]) {
    let listed: BTreeSet<String> =
        tree.files("arrays").into_keys().filter(|path| !path.contains(".guess.")).collect();
    let expected = files.iter().filter(|file| file.is_listed).map(|file| file.path.clone()).collect();
    assert_eq!(listed, expected);
}

/// A read fails if it touches a hole, and otherwise gives the model's bytes, up to the file's end.
fn check_read(node: &Node, file: &ExpectedFile, range: Range<usize>) {
    let path = &file.path;
    let outcome = node.read(range.start as u64, range.len());
    let touched_hole = file.holes.iter().find(|hole| hole.start < range.end && range.start < hole.end);
    if let Some(hole) = touched_hole {
        let kind = outcome.err().map(|error| error.kind());
        assert_eq!(kind, Some(ErrorKind::Damaged), "{path}: {range:?} touches the damaged {hole:?}");
        return;
    }

    let actual = outcome.unwrap_or_else(|error| panic!("{path}: {range:?}: {error}"));
    let size = file.bytes.len();
    let expected = &file.bytes[range.start.min(size)..range.end.min(size)];
    if actual != expected {
        let same = actual.iter().zip(expected).take_while(|(ours, model)| ours == model).count();
        let excerpt = |bytes: &[u8]| bytes[same..bytes.len().min(same + 48)].escape_ascii().to_string();
        panic!(
            "{path}: {range:?} differs from byte {}:\n  read {}\n  want {}",
            range.start + same,
            excerpt(&actual),
            excerpt(expected)
        );
    }
}

fn check_whole(node: &Node, file: &ExpectedFile) {
    let size = file.bytes.len();
    assert_eq!(node.size().unwrap(), size as u64, "{}", file.path);
    check_read(node, file, 0..size + 1);

    let mut start = 0;
    for hole in &file.holes {
        if start < hole.start {
            check_read(node, file, start..hole.start);
        }
        check_read(node, file, hole.start..hole.start + 1);
        check_read(node, file, hole.end - 1..hole.end);
        start = hole.end;
    }
    check_read(node, file, start..size + 1);

    // In order and in the kernel's portions, which is what starts reading ahead.
    const PORTION: usize = 128 << 10;
    for start in (0..size).step_by(PORTION) {
        check_read(node, file, start..start + PORTION);
    }
}

fn random_range(file: &ExpectedFile, rng: &mut Rng) -> Range<usize> {
    const PAGE: usize = 4096;
    let size = file.bytes.len();
    let anywhere = rng.usize(..size + 8);
    // Short reads are as likely as long ones.
    let longest = 1 << rng.u32(..=size.ilog2());
    let length = rng.usize(1..=longest);
    let hole = rng.choice(&file.holes);
    match (rng.u8(..6), hole) {
        (0, Some(hole)) => hole.end..hole.end + length,
        (1, Some(hole)) if hole.start > 0 => hole.start.saturating_sub(length)..hole.start,
        (2, _) => {
            let start = anywhere / PAGE * PAGE;
            start..start + length.next_multiple_of(PAGE)
        }
        _ => anywhere..anywhere + length,
    }
}

fn check_random_reads(tree: &Tree, files: &[ExpectedFile], rng: &mut Rng) {
    let nodes: Vec<Node> = files.iter().map(|file| tree.node(&file.path)).collect();
    for _ in 0..RANDOM_READS_PER_FILE * files.len() {
        let index = rng.usize(..files.len());
        check_read(&nodes[index], &files[index], random_range(&files[index], rng));
    }
}

#[test]
fn random_schemas_match_the_model() {
    for seed in 0..48 {
        let mut rng = Rng::with_seed(seed);
        let mut kinds = Kind::one_of_each(&mut rng);
        rng.shuffle(&mut kinds);
        kinds.truncate(rng.usize(1..=kinds.len()));
        // A record with no feature at all would not be known for an Example.
        kinds.push(Kind::Single(NumberType::Int));
        Case::new(seed, kinds, rng.usize(8..60), rng.usize(1..5)).check();
    }
}

#[test]
fn thousands_of_records_match_the_model() {
    for seed in 0..4 {
        let mut rng = Rng::with_seed(seed);
        let mut kinds = Kind::one_of_each(&mut rng);
        kinds.retain(|kind| !kind.has_pictures());
        rng.shuffle(&mut kinds);
        kinds.truncate(4);
        kinds.push(Kind::Single(NumberType::Int));
        // Beside a wide feature, the scan keeps a copy of the narrow ones and reads come from that.
        kinds.push(Kind::Opaque(if seed < 2 { Count::Always(400) } else { Count::UpTo(800) }));
        if seed == 0 {
            kinds.push(Kind::VariedMask(Size { width: 2, height: 2 }));
        }
        let shards = if seed == 2 { 2 } else { 1 };
        Case::new(seed, kinds, rng.usize(8300..9000), shards).check();
    }
}

#[test]
fn long_rows_of_numbers_and_bytes_match_the_model() {
    let schemas = [
        vec![Kind::Vector(NumberType::Float, Count::Always(70_001)), Kind::Opaque(Count::UpTo(1_300_000))],
        vec![Kind::Vector(NumberType::Int, Count::UpTo(50_000)), Kind::Optional(NumberType::Float)],
        vec![
            Kind::EvenSteps { number: NumberType::Float, steps: Count::UpTo(300), width: 333 },
            Kind::OpaqueSteps { most_steps: 40, bytes: 30_001 },
        ],
        vec![Kind::RaggedSteps { number: NumberType::Int, steps: Count::UpTo(20_000) }, Kind::Line],
    ];
    for (seed, mut kinds) in (0..).zip(schemas) {
        kinds.push(Kind::Single(NumberType::Int));
        Case::new(seed, kinds, 10, 2).check();
    }
}

#[test]
fn long_rows_of_pictures_match_the_model() {
    let large = Size { width: 301, height: 250 };
    let frame = Size { width: 75, height: 61 };
    let schemas = [
        vec![Kind::Picture(large), Kind::PictureSteps { size: frame, steps: Count::UpTo(25) }],
        vec![Kind::PictureList { size: frame, count: 12 }],
        vec![Kind::VariedMask(large)],
    ];
    for (seed, mut kinds) in (0..).zip(schemas) {
        kinds.push(Kind::Single(NumberType::Int));
        Case::new(seed, kinds, 8, 1).check();
    }
}
