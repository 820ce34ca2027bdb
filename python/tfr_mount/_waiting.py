"""What happens while the native code keeps a thread waiting. It calls these about every 40 ms."""

import sys
import threading
import time
from concurrent.futures import CancelledError, Future, wait
from typing import Any

QUIET_SECONDS = 2.0
# A log keeps every line, so it gets few. A terminal or a notebook shows the latest in place.
SECONDS_BETWEEN_LOG_LINES = 15.0
SECONDS_BETWEEN_UPDATES = 0.25
LINE_WIDTH = 60
# On Windows, Ctrl-C does not end a wait that has no limit.
POLL_SECONDS = 0.1


class _ThreadState(threading.local):
    # Set on the threads that make batches ahead, which no signal reaches.
    cancelled: threading.Event | None = None
    # When progress was last shown, in seconds since the current wait began.
    shown_at: float | None = None


_thread = _ThreadState()


def give_up_when(cancelled: threading.Event) -> None:
    """From now on, this thread's waits end once the event is set."""
    _thread.cancelled = cancelled


def tick(seconds: float, progress: tuple[str, int, int] | None) -> bool:
    """Raises if the wait should end. Says whether it showed progress."""
    if _thread.cancelled is not None:
        if _thread.cancelled.is_set():
            raise CancelledError
        return False
    if seconds < QUIET_SECONDS or sys.stderr is None:
        return False
    in_place = _updates_in_place()
    interval = SECONDS_BETWEEN_UPDATES if in_place else SECONDS_BETWEEN_LOG_LINES
    if _thread.shown_at is not None and seconds - _thread.shown_at < interval:
        return False
    _thread.shown_at = seconds
    line = _describe(seconds, progress)
    print(f"\r{line:{LINE_WIDTH}}" if in_place else f"{line}\n", end="", file=sys.stderr, flush=True)
    return True


def end_progress() -> None:
    """Called at the end of a wait that showed progress."""
    _thread.shown_at = None
    if _updates_in_place():
        print(f"\r{'':{LINE_WIDTH}}\r", end="", file=sys.stderr, flush=True)


def wait_until_done(future: Future[Any]) -> None:
    """Waits for another thread's work, with progress."""
    started = time.monotonic()
    is_showing_progress = False
    try:
        while not future.done():
            wait([future], POLL_SECONDS)
            is_showing_progress |= tick(time.monotonic() - started, None)
    finally:
        if is_showing_progress:
            end_progress()


def _updates_in_place() -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules


def _describe(seconds: float, progress: tuple[str, int, int] | None) -> str:
    work, done, total = progress or ("Reading", 0, 0)
    if done >= total:
        return f"tfr_mount: Reading, {seconds:.0f} s"
    return f"tfr_mount: {work} {done / total:.0%} of {total / 2**20:,.0f} MiB, {seconds:.0f} s"
