//! Standard error: messages and progress bars.

use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, SystemTime};

use indicatif::{ProgressBar, ProgressStyle};
use log::{Level, LevelFilter};

use super::arguments::Verbosity;
use crate::runtime::sync::Mutex;
use crate::runtime::text;
use crate::table::{Catalog, Progress};
use crate::tree::Tree;

/// The time between updates of a bar, and before the first, so that quick jobs show none.
const BAR_INTERVAL: Duration = Duration::from_millis(250);

struct Console {
    program: OnceLock<&'static str>,
    is_a_log: AtomicBool,
    /// The bar on the screen, which has to make way for a message.
    bar: Mutex<Option<ProgressBar>>,
}

static CONSOLE: Console =
    Console { program: OnceLock::new(), is_a_log: AtomicBool::new(false), bar: Mutex::new(None) };

/// A second call changes only the verbosity.
pub fn start(program: &'static str, verbosity: &Verbosity) {
    if CONSOLE.program.set(program).is_ok() {
        // A program that embeds the commands keeps its own logger.
        let _ = log::set_logger(&CONSOLE);
        // The panic becomes an error of its own; this only adds where it happened.
        std::panic::set_hook(Box::new(|panic| log::info!("{panic}")));
    }
    log::set_max_level(match verbosity.verbose {
        _ if verbosity.quiet => LevelFilter::Error,
        0 => LevelFilter::Warn,
        1 => LevelFilter::Info,
        2 => LevelFilter::Debug,
        3.. => LevelFilter::Trace,
    });
}

/// From now on messages go to a log, which wants times, and warnings even after `-q`.
#[cfg(feature = "fuse")]
pub fn become_a_log() {
    CONSOLE.is_a_log.store(true, Relaxed);
    log::set_max_level(log::max_level().max(LevelFilter::Warn));
}

impl Console {
    fn line_start(&self) -> String {
        if log::max_level() >= Level::Debug {
            let time = humantime::format_rfc3339_millis(SystemTime::now());
            format!("{time} [{}]", thread::current().name().unwrap_or("unnamed"))
        } else if self.is_a_log.load(Relaxed) {
            humantime::format_rfc3339_seconds(SystemTime::now()).to_string()
        } else {
            format!("{}:", self.program.get().expect("it is set before the logger is"))
        }
    }
}

impl log::Log for Console {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        if metadata.target().starts_with("fuser") {
            // Its debug lines only double our own trace of requests.
            let shown_from = if metadata.level() >= Level::Debug { Level::Trace } else { Level::Debug };
            return log::max_level() >= shown_from;
        }
        // The libraries for the network would log URLs and headers, which hold secrets.
        metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &log::Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let level = if record.level() == Level::Warn { "warning: " } else { "" };
        let message = text::printable(record.args().to_string());
        let line = format!("{} {level}{message}\n", self.line_start());
        let write = || std::io::stderr().write_all(line.as_bytes());
        // There is nowhere left to report a failure.
        let _ = match &*self.bar.lock() {
            Some(bar) => bar.suspend(write),
            None => write(),
        };
    }

    fn flush(&self) {}
}

/// Whether `-q` was given.
pub fn is_quiet() -> bool {
    log::max_level() < Level::Warn
}

/// What a bar shows.
pub struct JobProgress {
    pub activity: String,
    pub bytes_done: u64,
    pub total_bytes: Option<u64>,
}

/// Shows a bar while `work` runs, if standard error is a terminal.
pub fn with_bar<T>(progress: impl Fn() -> JobProgress + Send, work: impl FnOnce() -> T) -> T {
    if is_quiet() {
        return work();
    }
    thread::scope(|scope| {
        // Nothing is sent: the channel disconnects when the work ends, even by a panic.
        let (_working, work_ended) = mpsc::channel();
        scope.spawn(move || show_bar(progress, &work_ended));
        work()
    })
}

fn show_bar(progress: impl Fn() -> JobProgress, work_ended: &Receiver<()>) {
    let bar = ProgressBar::new(0);
    if bar.is_hidden() {
        return;
    }
    while work_ended.recv_timeout(BAR_INTERVAL) == Err(RecvTimeoutError::Timeout) {
        update_bar(&bar, progress());
        *CONSOLE.bar.lock() = Some(bar.clone());
    }
    *CONSOLE.bar.lock() = None;
    bar.finish_and_clear();
}

fn update_bar(bar: &ProgressBar, progress: JobProgress) {
    let template = match progress.total_bytes {
        Some(_) => "{msg} [{wide_bar}] {bytes}/{total_bytes} {eta}",
        None => "{msg}, {bytes} {elapsed}",
    };
    let style = ProgressStyle::with_template(template).expect("both templates are valid");
    bar.set_style(style.progress_chars("=> "));
    bar.set_message(progress.activity);
    bar.update(|state| {
        state.set_len(progress.total_bytes.unwrap_or(0));
        state.set_pos(progress.bytes_done);
    });
}

/// The progress of the scan if one is under way, else that of the index.
pub fn reading(catalog: &Catalog) -> JobProgress {
    let Progress { work, done, total } = Progress::of(catalog.shards(), &catalog.runtime);
    JobProgress { activity: work.into(), bytes_done: done, total_bytes: Some(total) }
}

/// Shows the tree's progress while `work` waits for it.
pub fn waiting<T>(tree: &Tree, work: impl FnOnce() -> T) -> T {
    with_bar(|| reading(&tree.catalog), work)
}
