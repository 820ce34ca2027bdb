//! `tfr status`

use std::io::{self, Write};
use std::path::Path;

use super::{Exit, Outcome};
use crate::error::{Error, Result};
use crate::render::json;
use crate::runtime::text::{self, counted, grouped, shown, size};
use crate::table::Status;
use crate::tree::STATUS_FILE;

pub fn print(path: &Path, as_json: bool) -> Outcome {
    let status = read(path)?;
    let output = if as_json { json::pretty(&status) } else { describe(&status).into_bytes() };
    io::stdout().write_all(&output)?;
    Ok(Exit::Done)
}

/// The status of the mount that a path lies in.
pub fn read(path: &Path) -> Result<Status> {
    let json = find_status_file(path).map_err(|error| error.about(shown(path)))?;
    serde_json::from_slice(&json).map_err(|_| {
        Error::input("its status cannot be read").about(shown(path)).advise("is it another version's mount?")
    })
}

fn find_status_file(path: &Path) -> Result<Vec<u8>> {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
    for folder in absolute.ancestors() {
        let error = match std::fs::read(folder.join(STATUS_FILE)) {
            Ok(json) => return Ok(json),
            Err(error) => error,
        };
        match error.kind() {
            io::ErrorKind::NotConnected => {
                return Err(Error::input("its daemon has died").advise("clear the mount with `tfr-mount -u`"));
            }
            io::ErrorKind::PermissionDenied => return Err(Error::input(error)),
            _ => continue,
        }
    }
    Err(Error::input("no dataset is mounted here").advise("give the mount point of a tfr-mount"))
}

fn describe(status: &Status) -> String {
    let cache = format!("{} of {}", size(status.cache_used), size(status.cache_size));
    let requests = counted(status.requests, "request");
    let served = format!("{} in {requests}, {} waiting", size(status.bytes_served), status.requests_waiting);
    let read = format!("{} in {}", size(status.source_bytes_read), counted(status.source_reads, "read"));
    let problems = match status.problems.len() {
        0 => "none met".into(),
        count => count.to_string(),
    };
    let mut out = text::table(&[
        ["Index".into(), describe_index(status)],
        ["Scan".into(), describe_scan(status)],
        ["Cache".into(), cache],
        ["Served".into(), served],
        ["Read".into(), read],
        ["Process".into(), status.pid.to_string()],
        ["Problems".into(), problems],
    ]);
    for problem in &status.problems {
        out += &format!("  {}\n", text::printable(problem));
    }
    out
}

fn describe_index(status: &Status) -> String {
    let files = counted(status.files, "file");
    let records = counted(status.records, "record");
    if status.files_indexed == status.files {
        return format!("done: {records} in {files}");
    }
    let share = share(status.bytes_indexed, status.bytes);
    format!("{share}: {records} so far, {} of {files} done", grouped(status.files_indexed))
}

fn describe_scan(status: &Status) -> String {
    if status.bytes_to_scan == 0 {
        "not needed yet".into()
    } else if status.bytes_scanned >= status.bytes_to_scan {
        "done".into()
    } else {
        share(status.bytes_scanned, status.bytes_to_scan)
    }
}

/// `40% of 1.5 GiB`
fn share(done_bytes: u64, total_bytes: u64) -> String {
    let percent = 100 * u128::from(done_bytes) / u128::from(total_bytes.max(1));
    format!("{}% of {}", percent.min(100), size(total_bytes))
}
