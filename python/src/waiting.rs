//! Calling the library without the interpreter's lock, while Ctrl-C works and progress shows.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use tfr_mount::Table;

use crate::errors::{Sought, exception};

/// How often Python gets to handle signals. Taking its lock more often would slow the work.
const TICK: Duration = Duration::from_millis(40);

/// Does `work` without the interpreter's lock. `table` is the one whose progress is shown.
#[inline]
pub fn wait_for<T: Send>(
    py: Python<'_>,
    table: Option<&Table>,
    sought: Sought,
    work: impl FnOnce() -> tfr_mount::Result<T> + Send,
) -> PyResult<T> {
    let (outcome, ticks) = py.detach(|| {
        let wait = Rc::new(Wait::new(table));
        let asked = wait.clone();
        let outcome = tfr_mount::interruptible(move || asked.gives_up(), work);
        (outcome, wait.ticks.take())
    });
    if ticks.is_showing_progress {
        py.import("tfr_mount._waiting")?.call_method0("end_progress")?;
    }
    if let Some(interruption) = ticks.interruption {
        return Err(interruption);
    }
    outcome.map_err(|error| exception(py, &error, sought))
}

struct Wait {
    table: Option<Table>,
    /// The first question comes before any waiting, and the quickest work asks no second one.
    has_been_asked: Cell<bool>,
    /// The clock is first read at the second question.
    started: OnceCell<Instant>,
    last_tick: Cell<Option<Instant>>,
    ticks: RefCell<TickResults>,
}

#[derive(Default)]
struct TickResults {
    is_showing_progress: bool,
    /// What a signal's handler raised, such as KeyboardInterrupt.
    interruption: Option<PyErr>,
}

impl Wait {
    fn new(table: Option<&Table>) -> Self {
        Self {
            table: table.cloned(),
            has_been_asked: Cell::new(false),
            started: OnceCell::new(),
            last_tick: Cell::new(None),
            ticks: RefCell::default(),
        }
    }

    fn started(&self) -> Instant {
        *self.started.get_or_init(Instant::now)
    }

    fn gives_up(&self) -> bool {
        if !self.has_been_asked.replace(true) {
            return false;
        }
        if self.ticks.borrow().interruption.is_some() {
            return true;
        }
        if self.last_tick.get().unwrap_or(self.started()).elapsed() < TICK {
            return false;
        }
        // An interpreter that is shutting down has no more use for the work.
        let Some(outcome) = Python::try_attach(|py| self.tick(py)) else { return true };
        self.last_tick.set(Some(Instant::now()));
        let mut ticks = self.ticks.borrow_mut();
        match outcome {
            Ok(is_showing_progress) => ticks.is_showing_progress |= is_showing_progress,
            Err(interruption) => ticks.interruption = Some(interruption),
        }
        ticks.interruption.is_some()
    }

    /// Says whether progress was shown.
    fn tick(&self, py: Python<'_>) -> PyResult<bool> {
        py.check_signals()?;
        let progress = self.table.as_ref().map(Table::progress);
        let progress = progress.map(|progress| (progress.work, progress.done, progress.total));
        let seconds = self.started().elapsed().as_secs_f64();
        py.import("tfr_mount._waiting")?.call_method1("tick", (seconds, progress))?.extract()
    }
}
