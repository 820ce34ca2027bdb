"""The benchmark's data, and the same pictures in the forms that the peers mount."""

import gzip
import io
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from array_record.python.array_record_module import ArrayRecordWriter
from numpy.typing import NDArray
from PIL import Image
from tensorflow.python.lib.io import _pywrap_record_io as record_io

DISTINCT_PICTURES = 200


@dataclass
class Workloads:
    folder: Path
    share: float

    def count(self, name: str) -> int:
        return int({"photos": 10_000, "vectors": 100_000, "tiny": 1_000_000}[name] * self.share)

    def made(self, name: str, make: Callable[[Path], object]) -> Path:
        """Makes a file or folder unless an earlier run has."""
        path = self.folder / name
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            make(unfinished := path.with_name(f"{name}.part"))
            unfinished.rename(path)
        return path

    def records(self, name: str) -> Path:
        features = {"photos": photos, "vectors": vectors, "tiny": tiny}[name](self.count(name))
        return self.made(f"{name}.tfrecord", lambda path: write(path, features))

    def gzipped(self) -> Path:
        def make(path: Path) -> None:
            with self.records("vectors").open("rb") as plain, gzip.open(path, "wb", 6) as packed:
                shutil.copyfileobj(plain, packed)

        return self.made("vectors.tfrecord.gz", make)

    def in_snappy(self) -> Path:
        """The public writer refuses this compression, though the public reader takes it."""

        def make(path: Path) -> None:
            writer = record_io.RecordWriter(str(path), record_io.RecordWriterOptions("SNAPPY"))
            self.copy_vectors(writer)

        return self.made("vectors.tfrecord.snappy", make)

    def array_record(self) -> Path:
        """With a record in each chunk, as TFDS writes it and Grain asks for."""
        return self.made(
            "vectors.array_record",
            lambda path: self.copy_vectors(ArrayRecordWriter(str(path), "group_size:1")),
        )

    def copy_vectors(self, writer: Any) -> None:
        for payload in tf.data.TFRecordDataset(str(self.records("vectors"))).as_numpy_iterator():
            writer.write(payload)
        writer.close()

    def array(self, key: str, parse: Callable[[], NDArray[Any]]) -> Path:
        """A folder with just array.npy."""

        def make(path: Path) -> None:
            path.mkdir(exist_ok=True)
            np.save(path / "array.npy", parse())

        return self.made(key, make)

    def repeated(self, times: int) -> Path:
        return self.made(
            f"tiny-x{times}.tfrecord", lambda p: p.write_bytes(self.records("tiny").read_bytes() * times)
        )

    def shards(self, count: int) -> Path:
        def make(path: Path) -> None:
            path.mkdir(exist_ok=True)
            write(first := path / f"tiny-00000-of-{count:05}", tiny(max(self.count("tiny") // 500, 1)))
            for number in range(1, count):
                shutil.copy(first, path / f"tiny-{number:05}-of-{count:05}")

        return self.made(f"shards-{count}", make)

    def pictures(self) -> Path:
        def make(path: Path) -> None:
            path.mkdir(exist_ok=True)
            for number, payload in enumerate(tf.data.TFRecordDataset(str(self.records("photos")))):
                features = tf.train.Example.FromString(payload.numpy()).features.feature
                (path / f"{number:08}.jpg").write_bytes(features["image/encoded"].bytes_list.value[0])

        return self.made("pictures", make)

    def squashfs(self) -> Path:
        # Without -no-duplicates the image would hold only the 200 distinct pictures.
        flags = ["-noI", "-noD", "-noF", "-noX", "-no-duplicates", "-noappend", "-quiet", "-no-progress"]
        return self.made(
            "pictures.sqfs", lambda p: subprocess.check_call(["mksquashfs", self.pictures(), p, *flags])
        )

    def tar(self) -> Path:
        return self.made(
            "pictures.tar", lambda p: subprocess.check_call(["tar", "-C", self.pictures(), "-cf", p, "."])
        )

    def names(self) -> Path:
        def make(path: Path) -> None:
            path.mkdir(exist_ok=True)
            for number in range(self.count("tiny")):
                open(f"{path}/{number:08}", "wb").close()

        return self.made("names", make)


Features = dict[str, bytes | list[int] | list[float]]


def write(path: Path, records: Iterable[Features]) -> None:
    with tf.io.TFRecordWriter(str(path)) as writer:
        for features in records:
            example = tf.train.Example()
            for key, values in features.items():
                feature = example.features.feature[key]
                if isinstance(values, bytes):
                    feature.bytes_list.value.append(values)
                else:
                    (feature.int64_list if isinstance(values[0], int) else feature.float_list).value.extend(
                        values
                    )
            writer.write(example.SerializeToString(deterministic=True))


def photos(count: int) -> Iterator[Features]:
    """ImageNet's keys, with JPEGs of 500 x 375 and about 110 kB."""
    rng, files = np.random.default_rng(1), []
    for _ in range(min(count, DISTINCT_PICTURES)):
        smooth = np.asarray(Image.fromarray(rng.integers(0, 256, (12, 16, 3), np.uint8)).resize((500, 375)))
        grainy = (smooth + rng.normal(0, 22, smooth.shape)).clip(0, 255).astype(np.uint8)
        Image.fromarray(grainy).save(file := io.BytesIO(), "JPEG", quality=91)
        files.append(file.getvalue())
    for number in range(count):
        label = int(rng.integers(1000))
        yield {
            "image/encoded": files[number % len(files)],
            "image/format": b"JPEG",
            "image/height": [375],
            "image/width": [500],
            "image/filename": b"photo_%06d.jpg" % number,
            "image/class/label": [label],
            "image/class/text": b"class %d" % label,
        }


def vectors(count: int) -> Iterator[Features]:
    """YouTube-8M's video-level keys."""
    rng = np.random.default_rng(2)
    for number in range(count):
        yield {
            "id": b"v%06d" % number,
            "labels": rng.integers(0, 3862, rng.integers(1, 6)).tolist(),
            "mean_rgb": rng.normal(size=1024).round(2).tolist(),
            "mean_audio": rng.normal(size=128).round(2).tolist(),
        }


def tiny(count: int) -> Iterator[Features]:
    tokens = np.random.default_rng(3).integers(0, 30_000, (count, 16))
    for number in range(count):
        text = b"sample number %d" % number
        yield {"id": [number], "label": [number % 10], "text": text, "tokens": tokens[number].tolist()}
