"""Ctrl-C and progress, while a server keeps the reader waiting."""

import select
import signal

import pytest
from interpreters import PATIENCE_SECONDS, started
from record_files import LARGE_ROWS

# Silence is retried after ten seconds. A wait that ends only then was not interrupted.
SECONDS_BEFORE_A_RETRY = 10
OPEN = "ds = tfr.open(url, cache_size='32M')"
# With a saved index, a new dataset has nothing in its cache.
OPEN_INDEXED = f"len(tfr.open(url)); {OPEN}; ds[0]"


def program(preparation, wait):
    return f"""
        import signal, sys, tfr_mount as tfr
        # A process that was started in the background ignores the signal.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        url = sys.argv[1]
        {preparation}
        print("ready", flush=True)
        input()
        {wait}
    """


def next_line(stream):
    readable, _, _ = select.select([stream], [], [], PATIENCE_SECONDS)
    assert readable
    return stream.readline()


def stall(process, server):
    assert next_line(process.stdout) == "ready\n", process.stderr.read()
    server.stall()
    print(file=process.stdin, flush=True)
    assert server.is_holding_a_request.wait(PATIENCE_SECONDS)


@pytest.mark.parametrize(
    ("preparation", "wait"),
    [
        pytest.param("", OPEN, id="open"),
        pytest.param(OPEN, "len(ds)", id="len"),
        pytest.param(OPEN, "ds[9000]", id="a row before the index"),
        pytest.param(OPEN_INDEXED, "ds[9000]", id="a row"),
        pytest.param(OPEN_INDEXED, "ds[5000::50]", id="a selection"),
        pytest.param(OPEN_INDEXED, "ds['vector']", id="a column"),
        pytest.param(OPEN_INDEXED, "list(ds.batches(64, start=100))", id="batches"),
        pytest.param(
            f"{OPEN_INDEXED}; kept = ds.batches(64, shuffle=1)", "list(kept)", id="shuffled batches"
        ),
    ],
)
def test_ctrl_c_ends_the_wait_and_the_interpreter(server, preparation, wait):
    with started(program(preparation, wait), server.url("large.tfrecord")) as process:
        stall(process, server)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=SECONDS_BEFORE_A_RETRY - 2)
    assert errors.splitlines()[-1] == "KeyboardInterrupt"
    assert process.returncode == -signal.SIGINT


@pytest.mark.parametrize(
    ("preparation", "answer"),
    [
        pytest.param(OPEN, "len(ds)", id="len"),
        pytest.param(OPEN_INDEXED, "ds[-1]['id'] + 1", id="a row"),
        pytest.param(
            f"{OPEN_INDEXED}; kept = ds.batches(500, shuffle=1)",
            "sum(len(batch['id']) for batch in kept)",
            id="batches",
        ),
    ],
)
def test_after_ctrl_c_the_same_call_works(server, preparation, answer):
    """As in a notebook, where the cell is run again."""
    wait = f"""
        try:
            {answer}
        except KeyboardInterrupt:
            print("interrupted", flush=True)
        print({answer})
    """
    with started(program(preparation, wait), server.url("large.tfrecord")) as process:
        stall(process, server)
        process.send_signal(signal.SIGINT)
        assert next_line(process.stdout) == "interrupted\n"
        server.resume()
        assert next_line(process.stdout) == f"{LARGE_ROWS}\n"


@pytest.mark.parametrize(
    ("preparation", "wait", "progress"),
    [
        pytest.param("", OPEN, "tfr_mount: ", id="open"),
        pytest.param(OPEN, "len(ds)", "% of 63 MiB", id="len"),
        pytest.param(OPEN_INDEXED, "next(ds.batches(64, start=200))", "tfr_mount: ", id="batches"),
    ],
)
def test_a_long_wait_shows_progress_on_stderr(server, preparation, wait, progress):
    with started(program(preparation, wait), server.url("large.tfrecord")) as process:
        stall(process, server)
        readable, _, _ = select.select([process.stderr], [], [], SECONDS_BEFORE_A_RETRY)
        assert readable
        assert progress in process.stderr.readline()
        server.resume()
        output, _ = process.communicate(timeout=PATIENCE_SECONDS)
    assert (process.returncode, output) == (0, "")
