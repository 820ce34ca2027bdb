"""The threads that make the batches of one pass ahead, in one process."""

import os
import threading
import weakref
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from typing import Any

from . import _native
from ._waiting import give_up_when, wait_until_done

# Each batch is itself made on a share of the cores. One thread works while the other needs the interpreter.
THREADS = 2

Batch = dict[str, Any]


class BatchMaker:
    def __init__(self, reader: _native.Reader, order: _native.Order, size: int, prefetch: int) -> None:
        self.rows = order.length()
        batches_at_once = min(THREADS, 1 + prefetch)
        self._make = partial(order.batch, reader.sharing_cores(batches_at_once))
        self._size = size
        self._pending: deque[Future[Batch]] = deque()
        self._workers = _Workers()
        # It is called when this object is dropped, or else when the interpreter exits.
        self.stop = weakref.finalize(self, self._workers.stop)

    def is_usable(self) -> bool:
        return self._workers.process == os.getpid() and self.stop.alive

    def wait_for(self, number: int, until: int) -> Future[Batch]:
        """The next batch, which is done. Those after it are begun, up to the batch `until`."""
        for ahead in range(number + len(self._pending), until):
            start = ahead * self._size
            self._pending.append(self._workers.submit(partial(self._make, start, start + self._size)))
        # It stays pending until it is done, so that Ctrl-C loses no batch.
        wait_until_done(self._pending[0])
        return self._pending.popleft()


@dataclass
class _Job:
    make: Callable[[], Batch]
    outcome: Future[Batch]

    def run(self) -> None:
        try:
            self.outcome.set_result(self.make())
        except BaseException as error:
            self.outcome.set_exception(error)


class _Workers:
    """A ThreadPoolExecutor would not do: an exiting interpreter waits for its work before anything can
    cancel that, so Ctrl-C would hang on a stalled server."""

    def __init__(self) -> None:
        self.process = os.getpid()
        # None tells a thread to end.
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._cancelled = threading.Event()
        for _ in range(THREADS):
            threading.Thread(target=self._work, name="tfr-batches", daemon=True).start()

    def submit(self, make: Callable[[], Batch]) -> Future[Batch]:
        job = _Job(make, Future())
        self._jobs.put(job)
        return job.outcome

    def stop(self) -> None:
        # A child has none of the threads, and may have inherited their locks.
        if self.process != os.getpid():
            return
        self._cancelled.set()
        for _ in range(THREADS):
            self._jobs.put(None)

    def _work(self) -> None:
        give_up_when(self._cancelled)
        while (job := self._jobs.get()) is not None:
            if self._cancelled.is_set():
                job.outcome.cancel()
            else:
                job.run()
            # Otherwise this thread would keep the batch alive while it waits.
            del job
