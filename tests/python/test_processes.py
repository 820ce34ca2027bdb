"""Threads, forks and spawned workers."""

import copy
import multiprocessing
import operator
import pickle
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from interpreters import PATIENCE_SECONDS, PROGRAMS, SAMPLE, output_of
from record_files import LARGE_ROWS, write_numbered

import tfr_mount as tfr


def test_many_threads_read_a_dataset_that_is_not_yet_indexed(large_source):
    ds = tfr.open(large_source)
    rows = random.Random(0).sample(range(LARGE_ROWS), 400)
    with ThreadPoolExecutor(8) as threads:
        found = list(threads.map(ds.__getitem__, rows, timeout=PATIENCE_SECONDS))
    assert [row["id"] for row in found] == [row["vector"][0] for row in found] == rows


def lets_another_thread_run(work):
    """With so long an interval, the interpreter changes threads only when its lock is given up."""
    turns = 0
    is_over = False

    def take_turns():
        nonlocal turns
        while not is_over:
            turns += 1
            time.sleep(0.0001)

    interval = sys.getswitchinterval()
    other = threading.Thread(target=take_turns)
    sys.setswitchinterval(1000)
    try:
        other.start()
        before = turns
        for _ in range(20_000):
            work()
            if turns > before:
                return True
        return False
    finally:
        is_over = True
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize("index", [3, [3, 4], "image/encoded"], ids=repr)
def test_reads_release_the_interpreters_lock(index):
    ds = tfr.open(SAMPLE / "test")
    # The first read imports numpy, which would give up the lock too.
    ds[index]
    assert lets_another_thread_run(lambda: ds[index])
    assert not lets_another_thread_run(lambda: sum(range(100)))


@pytest.mark.parametrize("parent", ["idle", "reading"])
def test_forked_children_read(large_source, parent):
    forks = 20 if parent == "reading" else 2
    assert output_of(PROGRAMS / "fork_and_read.py", large_source, parent, forks).split() == ["0"] * forks


def test_a_child_goes_on_with_an_inherited_pass_and_exits_normally(tmp_path):
    program = """
        import os, sys, tfr_mount as tfr
        batches = tfr.open(sys.argv[1]).batches(3, shuffle=1)
        next(batches)
        if os.fork() != 0:
            assert os.wait()[1] == 0
        print([batch["id"].tolist() for batch in batches])
    """
    path = write_numbered(tmp_path / "rows.tfrecord", 20)
    rest = [batch["id"].tolist() for batch in tfr.open(path).batches(3, shuffle=1, start=1)]
    assert output_of(program, path).splitlines() == [str(rest)] * 2


def test_a_spawned_worker_gets_the_same_options_in_another_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(SAMPLE)
    ds = tfr.open_all(".", keys=["image/encoded", "image/filename"], resize=(4, 6))["valid"]
    monkeypatch.chdir(tmp_path)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        row = pool.apply_async(operator.getitem, (ds, 5)).get(PATIENCE_SECONDS)
        payload = pool.apply_async(operator.getitem, (ds.raw, 5)).get(PATIENCE_SECONDS)
    assert row.pop("image/encoded").shape == (4, 6, 3)
    assert row == {"image/filename": "valid_5.jpg"}
    assert b"valid_5.jpg" in payload


def test_a_pickle_holds_neither_index_nor_data(large_source):
    ds = tfr.open(large_source)
    ds[100:200]
    assert len(pickle.dumps(ds)) < 1000
    for twin in (pickle.loads(pickle.dumps(ds)), copy.deepcopy(ds)):
        assert twin[-1]["id"] == LARGE_ROWS - 1
        assert repr(twin) == repr(ds)


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize("name", ["large.tfrecord", "large.tfrecord.gz"])
def test_a_worker_does_not_index_a_local_file_again(large_files, name, method):
    assert Path("/proc/self/io").exists(), "this test counts reads as Linux does"
    path = large_files / name
    bytes_read = int(output_of(PROGRAMS / "read_in_a_worker.py", path, method))
    assert 0 < bytes_read < path.stat().st_size / 3


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_worker_does_not_download_the_file_again(server, large_files, method):
    output_of(PROGRAMS / "read_in_a_worker.py", server.url("large.tfrecord"), method)
    # The parent's index takes one pass.
    assert 1 <= sum(server.ranges) / (large_files / "large.tfrecord").stat().st_size < 1.4


@pytest.mark.parametrize("run", range(5))
def test_the_interpreter_exits_cleanly_while_batches_are_being_made(large_files, run):
    program = """
        import sys, tfr_mount as tfr
        batches = tfr.open(sys.argv[1]).batches(500, shuffle=0, prefetch=30)
        print(len(next(batches)["id"]))
    """
    assert output_of(program, large_files / "large.tfrecord").strip() == "500"
