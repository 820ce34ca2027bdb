"""Prints how many bytes a worker reads from files to give the length and the last row.

Usage: read_in_a_worker.py SOURCE fork|spawn
"""

import multiprocessing
import sys
from pathlib import Path

# Now, so that its files are not counted.
import numpy  # noqa: F401

import tfr_mount as tfr


def bytes_read():
    counters = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(counters["rchar"])


def work(ds, length):
    before = bytes_read()
    assert len(ds) == length
    assert ds[-1]["id"] == length - 1
    print(bytes_read() - before)


if __name__ == "__main__":
    source, method = sys.argv[1:]
    ds = tfr.open(source)
    worker = multiprocessing.get_context(method).Process(target=work, args=(ds, len(ds)))
    worker.start()
    worker.join()
    sys.exit(worker.exitcode)
