"""The rows of the commands and the mount: each is some work, done by us and by its peers."""

import json
import os
import random
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import peers
from harness import (
    Contender,
    Group,
    Peer,
    Result,
    Row,
    command,
    mounted,
    on_bare_fuse,
    on_our_mount,
    read_files,
    tfr,
    timed,
)
from workloads import Workloads

BARE = "a bare FUSE server"


def answering(result: Result, answer: Callable[[Any], Any]) -> Result:
    result.answer = answer(result.answer)
    return result


def checked_records(source: Path) -> Result:
    return answering(tfr("check", source, "--json"), lambda report: json.loads(report)["records"])


def loaded(source: Path, key: str, *options: str) -> Result:
    return on_our_mount(source, lambda place: np.load(place / f"arrays/{key}.npy"), *options)


def loaded_from_bare_fuse(folder: Path) -> Result:
    with on_bare_fuse(folder, "--direct-io") as place:
        return timed(lambda: np.load(place / "array.npy"))


def whole_files(data: Workloads) -> Iterator[Row]:
    photos = data.records("photos")
    vectors = data.records("vectors")
    tiny = data.records("tiny")
    last = f"{data.count('photos') - 1:08}"

    def last_picture(place: Path) -> bytes:
        return (place / f"records/{last}/image/encoded.jpg").read_bytes()

    def cat() -> Result:
        result = command("sh", "-c", 'cat "$0" >/dev/null', photos)
        result.answer = (data.pictures() / f"{last}.jpg").read_bytes()
        return result

    def read_tiny() -> Result:
        return timed(lambda: peers.count(tiny, 4096))

    def read_photos() -> Result:
        return timed(lambda: peers.count(photos, 16))

    yield Row(
        "Mount `photos`, read its last picture",
        [photos],
        lambda: on_our_mount(photos, last_picture),
        [Peer("`cat` of the file", 2, cat)],
    )
    yield Row(
        "`tfr count` of `tiny`",
        [tiny],
        lambda: answering(tfr("count", tiny), int),
        [Peer("tf.data", 20, read_tiny)],
    )
    yield Row(
        "`tfr check` of `tiny`",
        [tiny],
        partial(checked_records, tiny),
        [Peer("tf.data, bare read", 3, read_tiny)],
    )
    yield Row(
        "`tfr check` of `photos`",
        [photos],
        partial(checked_records, photos),
        [Peer("tf.data, bare read", 2.5, read_photos)],
    )
    for name, source, key, width, dtype, target in [
        ("vectors", vectors, "mean_rgb", 1024, "float32", 2),
        ("tiny", tiny, "tokens", 16, "int64", 3),
    ]:
        parse = partial(peers.column, source, data.count(name), key, width, dtype)
        bare = partial(loaded_from_bare_fuse, data.array(key, parse))
        yield Row(
            f"Mount, `np.load` of `{key}`",
            [source],
            partial(loaded, source, key),
            [Peer("tf.data", target, partial(timed, parse)), Peer(BARE, None, bare)],
        )

    def sampled(result: Result) -> Result:
        """Two decoders round differently, and two whole arrays would not fit in memory."""
        return answering(result, lambda pixels: pixels[:, ::15, ::20].astype(np.int16))

    yield Row(
        "Decoded pixels of `photos`, one array",
        [photos],
        lambda: sampled(loaded(photos, "image/encoded")),
        [Peer("tf.data", 1.2, lambda: sampled(timed(lambda: peers.pixels(photos, data.count("photos")))))],
        lambda ours, theirs: bool(np.abs(ours - theirs).mean(axis=(1, 2, 3)).max() < 3),
    )


def shuffled_rows(data: Workloads) -> Iterator[Row]:
    """Times are for one row: we read a sample, and tf.data, which cannot, a whole epoch."""

    def sample(name: str, rows: int) -> list[int]:
        return random.Random(3).sample(range(data.count(name)), min(rows, data.count(name)))

    def ours(name: str, array: str, numbers: list[int]) -> Result:
        def read(place: Path) -> Result:
            # Opening waits for the scan, which is paid once for a dataset and has rows of its own.
            rows = np.load(place / "arrays" / array, mmap_mode="r")
            return timed(lambda: np.stack([np.array(rows[number]) for number in numbers]))

        result = on_our_mount(data.records(name), read, counts_mounting=False)
        result.seconds /= len(numbers)
        return result

    def theirs(name: str, pipeline: Callable[[Path], Any], numbers: list[int]) -> Result:
        batches = pipeline(data.records(name))
        result = timed(lambda: peers.rows_of_epoch(batches, numbers))
        result.seconds /= data.count(name)
        return result

    def look_alike(ours: Any, theirs: Any) -> bool:
        """The two filters keep different amounts of grain, so squares of 8 x 8 pixels are compared."""
        difference = ours.astype(np.int16) - theirs
        squares = difference.reshape(-1, 28, 8, 28, 8, 3).mean(axis=(2, 4))
        return bool(np.abs(squares).mean(axis=(1, 2, 3)).max() < 3)

    vectors = sample("vectors", 2048)
    yield Row(
        "A shuffled row of `mean_rgb`, by mmap",
        [data.records("vectors")],
        partial(ours, "vectors", "mean_rgb.npy", vectors),
        [Peer("tf.data, shuffle buffer", None, partial(theirs, "vectors", peers.shuffled_vectors, vectors))],
    )
    photos = sample("photos", 512)
    yield Row(
        "A shuffled picture at 224 x 224, by mmap",
        [data.records("photos")],
        partial(ours, "photos", "image/encoded.224x224.npy", photos),
        [Peer("tf.data, shuffle buffer", None, partial(theirs, "photos", peers.shuffled_pictures, photos))],
        look_alike,
    )


def random_pictures(data: Workloads) -> Iterator[Row]:
    photos = data.records("photos")
    order = random.Random(1).sample(range(data.count("photos")), data.count("photos"))

    def read(readers: int, passes: int, pattern: str, place: Path) -> Result:
        """Only the last pass is timed."""
        paths = [f"{place}/{pattern.format(number)}" for number in order]
        for _ in range(passes - 1):
            read_files(paths, readers)
        return read_files(paths, readers)

    def peer(readers: int, *arguments: str | Path) -> Result:
        with mounted(*arguments) as place:
            return read(readers, 1, "{:08}.jpg", place)

    def bare(readers: int, passes: int) -> Result:
        with on_bare_fuse(data.pictures()) as place:
            return read(readers, passes, "{:08}.jpg", place)

    def ours(readers: int, passes: int, pattern: str = "files/image/encoded/{:08}.jpg") -> Result:
        return on_our_mount(photos, partial(read, readers, passes, pattern), counts_mounting=False)

    for readers, who in [(1, "1 reader"), (4, "4 readers")]:
        squashfuse: Contender = partial(peer, readers, "squashfuse_ll", data.squashfs())
        ratarmount: Contender = partial(peer, readers, "ratarmount", data.tar())
        mounts = [
            Peer("squashfuse_ll", 1.5, squashfuse),
            Peer("ratarmount", 2.5, ratarmount),
            Peer(BARE, None, partial(bare, readers, 1)),
        ]
        inputs = [photos, data.squashfs(), data.tar()]
        yield Row(
            f"Random pictures, first touch, {who}",
            inputs,
            partial(ours, readers, 1),
            mounts,
            files_read=len(order),
        )
        disk = partial(read, readers, 2, "{:08}.jpg", data.pictures())
        yield Row(
            f"The same again, {who}",
            [photos, data.pictures()],
            partial(ours, readers, 2),
            [Peer("local disk", 0.8, disk), Peer(BARE, None, partial(bare, readers, 2))],
        )


def listing_and_extracting(data: Workloads) -> Iterator[Row]:
    photos = data.records("photos")
    tiny = data.records("tiny")

    def listed(folder: Path) -> Result:
        return answering(
            command("ls", "-f", folder),
            lambda names: zlib.crc32(b"".join(sorted(names.split())).lstrip(b".")),
        )

    def ours() -> Result:
        return on_our_mount(tiny, lambda place: listed(place / "records"), counts_mounting=False)

    def bare() -> Result:
        with on_bare_fuse(data.names()) as place:
            return listed(place)

    yield Row(
        "`ls -f` of the records of `tiny`",
        [tiny],
        ours,
        [Peer("local folder", 1, partial(listed, data.names())), Peer(BARE, None, bare)],
    )

    def loop(folder: Path) -> Result:
        script = Path(__file__).with_name("extract_loop.py")
        return Result(float(command(sys.executable, script, photos, folder).answer), None)

    def checksums(folder: Path) -> list[int]:
        return [zlib.crc32(file.read_bytes()) for file in sorted(folder.iterdir())]

    def extracted(extract: Callable[[Path], Result]) -> Result:
        with tempfile.TemporaryDirectory(dir=data.folder) as folder:
            return answering(extract(Path(folder)), lambda _: checksums(Path(folder)))

    def cat() -> Result:
        """No extraction is quicker than reading the source, which is what counts when it is cold."""
        result = command("sh", "-c", 'cat "$0" >/dev/null', photos)
        result.answer = checksums(data.pictures())
        return result

    yield Row(
        "`tfr extract` of the pictures of `photos`",
        [photos],
        lambda: extracted(lambda folder: tfr("extract", photos, folder, "-p", "files/image/encoded")),
        [Peer("`tfrecord` loop", 2, partial(extracted, loop)), Peer("`cat` of the file", None, cat)],
    )


def compressed(data: Workloads) -> Iterator[Row]:
    packed = data.gzipped()
    numbers = random.Random(2).sample(range(data.count("vectors")), min(40, data.count("vectors")))
    read = partial(timed, partial(peers.count, packed, 512))
    yield Row(
        "First pass of `vectors.tfrecord.gz`",
        [packed],
        lambda: answering(tfr("count", packed), int),
        [Peer("tf.data", 2, read)],
    )

    def ours() -> Result:
        with tempfile.TemporaryDirectory() as state:
            subprocess.check_output(["tfr", "count", packed, "--index-dir", state])

            def read(place: Path) -> list[str]:
                return [(place / f"records/{number:08}/id.txt").read_text() for number in numbers]

            result = on_our_mount(packed, read, "--index-dir", state, counts_mounting=False)
        result.seconds /= len(numbers)
        return result

    def zcat() -> Result:
        return answering(
            command("sh", "-c", 'zcat "$0" >/dev/null', packed), lambda _: [f"v{n:06}\n" for n in numbers]
        )

    yield Row("A random record of it afterwards", [packed], ours, [Peer("`zcat`", 700, zcat)])


def growth(data: Workloads) -> Iterator[Row]:
    """Our own time on a tenth of the data is the peer, so a ratio of 0.1 is linear."""

    def labels(source: Path) -> Result:
        return answering(
            loaded(source, "label", "--cache-size", "8M"), lambda labels: np.bincount(labels) / len(labels)
        )

    for what, small, large in [
        ("records", data.records("tiny"), data.repeated(10)),
        ("shards", data.shards(100), data.shards(1000)),
    ]:
        yield Row(
            f"Labels of ten times the {what}, 8 MiB cache",
            [small, large],
            partial(labels, large),
            [Peer("a tenth", 0.1, partial(labels, small))],
        )


def cores(data: Workloads) -> Iterator[Row]:
    """Our own time on one core is the peer, so a ratio of 2 is perfect."""
    available = sorted(os.sched_getaffinity(0))

    def on(count: int, *arguments: str | Path) -> Result:
        cpus = ",".join(map(str, available[:count]))
        with tempfile.TemporaryDirectory() as state:
            return command("taskset", "-c", cpus, "tfr", *arguments, "-q", "--index-dir", state)

    works: list[tuple[str, str, list[str]]] = [
        ("The scan of `tiny`", "tiny", ["schema"]),
        ("The scan of `vectors`", "vectors", ["schema"]),
        ("Decoding `photos` (`check --deep`)", "photos", ["check", "--deep"]),
    ]
    for work, name, words in works:
        source = data.records(name)
        yield Row(
            f"{work} on two cores",
            [source],
            partial(on, 2, *words, source),
            [Peer("one core", 1.7, partial(on, 1, *words, source))],
        )


def memory(data: Workloads) -> Iterator[Row]:
    """Rows with no peer, for their peak memory."""
    tiny = data.records("tiny")
    vectors = data.records("vectors")

    def walk(place: Path) -> int:
        return sum(len(os.listdir(folder)) for folder in os.scandir(place / "records"))

    yield Row("Walk of `tiny`", [tiny], lambda: on_our_mount(tiny, walk), [])
    yield Row(
        "`by/text` of `tiny`, 8 MiB cache",
        [tiny],
        lambda: on_our_mount(tiny, lambda at: len(os.listdir(at / "by/text")), "--cache-size", "8M"),
        [],
    )
    yield Row(
        "`mean_rgb`, 8 MiB cache", [vectors], partial(loaded, vectors, "mean_rgb", "--cache-size", "8M"), []
    )


GROUPS: list[Group] = [
    whole_files,
    shuffled_rows,
    random_pictures,
    listing_and_extracting,
    compressed,
    growth,
    cores,
    memory,
]
