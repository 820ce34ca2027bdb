//! `tfr-mount`: from the arguments to a mount, and back to nothing.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use clap::Parser;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::mount_arguments::TfrMount;
use super::{Exit, Outcome, console, status};
use crate::error::{Error, Result};
use crate::fuse::daemon::{self, Daemon, Forked};
use crate::fuse::log_file::LogFile;
use crate::fuse::mount_point::{self, MountPoint, shell_path};
use crate::fuse::{self, Mount, Settings};
use crate::runtime::text::{self, counted, shown};
use crate::runtime::{Pool, allocator, guarded};
use crate::table::{Table, index_shards};
use crate::tree::{PlacedTable, Tree};

/// For looking into files. With the wait for counts, a mount returns within a second.
const DISCOVERY_TIME: Duration = Duration::from_millis(500);
/// For the index, so that small data is announced with its count and its damage.
const COUNTING_TIME: Duration = Duration::from_millis(120);
/// For a daemon to end once its mount is gone.
const EXIT_TIME: Duration = Duration::from_secs(2);
const EXIT_POLL: Duration = Duration::from_millis(2);
const DATASETS_SHOWN: usize = 12;

/// Why serving has ended.
enum MountEnd {
    Unmounted,
    Signalled,
    Failed(Error),
}

pub fn run(command_line: &[OsString]) -> Outcome {
    let typed = TfrMount::try_parse_from(command_line)?;
    console::start("tfr-mount", &typed.verbosity);
    let (arguments, settings) = typed.with_mount_options(command_line)?;
    // `-o` may have changed the verbosity.
    console::start("tfr-mount", &arguments.verbosity);
    if arguments.unmount {
        for path in &arguments.paths {
            unmount(path)?;
        }
        return Ok(Exit::Done);
    }
    if arguments.foreground {
        return mount_and_serve(&arguments, &settings, None);
    }
    match daemon::fork()? {
        Forked::Caller { has_succeeded: true } => Ok(Exit::Done),
        Forked::Caller { has_succeeded: false } => Ok(Exit::Failed),
        Forked::Daemon(daemon) => mount_and_serve(&arguments, &settings, Some(daemon)),
    }
}

/// Also waits for the daemon to tidy up, so that the next command finds the place as it will stay.
fn unmount(path: &Path) -> Result<()> {
    let status = status::read(path);
    mount_point::unmount(path)?;
    if let Ok(status) = status {
        let deadline = Instant::now() + EXIT_TIME;
        while is_running(status.pid) && Instant::now() < deadline {
            thread::sleep(EXIT_POLL);
        }
    }
    Ok(())
}

/// A process that has ended but has not been reaped is still listed, with an empty command line.
fn is_running(pid: u32) -> bool {
    std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|command| !command.is_empty())
}

fn mount_and_serve(arguments: &TfrMount, settings: &Settings, daemon: Option<Daemon>) -> Outcome {
    allocator::prepare_for_many_threads(arguments.options.cache_size);
    let (sources, given_mount_point) = sources_and_mount_point(&arguments.paths)?;
    let mut mount_point = MountPoint::check(given_mount_point, sources)?;
    let tree =
        Arc::new(super::open_tree(sources, &arguments.options, Some(Instant::now() + DISCOVERY_TIME))?);
    fuse::check_device()?;
    // A log that was asked for and cannot be written is an error, so it is opened before mounting.
    let mut log = match &arguments.log {
        Some(path) if daemon.is_some() => Some(LogFile::named(path)?),
        Some(_) => {
            log::warn!("--log has no effect in the foreground, where messages go to standard error");
            None
        }
        None => None,
    };
    // From here on a signal must not end the process, or it would leave a stale mount.
    let signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;

    let reading_ended = start_reading(&tree);
    let mount = mount_at(&mut mount_point, &tree, settings)?;
    let ends = start_serving(mount, signals, &tree.catalog.runtime.pool);
    let _ = reading_ended.recv_timeout(COUNTING_TIME);

    if daemon.is_some() && log.is_none() {
        log = LogFile::for_mount_point(&mount_point.path);
    }
    if !arguments.verbosity.quiet {
        // The mount stands whether or not anyone reads this.
        let _ = io::stdout().write_all(announcement(&tree, given_mount_point, log.as_ref()).as_bytes());
    }
    let end = match go_into_background(daemon, log.as_ref()) {
        Ok(()) => ends.recv().expect("the thread that waits for signals sends before it ends"),
        Err(error) => MountEnd::Failed(error),
    };

    tidy_up(end, &mount_point)?;
    if let Some(log) = log {
        log.remove_if_empty();
    }
    // Freeing a full cache piece by piece takes longer than exiting.
    std::mem::forget(tree);
    Ok(Exit::Done)
}

fn sources_and_mount_point(paths: &[PathBuf]) -> Result<(&[PathBuf], &Path)> {
    match paths {
        [sources @ .., mount_point] if !sources.is_empty() => Ok((sources, mount_point)),
        _ => Err(Error::input("the mount point is missing").advise(mount_point::USAGE)),
    }
}

/// Indexes local files behind the mount. The receiver is disconnected when that is done.
fn start_reading(tree: &Arc<Tree>) -> Receiver<()> {
    let (indexing, reading_ended) = mpsc::channel();
    let searching = indexing.clone();

    let searched = tree.clone();
    tree.catalog.runtime.pool.spawn(move || {
        searched.catalog.warn_of_idle_options();
        drop(searching);
    });

    let indexed = tree.clone();
    let index = move || {
        daemon::yield_to_requests();
        // Failures have been logged, and whoever needs the file meets them again.
        let local_shards = indexed.catalog.shards().filter(|shard| !shard.source.facts().is_remote);
        let _ = guarded(|| index_shards(local_shards, &indexed.catalog.runtime));
        drop(indexing);
    };
    // A thread of its own, because a lowered priority cannot be raised again. Without it, requests index.
    let _ = thread::Builder::new().name("tfr-index".into()).spawn(index);
    reading_ended
}

fn mount_at(mount_point: &mut MountPoint, tree: &Arc<Tree>, settings: &Settings) -> Result<Mount> {
    let mount = mount_point.make().and_then(|()| Mount::new(tree, &mount_point.path, settings));
    if mount.is_err() {
        mount_point.remove();
    }
    mount
}

/// Only the first end is received, so sending the second may fail.
fn start_serving(mount: Mount, mut signals: Signals, pool: &Pool) -> Receiver<MountEnd> {
    let (on_signal, ends) = mpsc::channel();
    let on_return = on_signal.clone();
    pool.spawn(move || {
        let end = match mount.serve() {
            Ok(()) => MountEnd::Unmounted,
            Err(error) => MountEnd::Failed(error),
        };
        let _ = on_return.send(end);
    });
    pool.spawn(move || {
        signals.forever().next();
        let _ = on_signal.send(MountEnd::Signalled);
    });
    ends
}

fn go_into_background(daemon: Option<Daemon>, log: Option<&LogFile>) -> Result<()> {
    if let Some(daemon) = daemon {
        daemon.detach(log).map_err(|error| Error::io("going into the background", error))?;
        console::become_a_log();
    }
    Ok(())
}

fn tidy_up(end: MountEnd, mount_point: &MountPoint) -> Result<()> {
    let outcome = match end {
        // Whatever is mounted here by now is somebody else's.
        MountEnd::Unmounted => Ok(()),
        MountEnd::Signalled => mount_point.detach(),
        MountEnd::Failed(error) => {
            // The first error is the one to report.
            let _ = mount_point.detach();
            Err(error)
        }
    };
    mount_point.remove();
    outcome
}

fn announcement(tree: &Tree, mount_point: &Path, log: Option<&LogFile>) -> String {
    let mut out = what_is_mounted(tree, mount_point);
    for join in tree.catalog.joins.iter().take(DATASETS_SHOWN) {
        out += &format!("{join}\n");
    }
    if let [PlacedTable { table, .. }] = &tree.datasets[..]
        && let Some(label_map) = &table.dataset().suggested_label_map
    {
        out += &format!("If this label map is the data's, add: --label-map {}\n", shell_path(label_map));
    }

    let mut next_steps = vec![
        ["Start with:".into(), format!("cat {}", shell_path(&mount_point.join("README.txt")))],
        ["Unmount:".into(), format!("tfr-mount -u {}", shell_path(mount_point))],
    ];
    if let Some(log) = log {
        next_steps.push(["Log:".into(), shown(&log.path)]);
    }
    out + &text::table(&next_steps)
}

fn what_is_mounted(tree: &Tree, mount_point: &Path) -> String {
    let mut rows = Vec::new();
    for PlacedTable { path, table } in tree.datasets.iter().take(DATASETS_SHOWN) {
        let dataset = &table.dataset();
        let name = if path.is_empty() { text::printable(&dataset.name) } else { format!("  {path}/") };
        rows.push([name, extent(table)]);
    }
    let at = shown(mount_point);
    if let [[name, extent]] = &rows[..] {
        return format!("Mounted {name} ({extent}) at {at}\n");
    }

    let count = tree.datasets.len();
    let mut out = format!("Mounted {} at {at}\n{}", counted(count, "dataset"), text::table(&rows));
    if count > rows.len() {
        out += &format!("  and {} more\n", count - rows.len());
    }
    out
}

/// `3 records, 1 file, 1.5 KiB`, without the records until they have been counted.
fn extent(table: &Table) -> String {
    let files = table.extent();
    match table.dataset().known_count() {
        Some(count) => format!("{}, {files}", counted(count, "record")),
        None => files,
    }
}
