//! The files that docs/reference/layout.md promises for a feature, worked out with nothing from the product.

use std::ops::Range;

use image::RgbImage;

use super::schema::{Cell, Count, Kind, List, NumberType, Size};

/// A feature's part of one row of the dataset.
pub enum Row {
    Sound(Cell),
    Damaged,
}

pub struct ExpectedFile {
    pub path: String,
    pub is_listed: bool,
    /// With zeros in the holes.
    pub bytes: Vec<u8>,
    /// The bytes of the rows that cannot be read. They are in order, and none is empty.
    pub holes: Vec<Range<usize>>,
}

#[derive(Clone, Copy)]
struct DType {
    descr: &'static str,
    size: usize,
}

const INT64: DType = DType { descr: "<i8", size: 8 };
const FLOAT32: DType = DType { descr: "<f4", size: 4 };
const UINT8: DType = DType { descr: "|u1", size: 1 };
const BOOL: DType = DType { descr: "|b1", size: 1 };

fn npy_header(dtype: DType, shape: &[usize]) -> Vec<u8> {
    const PREFIX_BYTES: usize = 10;
    let dimensions: Vec<String> = shape.iter().map(usize::to_string).collect();
    let comma = if shape.len() == 1 { "," } else { "" };
    let tuple = format!("({}{comma})", dimensions.join(", "));
    let mut text = format!("{{'descr': '{}', 'fortran_order': False, 'shape': {tuple}, }}", dtype.descr);
    while !(PREFIX_BYTES + text.len() + 1).is_multiple_of(64) {
        text.push(' ');
    }
    text.push('\n');

    let mut header = b"\x93NUMPY\x01\x00".to_vec();
    header.extend((text.len() as u16).to_le_bytes());
    header.extend(text.bytes());
    header
}

impl ExpectedFile {
    fn listed(mut self) -> Self {
        self.is_listed = true;
        self
    }

    fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    fn push_int(&mut self, value: usize) {
        self.push(&(value as i64).to_le_bytes());
    }

    fn push_hole(&mut self, length: usize) {
        let start = self.bytes.len();
        self.bytes.resize(start + length, 0);
        self.holes.push(start..start + length);
    }
}

fn lists(cell: &Cell) -> &[List] {
    cell.as_deref().unwrap_or_default()
}

fn list_bytes(list: &List) -> Vec<u8> {
    let mut bytes = Vec::new();
    match list {
        List::Ints(values) => bytes.extend(values.iter().flat_map(|value| value.to_le_bytes())),
        List::Floats(values) => bytes.extend(values.iter().flat_map(|value| value.to_le_bytes())),
        List::Opaque(value) => bytes.extend_from_slice(value),
        List::Pictures(pictures) => {
            for picture in pictures {
                bytes.extend_from_slice(picture.as_raw());
            }
        }
        List::Texts(_) => unreachable!("text is no array"),
    }
    bytes
}

fn cell_bytes(cell: &Cell) -> Vec<u8> {
    lists(cell).iter().map(list_bytes).collect::<Vec<_>>().concat()
}

fn texts(cell: &Cell) -> &[String] {
    match lists(cell) {
        [List::Texts(texts)] => texts,
        _ => &[],
    }
}

fn only_picture(cell: &Cell) -> Option<&RgbImage> {
    match lists(cell) {
        [List::Pictures(pictures)] => pictures.first(),
        _ => None,
    }
}

fn picture_shape(size: Size) -> Vec<usize> {
    vec![size.height as usize, size.width as usize, 3]
}

/// Each new pixel is the old one under its middle.
fn resized_by_nearest(picture: &RgbImage, size: Size) -> RgbImage {
    RgbImage::from_fn(size.width, size.height, |x, y| {
        let old_x = (2 * x + 1) * picture.width() / (2 * size.width);
        let old_y = (2 * y + 1) * picture.height() / (2 * size.height);
        *picture.get_pixel(old_x, old_y)
    })
}

pub struct Column {
    pub key: String,
    pub kind: Kind,
    pub rows: Vec<Row>,
}

impl Column {
    pub fn files(&self) -> Vec<ExpectedFile> {
        match self.kind {
            Kind::Single(_) => {
                let whole = self.whole("npy", &[]).listed();
                vec![whole, self.filled(), self.present(), self.values(&[]), self.offsets(&[])]
            }
            Kind::Optional(_) => {
                vec![self.filled().listed(), self.present().listed(), self.values(&[]), self.offsets(&[])]
            }
            Kind::Vector(_, Count::Always(length)) => {
                vec![self.whole("npy", &[length]).listed(), self.values(&[]), self.offsets(&[])]
            }
            Kind::Opaque(Count::Always(length)) => {
                vec![self.whole("bytes.npy", &[length]).listed(), self.values(&[]), self.offsets(&[])]
            }
            Kind::Vector(_, Count::UpTo(_)) | Kind::Opaque(Count::UpTo(_)) => self.end_to_end(&[]),
            Kind::Line => vec![self.lines().listed(), self.json_lines()],
            Kind::Words => vec![self.json_lines().listed()],
            Kind::EvenSteps { steps, width, .. } => self.even_steps(steps, &[width]),
            Kind::OpaqueSteps { bytes, .. } => self.end_to_end(&[bytes]),
            Kind::PictureSteps { size, steps } => self.even_steps(steps, &picture_shape(size)),
            Kind::RaggedSteps { .. } => {
                let offsets = self.running_total(|cell| lists(cell).len());
                vec![self.values(&[]).listed(), offsets.listed(), self.step_offsets().listed()]
            }
            Kind::Picture(size) => {
                let shape = picture_shape(size);
                let whole = self.whole("npy", &shape).listed();
                // At its own size, a picture is unchanged by any filter.
                vec![whole, self.values(&shape), self.offsets(&shape), self.resized(size)]
            }
            Kind::VariedPicture(most) | Kind::VariedMask(most) => {
                let mut files = self.end_to_end(&[]);
                files.push(self.shapes().listed());
                files.push(self.resized(Size { width: most.width + 3, height: most.height - 1 }));
                files
            }
            Kind::PictureList { size, count } => {
                let shape = picture_shape(size);
                let whole = self.whole("npy", &[&[count], &shape[..]].concat()).listed();
                vec![whole, self.values(&shape), self.offsets(&shape)]
            }
        }
    }

    fn end_to_end(&self, item_shape: &[usize]) -> Vec<ExpectedFile> {
        vec![self.values(item_shape).listed(), self.offsets(item_shape).listed()]
    }

    fn even_steps(&self, steps: Count, step_shape: &[usize]) -> Vec<ExpectedFile> {
        let mut files = self.end_to_end(step_shape);
        if let Count::Always(steps) = steps {
            files.push(self.whole("npy", &[&[steps], step_shape].concat()).listed());
        }
        files
    }

    fn dtype(&self) -> DType {
        match self.kind {
            Kind::Single(number)
            | Kind::Optional(number)
            | Kind::Vector(number, _)
            | Kind::EvenSteps { number, .. }
            | Kind::RaggedSteps { number, .. } => match number {
                NumberType::Int => INT64,
                NumberType::Float => FLOAT32,
            },
            _ => UINT8,
        }
    }

    fn sound_cells(&self) -> impl Iterator<Item = &Cell> {
        self.rows.iter().filter_map(|row| match row {
            Row::Sound(cell) => Some(cell),
            Row::Damaged => None,
        })
    }

    fn unlisted_file(&self, extension: &str, start: Vec<u8>) -> ExpectedFile {
        let path = format!("arrays/{}.{extension}", self.key);
        ExpectedFile { path, is_listed: false, bytes: start, holes: Vec::new() }
    }

    /// An array with a row for each record. `make_row` gives None for a row that cannot be read.
    fn row_per_record(
        &self,
        extension: &str,
        dtype: DType,
        row_shape: &[usize],
        make_row: impl Fn(&Cell) -> Option<Vec<u8>>,
    ) -> ExpectedFile {
        let shape = [&[self.rows.len()], row_shape].concat();
        let row_bytes = dtype.size * row_shape.iter().product::<usize>();
        let mut file = self.unlisted_file(extension, npy_header(dtype, &shape));
        for row in &self.rows {
            let bytes = match row {
                Row::Sound(cell) => make_row(cell),
                Row::Damaged => None,
            };
            match bytes {
                Some(bytes) => file.push(&bytes),
                None => file.push_hole(row_bytes),
            }
        }
        file
    }

    fn whole(&self, extension: &str, row_shape: &[usize]) -> ExpectedFile {
        self.row_per_record(extension, self.dtype(), row_shape, |cell| Some(cell_bytes(cell)))
    }

    fn filled(&self) -> ExpectedFile {
        let dtype = self.dtype();
        let filler = if dtype.descr == FLOAT32.descr { f32::NAN.to_le_bytes().to_vec() } else { vec![0; 8] };
        self.row_per_record("filled.npy", dtype, &[], |cell| {
            Some(if cell.is_some() { cell_bytes(cell) } else { filler.clone() })
        })
    }

    fn present(&self) -> ExpectedFile {
        self.row_per_record("present.npy", BOOL, &[], |cell| Some(vec![u8::from(cell.is_some())]))
    }

    fn shapes(&self) -> ExpectedFile {
        self.row_per_record("shapes.npy", INT64, &[3], |cell| {
            let shape = match only_picture(cell) {
                Some(picture) => vec![picture.height().into(), picture.width().into(), 3],
                None => vec![0; 3],
            };
            Some(list_bytes(&List::Ints(shape)))
        })
    }

    fn resized(&self, size: Size) -> ExpectedFile {
        let extension = format!("{}x{}.npy", size.width, size.height);
        self.row_per_record(&extension, UINT8, &picture_shape(size), |cell| {
            Some(resized_by_nearest(only_picture(cell)?, size).into_raw())
        })
    }

    fn item_bytes(&self, item_shape: &[usize]) -> usize {
        self.dtype().size * item_shape.iter().product::<usize>()
    }

    /// A damaged record has no values, so this file has no holes.
    fn values(&self, item_shape: &[usize]) -> ExpectedFile {
        let data = self.sound_cells().map(cell_bytes).collect::<Vec<_>>().concat();
        let items = data.len() / self.item_bytes(item_shape);
        let shape = [&[items], item_shape].concat();
        let mut file = self.unlisted_file("values.npy", npy_header(self.dtype(), &shape));
        file.push(&data);
        file
    }

    fn offsets(&self, item_shape: &[usize]) -> ExpectedFile {
        self.running_total(|cell| cell_bytes(cell).len() / self.item_bytes(item_shape))
    }

    fn running_total(&self, count: impl Fn(&Cell) -> usize) -> ExpectedFile {
        let mut file = self.unlisted_file("offsets.npy", npy_header(INT64, &[self.rows.len() + 1]));
        let mut total = 0;
        file.push_int(total);
        for row in &self.rows {
            match row {
                Row::Sound(cell) => {
                    total += count(cell);
                    file.push_int(total);
                }
                Row::Damaged => file.push_hole(INT64.size),
            }
        }
        file
    }

    fn step_offsets(&self) -> ExpectedFile {
        let steps: Vec<&List> = self.sound_cells().flat_map(lists).collect();
        let mut file = self.unlisted_file("step_offsets.npy", npy_header(INT64, &[steps.len() + 1]));
        let mut total = 0;
        file.push_int(total);
        for step in steps {
            total += list_bytes(step).len() / self.dtype().size;
            file.push_int(total);
        }
        file
    }

    /// A damaged record takes the room of a record that lacks the key.
    fn line_per_record(&self, extension: &str, make_line: impl Fn(&[String]) -> String) -> ExpectedFile {
        let mut file = self.unlisted_file(extension, Vec::new());
        for row in &self.rows {
            match row {
                Row::Sound(cell) => file.push(make_line(texts(cell)).as_bytes()),
                Row::Damaged => file.push_hole(make_line(&[]).len()),
            }
        }
        file
    }

    fn lines(&self) -> ExpectedFile {
        self.line_per_record("txt", |texts| format!("{}\n", texts.concat()))
    }

    fn json_lines(&self) -> ExpectedFile {
        self.line_per_record("jsonl", |texts| {
            let quoted: Vec<String> = texts.iter().map(|text| serde_json::to_string(text).unwrap()).collect();
            format!("[{}]\n", quoted.join(", "))
        })
    }
}
