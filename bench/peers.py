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
    spec, at = batches.element_spec, 0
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


def pixels(path: Path, rows: int) -> NDArray[Any]:
    def decode(record: Any) -> Any:
        jpeg = tf.io.parse_single_example(record, {"image/encoded": tf.io.FixedLenFeature([], tf.string)})
        return tf.ensure_shape(tf.io.decode_jpeg(jpeg["image/encoded"], 3), (375, 500, 3))

    return gather(records(path).map(decode, num_parallel_calls=AUTO).batch(16), rows)
