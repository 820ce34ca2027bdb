//! `tfr status`

use std::io::{Write, stdout};
use std::path::Path;

use super::{Exit, Outcome};
use crate::error::{Error, Result, os_words};
use crate::render::json;
use crate::runtime::text::shown;
use crate::runtime::text::{self, counted, grouped, size};
use crate::tree::{STATUS_FILE, Status};

/// The status of the mount that a path lies in.
pub fn read(path: &Path) -> Result<Status> {
    let refuse = |cause: &str| Error::input(format!("{}: {cause}", shown(path)));
    for folder in std::path::absolute(path).unwrap_or_default().ancestors() {
        match std::fs::read(folder.join(STATUS_FILE)) {
            Ok(bytes) => {
                return serde_json::from_slice(&bytes)
                    .map_err(|_| refuse("its status cannot be read; is it another version's mount?"));
            }
            Err(error) if error.kind() == std::io::ErrorKind::NotConnected => {
                return Err(refuse("its daemon has died; clear the mount with `tfr-mount -u`"));
            }
            Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                return Err(refuse(&os_words(&error)));
            }
            Err(_) => {}
        }
    }
    Err(refuse("no dataset is mounted here; give the mount point of a tfr-mount"))
}

pub fn print(path: &Path, as_json: bool) -> Outcome {
    let status = read(path)?;
    stdout().write_all(&if as_json { json::pretty(&status) } else { describe(&status).into() })?;
    Ok(Exit::Done)
}

fn describe(status: &Status) -> String {
    let share = |done: u64, total: u64| {
        format!("{}% of {}", (100 * u128::from(done) / u128::from(total.max(1))).min(100), size(total))
    };
    let (files, records) = (counted(status.files, "file"), counted(status.records, "record"));
    let index = match status.files_indexed == status.files {
        true => format!("done: {records} in {files}"),
        false => format!(
            "{}: {records} so far, {} of {files} done",
            share(status.bytes_indexed, status.bytes),
            grouped(status.files_indexed)
        ),
    };
    let scan = match status.bytes_to_scan {
        0 => "not needed yet".into(),
        total if status.bytes_scanned >= total => "done".into(),
        total => share(status.bytes_scanned, total),
    };
    let rows = [
        ["Index".into(), index],
        ["Scan".into(), scan],
        ["Cache".into(), format!("{} of {}", size(status.cache_used), size(status.cache_size))],
        [
            "Served".into(),
            format!(
                "{} in {}, {} waiting",
                size(status.bytes_served),
                counted(status.requests, "request"),
                status.requests_waiting
            ),
        ],
        [
            "Read".into(),
            format!("{} in {}", size(status.source_bytes_read), counted(status.source_reads, "read")),
        ],
        ["Process".into(), status.pid.to_string()],
        [
            "Problems".into(),
            if status.problems.is_empty() { "none met".into() } else { status.problems.len().to_string() },
        ],
    ];
    text::table(&rows)
        + &status
            .problems
            .iter()
            .map(|problem| format!("  {}\n", text::printable(problem)))
            .collect::<String>()
}
