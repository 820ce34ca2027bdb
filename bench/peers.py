"""The work as an expert would give it to tf.data."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

AUTO = tf.data.AUTOTUNE


def records(path: Path) -> Any:
    return tf.data.TFRecordDataset(str(path), "GZIP" if path.suffix == ".gz" else "", buffer_size=1 << 20)


def count(path: Path, batch: int) -> int:
    """The bare read loop. It runs inside TensorFlow, so Python sees no record."""
    return int(records(path).batch(batch).reduce(0, lambda total, some: total + tf.size(some)))


def gather(batches: Any, rows: int) -> NDArray[Any]:
    spec = batches.element_spec
    at = 0
    whole = np.empty((rows, *spec.shape[1:]), spec.dtype.as_numpy_dtype)
    for batch in batches.prefetch(AUTO).as_numpy_iterator():
        whole[at : at + len(batch)] = batch
        at += len(batch)
    return whole


def column(path: Path, rows: int, key: str, width: int, dtype: str) -> NDArray[Any]:
    spec = {key: tf.io.FixedLenFeature([width], tf.as_dtype(dtype))}
    batches = records(path).batch(max(65_536 // width, 512))
    return gather(
        batches.map(lambda some: tf.io.parse_example(some, spec)[key], num_parallel_calls=AUTO), rows
    )


def decode(record: Any) -> Any:
    jpeg = tf.io.parse_single_example(record, {"image/encoded": tf.io.FixedLenFeature([], tf.string)})
    return tf.ensure_shape(tf.io.decode_jpeg(jpeg["image/encoded"], 3), (375, 500, 3))


def pixels(path: Path, rows: int) -> NDArray[Any]:
    return gather(records(path).map(decode, num_parallel_calls=AUTO).batch(16), rows)


def shuffled_records(path: Path, buffer: int) -> Any:
    """Each record with its number. A buffer mixes only neighbours, which is the nearest tf.data comes."""
    return records(path).enumerate().shuffle(buffer, seed=1)


def shuffled_vectors(path: Path) -> Any:
    spec = {"mean_rgb": tf.io.FixedLenFeature([1024], tf.float32)}

    def parse(numbers: Any, some: Any) -> Any:
        return numbers, tf.io.parse_example(some, spec)["mean_rgb"]

    return shuffled_records(path, 10_000).batch(512).map(parse, num_parallel_calls=AUTO).prefetch(AUTO)


def resized(pixels: Any) -> Any:
    # Antialiasing would be nearer to our filter, but is slower and not what pipelines use.
    return tf.cast(tf.image.resize(pixels, (224, 224)), tf.uint8)


def shuffled_pictures(path: Path) -> Any:
    def resize(number: Any, record: Any) -> Any:
        return number, resized(decode(record))

    return shuffled_records(path, 1000).map(resize, num_parallel_calls=AUTO).batch(32).prefetch(AUTO)


def vector_batches(path: Path) -> Any:
    """All four keys, parsed a batch at a time."""
    spec = {
        "id": tf.io.FixedLenFeature([], tf.string),
        "labels": tf.io.RaggedFeature(tf.int64),
        "mean_rgb": tf.io.FixedLenFeature([1024], tf.float32),
        "mean_audio": tf.io.FixedLenFeature([128], tf.float32),
    }
    batches = records(path).shuffle(10_000, seed=1).batch(1024)
    parsed = batches.map(lambda some: tf.io.parse_example(some, spec), AUTO, deterministic=False)
    return parsed.prefetch(AUTO)


def picture_batches(path: Path) -> Any:
    spec = {
        "image/encoded": tf.io.FixedLenFeature([], tf.string),
        "image/class/label": tf.io.FixedLenFeature([], tf.int64),
    }

    def load(record: Any) -> Any:
        features = tf.io.parse_single_example(record, spec)
        return resized(tf.io.decode_jpeg(features["image/encoded"], 3)), features["image/class/label"]

    pictures = records(path).shuffle(1000, seed=1).map(load, AUTO, deterministic=False)
    return pictures.batch(64).prefetch(AUTO)


def rows_of_epoch(batches: Any, wanted: list[int]) -> NDArray[Any]:
    """Goes through all batches, and returns the rows of the wanted records in that order."""
    wanted_array = np.array(wanted)
    found = {}
    for numbers, rows in batches.as_numpy_iterator():
        for place in np.flatnonzero(np.isin(numbers, wanted_array)):
            found[numbers[place]] = rows[place].copy()
    return np.stack([found[number] for number in wanted])
