"""What a row of the table is, and timing commands, mounts and readers."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from workloads import Workloads

CHILD = [sys.executable, "-S", str(Path(__file__).with_name("child.py"))]
TIMEOUT = 900
WARM_BYTES = 1 << 30


@dataclass
class Result:
    seconds: float
    answer: Any
    peak_kib: int = 0
    # What `tfr status --json` said at the end.
    status: dict[str, Any] = field(default_factory=dict)


Contender = Callable[[], Result]


@dataclass
class Peer:
    name: str
    # How many times faster we aim to be. None is for a comparison that has no target.
    target: float | None
    run: Contender


@dataclass
class Row:
    work: str
    # The files to load into the page cache, or to drop from it, before each turn.
    inputs: list[Path]
    ours: Contender
    peers: list[Peer]
    agree: Callable[[Any, Any], bool] = np.array_equal
    files_read: int = 0
    # For a target that is a time, and has no peer.
    most_seconds: float | None = None


Group = Callable[[Workloads], Iterator[Row]]


def timed(work: Callable[[], Any]) -> Result:
    start = time.monotonic()
    answer = work()
    return Result(time.monotonic() - start, answer)


def command(*arguments: str | Path) -> Result:
    output = subprocess.check_output([*CHILD, *arguments], timeout=TIMEOUT)
    answer, measures = output[:-1].rsplit(b"\n", 1)
    seconds, peak = measures.split()
    return Result(float(seconds), answer, int(peak))


def tfr(*arguments: str | Path) -> Result:
    """With no saved state."""
    with tempfile.TemporaryDirectory() as state:
        return command("tfr", *arguments, "-q", "--index-dir", state)


@contextmanager
def mounted(*arguments: str | Path) -> Iterator[Path]:
    """Runs a mount command with a mount point as its last argument."""
    with tempfile.TemporaryDirectory() as place:
        subprocess.run([*arguments, place], check=True, stdout=subprocess.DEVNULL, timeout=TIMEOUT)
        try:
            yield Path(place)
        finally:
            subprocess.run(["fusermount3", "-uz", place], check=True, timeout=TIMEOUT)


@contextmanager
def on_bare_fuse(folder: Path, *options: str) -> Iterator[Path]:
    """Mounts a folder's files by a server that holds them in memory. No FUSE file system is quicker."""
    with tempfile.TemporaryDirectory() as place:
        arguments: list[str | Path] = ["bare-fuse", *options, folder, place]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE) as server:
            assert server.stdout and server.stdout.readline() == b"Mounted\n"
            try:
                touch_free_memory()
                yield Path(place)
            finally:
                subprocess.run(["fusermount3", "-uz", place], check=True, timeout=TIMEOUT)
                server.kill()


def peak_kib_of(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])


def on_our_mount(
    source: Path, work: Callable[[Path], Any], *options: str, counts_mounting: bool = True
) -> Result:
    """With no saved state. Work that times itself returns a Result."""
    with tempfile.TemporaryDirectory() as state:
        start = time.monotonic()
        with mounted("tfr-mount", "--index-dir", state, *options, source) as place:
            mounting = time.monotonic() - start
            result = timed(lambda: work(place))
            result = result.answer if isinstance(result.answer, Result) else result
            result.seconds += mounting if counts_mounting else 0
            result.status = json.loads(
                subprocess.check_output(["tfr", "status", place, "--json"], timeout=TIMEOUT)
            )
            result.peak_kib = peak_kib_of(result.status["pid"])
            return result


def read_files(paths: list[str], readers: int) -> Result:
    children = [
        subprocess.Popen(CHILD, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(readers)
    ]
    for first, child in enumerate(children):
        assert child.stdin
        child.stdin.write("\n".join(paths[first::readers]).encode())
    for child in children:
        assert child.stdin
        child.stdin.close()
        child.stdin = None
    starts, ends, sums = zip(
        *(child.communicate(timeout=TIMEOUT)[0].split() for child in children), strict=True
    )
    return Result(max(map(float, ends)) - min(map(float, starts)), sum(map(int, sums)))


def touch_free_memory() -> None:
    """A virtual machine gives free pages back to its host, and whoever touches them first pays for that."""
    np.ones(WARM_BYTES, np.uint8)


def set_page_cache(paths: list[Path], cold: bool) -> None:
    """Leaves none of the files in the page cache, or all of them as one read in order does."""
    os.sync()
    for each in (file for path in paths for file in (path.iterdir() if path.is_dir() else [path])):
        with each.open("rb", buffering=0) as file:
            # Pages that were cached at random are smaller, and so slower to copy, than those read in order.
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            while not cold and file.read(1 << 20):
                pass
