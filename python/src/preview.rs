//! What a notebook shows of a dataset.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use tfr_mount::Samples;

use crate::errors::Sought;
use crate::reader::schema_of;
use crate::waiting::wait_for;

/// It becomes the dict that `tfr_mount._notebook` reads.
#[derive(IntoPyObject)]
pub struct PreviewFields<'py> {
    rows: Option<u64>,
    schema: Bound<'py, PyDict>,
    thumbnails: Vec<ThumbnailFields<'py>>,
    problems: Vec<String>,
}

#[derive(IntoPyObject)]
struct ThumbnailFields<'py> {
    row: u64,
    column: String,
    png: Bound<'py, PyBytes>,
}

pub fn preview<'py>(py: Python<'py>, samples: &Samples) -> PyResult<PreviewFields<'py>> {
    let preview = wait_for(py, None, Sought::Key, || samples.preview())?;
    let mut thumbnails = Vec::new();
    for thumbnail in preview.thumbnails {
        let png = PyBytes::new(py, &thumbnail.png);
        thumbnails.push(ThumbnailFields { row: thumbnail.row, column: thumbnail.column, png });
    }
    Ok(PreviewFields {
        rows: preview.rows,
        schema: schema_of(py, &preview.columns)?,
        thumbnails,
        problems: preview.problems.iter().map(ToString::to_string).collect(),
    })
}
