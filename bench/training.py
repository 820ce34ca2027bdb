"""The rows of the Python package. Ours is shuffled over all rows, and verifies checksums."""

import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import peers
from harness import TIMEOUT, Group, Peer, Result, Row, timed
from python_child import picture_sums
from workloads import Workloads

CHILD = Path(__file__).with_name("python_child.py")


def in_child(work: str, source: Path, python: str = sys.executable, is_indexed: bool = False) -> Result:
    """Runs a function of python_child.py, with no saved state or with just the index."""
    with tempfile.TemporaryDirectory() as state:
        if is_indexed:
            subprocess.check_output([python, CHILD, "indexing", source, state], timeout=TIMEOUT)
        output = subprocess.check_output([python, CHILD, work, source, state], timeout=TIMEOUT)
    return Result(**json.loads(output))


def are_the_same_pictures(ours: list[float], theirs: list[float]) -> bool:
    """The labels agree exactly. tf.data's fast IDCT and its cast round down, by about a level in all."""
    our_labels, our_pixels = ours
    their_labels, their_pixels = theirs
    return our_labels == their_labels and math.isclose(our_pixels, their_pixels, rel_tol=0.02)


def are_the_same_sums(ours: float, theirs: float) -> bool:
    """Floats were added in different orders."""
    return math.isclose(ours, theirs, abs_tol=1e-6)


def single_rows(data: Workloads) -> Iterator[Row]:
    for name, target in [("tiny", 5), ("vectors", 5), ("photos", 2)]:
        source = data.records(name)
        yield Row(
            f"`ds[i]` of `{name}`, undecoded",
            [source],
            partial(in_child, "our_rows", source),
            [Peer("`tfrecord`, in order", target, partial(in_child, "their_rows", source))],
        )


def batches(data: Workloads) -> Iterator[Row]:
    def their_vectors(source: Path) -> float:
        epoch = peers.vector_batches(source).as_numpy_iterator()
        return float(sum(batch["mean_rgb"][:, 0].sum(dtype=np.float64) for batch in epoch))

    for name, source, target in [
        ("vectors", data.records("vectors"), 2),
        ("vectors.gz", data.gzipped(), 1.5),
    ]:
        yield Row(
            f"`batches(1024, shuffle=)` of `{name}`",
            [source],
            partial(in_child, "vector_batches", source, is_indexed=True),
            [Peer("tf.data, shuffle buffer", target, partial(timed, partial(their_vectors, source)))],
            are_the_same_sums,
        )

    photos = data.records("photos")

    def their_pictures() -> Result:
        return timed(lambda: picture_sums(peers.picture_batches(photos).as_numpy_iterator()))

    yield Row(
        "`batches(64, shuffle=)` of `photos` at 224 x 224",
        [photos],
        partial(in_child, "picture_batches", photos, is_indexed=True),
        [Peer("tf.data, shuffle buffer", 1.3, their_pictures)],
        are_the_same_pictures,
    )


def whole_column(data: Workloads) -> Iterator[Row]:
    vectors = data.records("vectors")

    def theirs() -> float:
        column = peers.column(vectors, data.count("vectors"), "mean_rgb", 1024, "float32")
        return float(column[:, -1].sum(dtype=np.float64))

    yield Row(
        '`ds["mean_rgb"]`, on first opening',
        [vectors],
        partial(in_child, "whole_column", vectors),
        [Peer("tf.data", 2.5, partial(timed, theirs))],
        are_the_same_sums,
    )
    yield Row("`import tfr_mount`, after numpy", [], partial(in_child, "importing", vectors), [])


def data_loader(data: Workloads, torch_python: str) -> Iterator[Row]:
    photos = data.records("photos")
    yield Row(
        "DataLoader, 2 workers, `photos` at 224 x 224",
        [photos],
        partial(in_child, "our_data_loader", photos, torch_python, is_indexed=True),
        [Peer("`tfrecord` with Pillow", 2, partial(in_child, "their_data_loader", photos, torch_python))],
        are_the_same_pictures,
    )


def groups(torch_python: str) -> list[Group]:
    return [single_rows, batches, whole_column, partial(data_loader, torch_python=torch_python)]
