//! `arrays/`: each feature across all records.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::runtime::sync::Mutex;

use super::columns::{Column, Elements, Form};
use super::folder::{self, Plan};
use super::node::{Node, NodeKind, Place, View};
use super::pieces::{self, Section};
use super::subject::Subject;
use crate::error::{ErrorKind, Result};
use crate::meaning::{DType, Shape, names_a_mask};
use crate::render::npy;
use crate::render::resize::{Method, Resize};
use crate::runtime::limits;
use crate::scan::{Key, KeyStats, Nature, Scan};

pub(super) fn folder(subject: Subject) -> Node {
    folder::folder(move || {
        let (scan, mut plan, mut pictures) =
            (subject.scan()?, Plan::default(), BTreeMap::<u32, HashMap<String, Key>>::new());
        for (key, stats) in scan.stats.keys.iter().filter(|(_, stats)| stats.present > 0) {
            let (folder, stem) = plan.place(&key.name);
            for (extension, listed, node) in Feature::new(scan, key, stats).files() {
                plan.file(folder, &stem, extension, listed, node);
            }
            if stats.pictures > 0 {
                pictures.entry(folder).or_default().insert(stem.into(), key.clone());
            }
        }
        for (folder, keys) in pictures {
            plan.underlay(
                folder,
                Node::of(NodeKind::Folder, Resized { scan: scan.clone(), keys, opened: Mutex::default() }),
            );
        }
        Ok(plan)
    })
}

struct Feature<'a> {
    scan: &'a Arc<Scan>,
    key: &'a Key,
    stats: &'a KeyStats,
    elements: Elements,
}

/// A file's extension, whether it is listed, and the file.
type Offer = (&'static str, bool, Node);

impl<'a> Feature<'a> {
    fn new(scan: &'a Arc<Scan>, key: &'a Key, stats: &'a KeyStats) -> Self {
        let elements = match stats.nature() {
            Nature::Numbers(dtype) => Elements::Numbers(dtype),
            nature => nature.dtype().map_or(Elements::Bytes, Elements::Arrays),
        };
        Self { scan, key, stats, elements }
    }

    fn is_everywhere(&self, records: u64) -> bool {
        records == self.scan.stats.intact_records()
    }

    fn files(&self) -> Vec<Offer> {
        let (Self { stats, key, .. }, rows, dtype) = (self, self.scan.rows, self.elements.dtype());
        if stats.nature() == Nature::Text {
            let has_lines = self.is_everywhere(stats.lines);
            let json_size = stats.total.json + stats.present + 3 * (rows - stats.present);
            let lines = has_lines.then(|| (".txt", true, self.text(Form::Lines, stats.total.stored + rows)));
            return lines
                .into_iter()
                .chain([(".jsonl", !has_lines, self.text(Form::JsonLines, json_size))])
                .collect();
        }
        let (mut files, whole) = (Vec::new(), self.whole_shape());
        if let Some(shape) = &whole {
            let form = Form::Values(Some(shape.iter().product::<u64>() * dtype.size()));
            let extension = if self.elements == Elements::Bytes { ".bytes.npy" } else { ".npy" };
            files.push((extension, true, self.array(form, dtype, rows, shape)));
        }
        let is_single = matches!(self.elements, Elements::Numbers(_))
            && !stats.is_list
            && stats.length.max == 1
            && stats.dims().is_some_and(|dims| dims.len() < 2);
        if is_single {
            files.push((".filled.npy", whole.is_none(), self.array(Form::Filled, dtype, rows, &[])));
            files.push((".present.npy", whole.is_none(), self.array(Form::Present, DType::Bool, rows, &[])));
        }
        let listed = stats.is_list || whole.is_none() && !is_single;
        let row = self.row_shape().filter(|row| !row.contains(&0));
        let (total, per_row) =
            (self.elements.count(&stats.total), row.as_ref().map_or(1, |row| row.iter().product()));
        files.push((
            ".values.npy",
            listed,
            self.array(Form::Values(None), dtype, total / per_row, row.as_deref().unwrap_or_default()),
        ));
        if key.is_steps && row.is_none() {
            files.push((".offsets.npy", listed, self.offsets(Form::StepCounts, rows)));
            files.push((".step_offsets.npy", listed, self.offsets(Form::StepOffsets, stats.total.steps)));
        } else {
            files.push((".offsets.npy", listed, self.offsets(Form::Offsets(per_row), rows)));
        }
        // Grey pictures among coloured ones have an axis less.
        let of_pictures = (self.elements != Elements::Bytes && stats.pictures == stats.present).then_some(3);
        if let Some(rank @ 2..) =
            stats.dims().map(<[_]>::len).or(of_pictures).filter(|_| row.is_none() && !key.is_steps)
        {
            files.push((
                ".shapes.npy",
                listed,
                self.array(Form::Shapes(rank), DType::I64, rows, &[rank as u64]),
            ));
        }
        files
    }

    /// The size of opaque values, if they have one and are a step or a list entry each.
    fn opaque_size(&self) -> Option<u64> {
        let Self { stats, key, .. } = self;
        stats
            .value_size
            .fixed()
            .filter(|_| stats.kind().is_some() && (!key.is_steps || stats.step_length.fixed() == Some(1)))
    }

    /// The shape that the key has in every record, if there is one.
    fn whole_shape(&self) -> Option<Shape> {
        let stats = self.stats;
        let (shape, records): (Shape, _) = match self.elements {
            Elements::Bytes => ([stats.length.fixed()?, self.opaque_size()?][..].into(), stats.present),
            _ => (stats.fixed_dims(0)?, stats.shaped),
        };
        let is_a_list_of_one = shape.first() == Some(&1) && !stats.is_list;
        let drops_axis = is_a_list_of_one && (self.elements == Elements::Bytes || stats.origins.is_empty());
        self.is_everywhere(records).then(|| shape[usize::from(drops_axis)..].into())
    }

    /// The shape of a row of `KEY.values.npy`; None if only single elements can be laid end to end.
    fn row_shape(&self) -> Option<Shape> {
        let stats = self.stats;
        match self.elements {
            Elements::Bytes => self
                .opaque_size()
                .filter(|_| stats.is_list || stats.length.max > 1)
                .map(|size| [size][..].into()),
            Elements::Arrays(_) if stats.pictures == stats.shaped => stats.fixed_dims(0),
            _ if self.key.is_steps && stats.step_length.fixed().is_none() => None,
            _ => stats.fixed_dims(1),
        }
    }

    fn column(&self, form: Form) -> Section {
        Section::PerRecord(Box::new(Column { key: self.key.clone(), elements: self.elements, form }))
    }

    fn text(&self, form: Form, size: u64) -> Node {
        pieces::file(self.scan, vec![self.column(form)], Some(size))
    }

    fn array(&self, form: Form, dtype: DType, rows: u64, row: &[u64]) -> Node {
        let header = npy::header(dtype, &[&[rows], row].concat());
        let size = header.len() as u64 + rows * row.iter().product::<u64>() * dtype.size();
        pieces::file(self.scan, vec![Section::Fixed(header.into()), self.column(form)], Some(size))
    }

    /// A zero, then where each of `count` things ends.
    fn offsets(&self, form: Form, count: u64) -> Node {
        let head = [npy::header(DType::I64, &[count + 1]), vec![0; 8]].concat();
        let size = head.len() as u64 + 8 * count;
        pieces::file(self.scan, vec![Section::Fixed(head.into()), self.column(form)], Some(size))
    }

    fn resized(&self, width: u32, height: u32) -> Option<Node> {
        let stats = self.stats;
        let dtype = stats.picture_dtypes.first().copied().filter(|_| stats.picture_dtypes.len() == 1);
        let is_mask = names_a_mask(&self.key.name)
            || self.scan.dataset.rules.metadata.classes.contains_key(&self.key.name);
        let all_palettes = stats.palettes == stats.pictures;
        let (method, dtype, channels) = match dtype.zip(stats.channels.fixed()) {
            Some((dtype, channels)) if is_mask || all_palettes => (Method::Nearest, dtype, channels),
            Some((dtype, channels)) if stats.palettes == 0 => (Method::Bilinear, dtype, channels),
            _ => (Method::BilinearRgb, DType::U8, 3),
        };
        let has_channel_axis = channels > 1 || stats.dims().is_some_and(|dims| dims.len() == 3);
        let shape = &[height.into(), width.into(), channels][..2 + usize::from(has_channel_axis)];
        let size = shape.iter().product::<u64>() * dtype.size();
        let form = Form::Resized(Resize { width, height, method }, size);
        (shape[0] * shape[1] <= limits::PIXELS && size <= limits::EXPANDED_BYTES)
            .then(|| self.array(form, dtype, self.scan.rows, shape))
    }
}

/// `KEY.224x224.npy`, for any size and each of a folder's picture keys.
struct Resized {
    scan: Arc<Scan>,
    keys: HashMap<String, Key>,
    opened: Mutex<HashMap<String, Node>>,
}

impl View for Resized {
    fn lookup(self: Arc<Self>, _: Place, name: &str) -> Result<Node> {
        let make = || {
            let (stem, size) = name.strip_suffix(".npy")?.rsplit_once('.')?;
            let side = |digits: &str| {
                digits
                    .parse()
                    .ok()
                    .filter(|side: &u32| (1..=1 << 16).contains(side) && side.to_string() == digits)
            };
            let ((width, height), key) = (size.split_once('x')?, self.keys.get(stem)?);
            Feature::new(&self.scan, key, &self.scan.stats.keys[key]).resized(side(width)?, side(height)?)
        };
        let node = make().ok_or(ErrorKind::NotFound)?;
        Ok(self.opened.lock().entry(name.into()).or_insert(node).clone())
    }
}
