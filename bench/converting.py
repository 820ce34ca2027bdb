"""The rows of writing records anew, of Parquet, and of other containers."""

import random
import subprocess
import tempfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import TIMEOUT, Group, Peer, Result, Row, command, on_our_mount, tfr, timed
from training import in_child
from workloads import Workloads


def writing(data: Workloads) -> Iterator[Row]:
    def written(write: Callable[[Path], Result]) -> Result:
        with tempfile.TemporaryDirectory(dir=data.folder) as folder:
            copy = Path(folder, "copy.tfrecord")
            result = write(copy)
            result.answer = zlib.crc32(copy.read_bytes())
            return result

    for name in ["photos", "tiny"]:
        source = data.records(name)
        yield Row(
            f"`tfr write` of `{name}`",
            [source],
            partial(written, partial(tfr, "write", source)),
            [Peer("`cp`", 0.5, partial(written, partial(command, "cp", "--reflink=never", source)))],
        )


def parquet(data: Workloads) -> Iterator[Row]:
    tiny = data.records("tiny")
    yield Row(
        "DuckDB's group-by on the Parquet of `tiny`",
        [tiny],
        lambda: on_our_mount(
            tiny, lambda place: in_child("counts_by_duckdb", place / "export/table.parquet")
        ),
        [Peer("`tfrecord` into pandas", 10, partial(in_child, "counts_by_pandas", tiny))],
    )


def containers(data: Workloads) -> Iterator[Row]:
    array_record = data.array_record()
    yield Row(
        "Shuffled `ds.raw[i]` of `vectors.array_record`",
        [array_record],
        partial(in_child, "our_payloads", array_record),
        [Peer("`array_record`", 1.5, partial(in_child, "their_payloads", array_record))],
    )

    snappy = data.in_snappy()
    numbers = random.Random(2).sample(range(data.count("vectors")), min(100, data.count("vectors")))

    def read_some(place: Path) -> Result:
        return timed(lambda: [(place / f"records/{number:08}/id.txt").read_text() for number in numbers])

    def ours() -> Result:
        with tempfile.TemporaryDirectory() as state:
            subprocess.check_output(["tfr", "count", snappy, "--index-dir", state], timeout=TIMEOUT)
            result = on_our_mount(snappy, read_some, "--index-dir", state, counts_mounting=False)
        result.seconds /= len(numbers)
        return result

    def read_all() -> Result:
        return Result(tfr("check", snappy).seconds, [f"v{number:06}\n" for number in numbers])

    yield Row(
        "A random record of `vectors` in Snappy", [snappy], ours, [Peer("our reading it all", 500, read_all)]
    )


GROUPS: list[Group] = [writing, parquet, containers]
