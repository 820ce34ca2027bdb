//! The fuzz targets. Each takes any bytes, and checks more than that nothing panics.

mod containers;
pub mod inputs;
mod records;
mod samples;
mod sizes;
mod trees;

use std::sync::LazyLock;

use tfr_mount::fuzzing::Parsers;

pub struct Target {
    /// Also that of its folder of saved inputs, in `tests/fixtures/fuzz`.
    pub name: &'static str,
    pub run: fn(&[u8]),
}

pub static TARGETS: [Target; 16] = [
    Target { name: "framing", run: containers::framing },
    Target { name: "compressed", run: containers::compressed },
    Target { name: "blocks", run: containers::blocks },
    Target { name: "serial", run: containers::serial },
    Target { name: "riegeli", run: containers::riegeli },
    Target { name: "array_record", run: containers::array_record },
    Target { name: "message", run: records::message },
    Target { name: "tensor", run: records::tensor },
    Target { name: "label_map", run: records::label_map },
    Target { name: "sidecars", run: records::sidecars },
    Target { name: "hints", run: records::hints },
    Target { name: "hints_file", run: records::hints_file },
    Target { name: "guess", run: records::guess },
    Target { name: "saved_state", run: trees::saved_state },
    Target { name: "tree", run: trees::tree },
    Target { name: "samples", run: samples::samples },
];

static PARSERS: LazyLock<Parsers> = LazyLock::new(Parsers::default);
