//! `tfr-mount`: from the arguments to a mount, and back to nothing.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use clap::Parser;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::mount_arguments::TfrMount;
use super::{Exit, Outcome, conclude, console, status};
use crate::error::{Error, Result};
use crate::fuse::daemon::{self, Daemon, Log, Role};
use crate::fuse::mount_point::{self, MountPoint, word};
use crate::fuse::{self, Mount, Settings};
use crate::runtime::guarded;
use crate::runtime::text::shown;
use crate::runtime::text::{self, counted};
use crate::tree::Tree;

/// For looking into files. With the wait for counts, a mount returns within a second.
const DISCOVERY_TIME: Duration = Duration::from_millis(500);
/// For the index, so that small data is announced with its count and its damage.
const COUNTING_TIME: Duration = Duration::from_millis(120);
const EXIT_TIME: Duration = Duration::from_secs(2);
const DATASETS_SHOWN: usize = 12;

/// The `tfr-mount` command.
pub fn main() -> ExitCode {
    let typed = TfrMount::parse();
    console::start("tfr-mount", &typed.verbosity);
    conclude(|| {
        let (arguments, settings) = typed.with_mount_options()?;
        console::start("tfr-mount", &arguments.verbosity);
        if arguments.unmount {
            arguments.paths.iter().try_for_each(|path| unmount(path))?;
            return Ok(Exit::Done);
        }
        match if arguments.foreground { None } else { Some(daemon::fork()?) } {
            Some(Role::Caller(status)) => Ok(if status == 0 { Exit::Done } else { Exit::Failed }),
            Some(Role::Daemon(daemon)) => run(&arguments, &settings, Some(daemon)),
            None => run(&arguments, &settings, None),
        }
    })
}

/// Also waits for the daemon to tidy up, so that the next command finds the place as it will stay.
fn unmount(path: &Path) -> Result<()> {
    let daemon = status::read(path).ok().map(|status| format!("/proc/{}/cmdline", status.pid));
    mount_point::unmount(path)?;
    let deadline = Instant::now() + EXIT_TIME;
    while Instant::now() < deadline
        && daemon.as_ref().is_some_and(|daemon| std::fs::read(daemon).is_ok_and(|alive| !alive.is_empty()))
    {
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}

fn run(arguments: &TfrMount, settings: &Settings, daemon: Option<Daemon>) -> Outcome {
    let Some((given, sources)) = arguments.paths.split_last().filter(|(_, sources)| !sources.is_empty())
    else {
        return Err(Error::input("the mount point is missing; give an empty or new folder last, as in `tfr-mount data.tfrecord /mnt/x`").into());
    };
    let mut mount_point = MountPoint::check(given, sources)?;
    let tree = Arc::new(Tree::open_by(sources, &arguments.options, Some(Instant::now() + DISCOVERY_TIME))?);
    fuse::check_device()?;
    let named_log = arguments.log.as_deref().filter(|_| daemon.is_some()).map(Log::named).transpose()?;
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    let counted = start_reading(&tree);
    let mount = mount_point
        .make()
        .and_then(|()| Mount::new(&tree, &mount_point.path, settings))
        .inspect_err(|_| mount_point.remove())?;
    let (end, ended) = mpsc::channel();
    let stop = end.clone();
    tree.runtime.pool.spawn(move || drop(end.send(Some(mount.serve()))));
    tree.runtime.pool.spawn(move || drop(signals.forever().next().map(|_| stop.send(None))));
    let _ = counted.recv_timeout(COUNTING_TIME);
    let log = named_log.or_else(|| daemon.as_ref().and_then(|_| Log::of(&mount_point.path)));
    if !arguments.verbosity.quiet {
        // The mount stands whether or not anyone reads this.
        let _ = std::io::stdout().write_all(announcement(&tree, given, log.as_ref()).as_bytes());
    }
    let detached =
        daemon.map_or(Ok(()), |daemon| daemon.detach(log.as_ref()).inspect(|()| console::become_a_log()));
    let served = match detached {
        Ok(()) => ended.recv().ok().flatten(),
        Err(error) => Some(Err(Error::io("going into the background", error))),
    };
    // After a clean unmount, whatever is mounted here by now is somebody else's.
    let unmounted = if matches!(served, Some(Ok(()))) { Ok(()) } else { mount_point.detach() };
    mount_point.remove();
    log.iter()
        .filter(|_| unmounted.is_ok() && !matches!(served, Some(Err(_))))
        .for_each(Log::remove_if_empty);
    served.unwrap_or(Ok(())).and(unmounted)?;
    std::mem::forget(tree);
    Ok(Exit::Done)
}

/// Indexes local files behind the mount. The receiver is disconnected when that is done.
fn start_reading(tree: &Arc<Tree>) -> mpsc::Receiver<()> {
    let (working, done) = mpsc::channel();
    let (indexed, searched, searching) = (tree.clone(), tree.clone(), working.clone());
    tree.runtime.pool.spawn(move || {
        searched.warn_of_unknown_keys();
        drop(searching);
    });
    // A thread of its own, because a lowered priority cannot be raised again.
    let _ = std::thread::Builder::new().name("tfr-index".into()).spawn(move || {
        daemon::yield_to_requests();
        // Failures have been logged, and whoever needs the file meets them again.
        let _ = guarded(|| indexed.index(|member| !member.source.facts().is_remote));
        drop(working);
    });
    done
}

fn announcement(tree: &Tree, mount_point: &Path, log: Option<&Log>) -> String {
    let rows = tree.datasets.iter().take(DATASETS_SHOWN).map(|(path, scanner)| {
        let dataset = &scanner.dataset;
        let count =
            dataset.known_count().map_or(String::new(), |count| format!("{}, ", counted(count, "record")));
        let name = if path.is_empty() { text::printable(&dataset.name) } else { format!("  {path}/") };
        [
            name,
            format!(
                "{count}{}, {}",
                counted(dataset.shards.len(), "file"),
                text::size(dataset.stored_bytes())
            ),
        ]
    });
    let mut out = match &rows.collect::<Vec<_>>()[..] {
        [[name, size]] => format!("Mounted {name} ({size}) at {}\n", shown(mount_point)),
        rows => format!(
            "Mounted {} at {}\n{}",
            counted(tree.datasets.len(), "dataset"),
            shown(mount_point),
            text::table(rows)
        ),
    };
    if let more @ 1.. = tree.datasets.len().saturating_sub(DATASETS_SHOWN) {
        let _ = writeln!(out, "  and {more} more");
    }
    tree.joins.iter().take(DATASETS_SHOWN).for_each(|join| _ = writeln!(out, "{join}"));
    if let Some(map) = tree
        .all_datasets()
        .find_map(|dataset| dataset.suggested_label_map.as_ref())
        .filter(|_| tree.datasets.len() == 1)
    {
        let _ = writeln!(out, "If this label map is the data's, add: --label-map {}", word(map));
    }
    let steps = [
        Some(["Start with:".into(), format!("cat {}", word(&mount_point.join("README.txt")))]),
        Some(["Unmount:".into(), format!("tfr-mount -u {}", word(mount_point))]),
        log.map(|log| ["Log:".into(), shown(&log.path)]),
    ];
    out + &text::table(&steps.into_iter().flatten().collect::<Vec<_>>())
}
