//! The server behind `Dataset.show`.

use pyo3::prelude::*;

use crate::process_local::ProcessLocal;

/// It serves until Python drops it.
#[pyclass(frozen, module = "tfr_mount._native")]
pub struct Server {
    viewer: ProcessLocal<tfr_mount::Viewer>,
}

#[pymethods]
impl Server {
    #[getter]
    fn link(&self) -> String {
        self.viewer.link()
    }

    #[getter]
    fn port(&self) -> u16 {
        self.viewer.address().port()
    }

    #[getter]
    fn token(&self) -> &str {
        self.viewer.token()
    }
}

impl Server {
    pub fn new(viewer: tfr_mount::Viewer) -> Self {
        Self { viewer: ProcessLocal::new(viewer) }
    }
}
