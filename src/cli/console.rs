//! Standard error: messages and progress bars.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{OnceLock, mpsc};
use std::time::{Duration, SystemTime};

use crate::runtime::sync::Mutex;
use indicatif::{ProgressBar, ProgressStyle};
use log::{Level, LevelFilter, Metadata, Record};

use super::arguments::Verbosity;
use crate::runtime::text;
use crate::tree::Tree;

/// Quick jobs show no bar.
const BAR_DELAY: Duration = Duration::from_millis(250);

struct Console {
    program: OnceLock<&'static str>,
    has_times: AtomicBool,
    bar: Mutex<Option<ProgressBar>>,
}

static CONSOLE: Console =
    Console { program: OnceLock::new(), has_times: AtomicBool::new(false), bar: Mutex::new(None) };

pub fn start(program: &'static str, verbosity: &Verbosity) {
    let _ = (CONSOLE.program.set(program), log::set_logger(&CONSOLE));
    let levels = [LevelFilter::Warn, LevelFilter::Info, LevelFilter::Debug];
    log::set_max_level(if verbosity.quiet {
        LevelFilter::Error
    } else {
        levels[usize::from(verbosity.verbose).min(2)]
    });
    // The panic becomes an error of its own; this only adds where it happened.
    std::panic::set_hook(Box::new(|panic| log::info!("{panic}")));
}

/// From now on messages go to a log, which wants times, and warnings even after `-q`.
#[cfg(feature = "fuse")]
pub fn become_a_log() {
    CONSOLE.has_times.store(true, Relaxed);
    log::set_max_level(log::max_level().max(LevelFilter::Warn));
}

impl log::Log for Console {
    /// The libraries for the network would log URLs and headers, which hold secrets.
    fn enabled(&self, metadata: &Metadata) -> bool {
        let target = metadata.target();
        target.starts_with(env!("CARGO_CRATE_NAME"))
            || target.starts_with("fuser") && log::max_level() >= Level::Debug
    }

    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let speaker = match self.has_times.load(Relaxed) {
            true => humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            false => format!("{}:", self.program.get().unwrap_or(&"")),
        };
        let level = if record.level() == Level::Warn { "warning: " } else { "" };
        let line = format!("{speaker} {level}{}\n", text::printable(record.args().to_string()));
        let write = || drop(std::io::stderr().write_all(line.as_bytes()));
        self.bar.lock().as_ref().map_or_else(write, |bar| bar.suspend(write));
    }

    fn flush(&self) {}
}

/// How far a job has come: what it is doing, and bytes done of a total, if that is known.
pub type Progress = (String, u64, Option<u64>);

/// Shows a bar while `work` runs, if standard error is a terminal.
pub fn with_bar<T>(progress: impl Fn() -> Progress + Send, work: impl FnOnce() -> T) -> T {
    let (running, ended) = mpsc::channel::<()>();
    let show = move || {
        let bar = ProgressBar::new(0);
        while !bar.is_hidden() && ended.recv_timeout(BAR_DELAY) == Err(mpsc::RecvTimeoutError::Timeout) {
            let (message, done, total) = progress();
            let template = if total.is_some() {
                "{msg} [{wide_bar}] {bytes}/{total_bytes} {eta}"
            } else {
                "{msg}, {bytes} {elapsed}"
            };
            bar.set_style(
                ProgressStyle::with_template(template)
                    .unwrap_or_else(|_| ProgressStyle::default_bar())
                    .progress_chars("=> "),
            );
            bar.set_message(message);
            bar.update(|state| {
                state.set_len(total.unwrap_or(0));
                state.set_pos(done);
            });
            *CONSOLE.bar.lock() = Some(bar.clone());
        }
        CONSOLE.bar.lock().take();
        bar.finish_and_clear();
    };
    std::thread::scope(|scope| {
        let _running = running;
        if log::max_level() >= Level::Warn {
            scope.spawn(show);
        }
        work()
    })
}

/// That of the tree's scan if one is under way, else that of its index.
pub fn reading(tree: &Tree) -> Progress {
    match tree.status(0) {
        status if status.bytes_scanned < status.bytes_to_scan => {
            ("Scanning".into(), status.bytes_scanned, Some(status.bytes_to_scan))
        }
        status => ("Indexing".into(), status.bytes_indexed, Some(status.bytes)),
    }
}

/// Shows the tree's progress while `work` waits for it.
pub fn waiting<T>(tree: &Tree, work: impl FnOnce() -> T) -> T {
    with_bar(|| reading(tree), work)
}
