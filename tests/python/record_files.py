"""Writes TFRecord files with protobuf and crc32c, which start much faster than TensorFlow."""

import gzip
import io
import struct

import crc32c
import example_pb2
import numpy as np
from PIL import Image

HEADER_BYTES = 12
# 64 MiB, which is 16 spans of a shuffle. The small cache holds half, and makes a window of two spans.
LARGE_ROWS = 16_000
LARGE_ROW_FLOATS = 1024
SMALL_CACHE = "32M"


def feature(values):
    if values is None:
        return example_pb2.Feature()
    if not isinstance(values, list | np.ndarray):
        values = [values]
    if len(values) > 0 and isinstance(values[0], str | bytes):
        strings = [value.encode() if isinstance(value, str) else value for value in values]
        return example_pb2.Feature(bytes_list={"value": strings})
    numbers = np.asarray(values)
    if numbers.dtype.kind == "f":
        return example_pb2.Feature(float_list={"value": numbers.tolist()})
    return example_pb2.Feature(int64_list={"value": numbers.tolist()})


def example(row):
    features = {key: feature(values) for key, values in row.items()}
    return example_pb2.Example(features={"feature": features}).SerializeToString(deterministic=True)


def sequence_example(context, feature_lists):
    """Each feature list is a list of steps."""
    features = {key: feature(values) for key, values in context.items()}
    lists = {key: {"feature": map(feature, steps)} for key, steps in feature_lists.items()}
    message = example_pb2.SequenceExample(
        context={"feature": features}, feature_lists={"feature_list": lists}
    )
    return message.SerializeToString(deterministic=True)


def masked_crc(data):
    crc = crc32c.crc32c(data)
    rotated = crc >> 15 | crc << 17
    return struct.pack("<I", (rotated + 0xA282EAD8) & 0xFFFFFFFF)


def framed(payload):
    length = struct.pack("<Q", len(payload))
    return length + masked_crc(length) + payload + masked_crc(payload)


def write_rows(path, rows):
    """Each row is a dict of numbers, text, bytes, or lists of them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(framed(example(row)) for row in rows))
    return path


def damage(path, record):
    """Flips a bit in the payload of a record."""
    data = bytearray(path.read_bytes())
    start = 0
    for _ in range(record):
        start += HEADER_BYTES + struct.unpack_from("<Q", data, start)[0] + 4
    data[start + HEADER_BYTES] ^= 1
    path.write_bytes(data)
    return path


def write_numbered(path, count):
    return write_rows(path, [{"id": number} for number in range(count)])


def write_large_files(folder):
    """Row i has the id i, and a vector that begins with i."""
    vectors = np.random.default_rng(0).integers(0, 4, (LARGE_ROWS, LARGE_ROW_FLOATS)).astype(np.float32)
    vectors[:, 0] = np.arange(LARGE_ROWS)
    rows = ({"id": number, "vector": vector} for number, vector in enumerate(vectors))
    plain = write_rows(folder / "large.tfrecord", rows)
    (folder / "large.tfrecord.gz").write_bytes(gzip.compress(plain.read_bytes(), compresslevel=1))
    return folder


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def assert_same_array(actual, expected):
    assert isinstance(actual, np.ndarray)
    np.testing.assert_array_equal(actual, expected, strict=True)
