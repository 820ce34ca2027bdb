//! From the arguments of `tfr_mount.open` to readers.

use std::path::PathBuf;

use pyo3::prelude::*;
use tfr_mount::{Options, PictureForm, SampleOptions, Samples, Table};

use crate::errors::Sought;
use crate::reader::Reader;
use crate::waiting::wait_for;

/// The fields of `tfr_mount._recipe.Recipe`, which has checked them.
#[derive(FromPyObject)]
pub struct OpenArguments {
    pub sources: Vec<PathBuf>,
    keys: Option<Vec<String>>,
    decode: bool,
    resize: Option<(u32, u32)>,
    infer: Option<u64>,
    hints: Vec<String>,
    hints_file: Option<PathBuf>,
    guess: bool,
    label_map: Option<PathBuf>,
    image_key: Option<String>,
    class_key: Option<String>,
    proto: Option<PathBuf>,
    message: Option<String>,
    merge: Option<bool>,
    skip_damaged: bool,
    #[pyo3(attribute("where"))]
    conditions: Vec<String>,
    /// As little-endian numbers of eight bytes.
    rows: Option<Vec<u8>>,
    rows_file: Option<PathBuf>,
    sample: Option<String>,
    seed: Option<u64>,
    cache_size: Option<String>,
    index_dir: Option<PathBuf>,
    anonymous: bool,
}

impl OpenArguments {
    pub fn table_options(&self) -> tfr_mount::Result<Options> {
        let mut options = Options::default();
        options.hints = self.hints.clone();
        options.hints_file = self.hints_file.clone();
        options.guess = self.guess;
        options.label_map = self.label_map.clone();
        options.image_key = self.image_key.clone();
        options.class_key = self.class_key.clone();
        options.proto = self.proto.clone();
        options.message = self.message.clone();
        options.merge = self.merge == Some(true);
        options.no_merge = self.merge == Some(false);
        options.skip_damaged = self.skip_damaged;
        options.conditions = self.conditions.clone();
        if let Some(rows) = &self.rows {
            let (rows, _) = rows.as_chunks();
            options.rows = Some(rows.iter().copied().map(u64::from_le_bytes).collect());
        }
        options.rows_file = self.rows_file.clone();
        options.sample = self.sample.as_deref().map(str::parse).transpose()?;
        options.seed = self.seed;
        options.index_dir = self.index_dir.clone();
        options.anonymous = self.anonymous;
        if let Some(size) = &self.cache_size {
            options.set_cache_size(size)?;
        }
        Ok(options)
    }

    fn sample_options(&self) -> SampleOptions {
        let mut options = SampleOptions::default();
        options.keys = self.keys.clone();
        options.infer = self.infer;
        options.pictures = match self.resize {
            Some((height, width)) => PictureForm::Resized { height, width },
            None if self.decode => PictureForm::Decoded,
            None => PictureForm::Stored,
        };
        options
    }
}

/// A reader for each dataset that the sources hold.
#[pyfunction]
pub fn open_readers(py: Python<'_>, recipe: OpenArguments) -> PyResult<Vec<Reader>> {
    let tables =
        wait_for(py, None, Sought::Key, || Table::open_all(&recipe.sources, &recipe.table_options()?))?;
    let options = recipe.sample_options();
    Ok(tables.iter().map(|table| Reader::new(Samples::new(table, &options))).collect())
}

#[pyfunction]
pub fn without_secrets(url: &str) -> String {
    tfr_mount::without_secrets(url)
}
