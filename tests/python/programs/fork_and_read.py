"""Forks children that read the parent's dataset, and prints their exit statuses.

Usage: fork_and_read.py SOURCE idle|reading FORKS
"""

import os
import random
import signal
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import tfr_mount as tfr

CHILD_SECONDS = 60

source, parent, forks = sys.argv[1:]
# So small a cache keeps the parent's threads inflating, fetching and evicting.
ds = tfr.open(source, cache_size="32M", infer=10)
stopped = threading.Event()


def read_some():
    first = random.randrange(len(ds) - 200)
    assert ds[first]["id"] == first
    assert ds[first : first + 200]["vector"][:, 0].tolist() == list(range(first, first + 200))


def read_a_batch():
    batch = next(ds.batches(16, start=random.randrange(100)))
    assert (batch["id"] == batch["vector"][:, 0]).all()


def repeat(read):
    while not stopped.is_set():
        read()


def be_the_child():
    signal.alarm(CHILD_SECONDS)
    try:
        read_some()
        read_a_batch()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


read_some()
read_a_batch()
with ThreadPoolExecutor() as threads:
    reads = [read_some, read_some, read_a_batch] if parent == "reading" else []
    readers = [threads.submit(repeat, read) for read in reads]
    children = []
    for _ in range(int(forks)):
        read_some()
        child = os.fork()
        if child == 0:
            be_the_child()
        children.append(child)
    stopped.set()
for child in children:
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
for reader in readers:
    reader.result()
read_some()
