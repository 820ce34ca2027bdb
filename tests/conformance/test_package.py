"""The Python package's values against TensorFlow's, TFDS's and the mount's."""

import io
import json
import math
import os
import re

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from reference import CORPUS, example, read, same, same_pixels, values, write
from test_corpus import FILES
from test_tfds import FEATURES, build, pixels

import tfr_mount as tfr

pytestmark = pytest.mark.filterwarnings("ignore::tfr_mount.DataWarning")
needs_corpus = pytest.mark.skipif(not FILES, reason=f"THERE IS NO CORPUS of real files at {CORPUS}")


def at_most(count, items):
    """An even sample. Waymo's one record has 121,562 keys, and each whole column parses it anew."""
    items = list(items)
    return items[:: max(1, math.ceil(len(items) / count))]


def strings_in(value):
    """Text and bytes at any depth of lists, as flat bytes."""
    if isinstance(value, list):
        return [string for item in value for string in strings_in(item)]
    return [value.encode() if isinstance(value, str) else value]


def check_string(ours, stored):
    if isinstance(ours, str | bytes):
        assert strings_in(ours) == [stored]
    elif stored.startswith((b"\xff\xd8\xff", b"\x89PNG")):
        same_pixels(ours, stored)
    elif ours.nbytes == len(stored):
        assert ours.tobytes() == stored
    else:
        same(np.asarray(ours), tf.io.parse_tensor(stored, ours.dtype).numpy())


def check_list(ours, expected, is_scalar):
    """One Feature message."""
    if expected is None or (is_scalar and len(expected) == 0):
        assert ours is None
    elif isinstance(expected, np.ndarray):
        # Metadata beside the data may give a flat list its shape and a narrower type.
        assert np.ndim(ours) > 0 or is_scalar
        np.testing.assert_array_equal(np.ravel(ours), expected)
    else:
        for item, stored in zip([ours] if is_scalar else ours, expected, strict=True):
            check_string(item, stored)


def check_against_tensorflow(row, schema, message):
    context = message.context.feature
    lists = message.feature_lists.feature_list
    assert set(row) >= {*context, *lists}
    for key, ours in row.items():
        print(key)
        if key in context:
            check_list(ours, values(context[key]), schema[key].is_scalar)
        elif key in lists:
            for our_step, step in zip(ours, lists[key].feature, strict=True):
                expected = values(step)
                is_single = expected is not None and len(expected) == 1 and not isinstance(our_step, list)
                check_list(our_step, expected, is_scalar=is_single)
        else:
            assert ours is None


def check_against_the_mount(row, folder):
    shown = json.loads((folder / "record.json").read_bytes())
    # A row has the items of a ranking list folded, and not by position too.
    keys = {re.sub(r"^examples/\d+/", "examples/", key) for key in shown["features"]}
    assert set(row) >= {*keys, *shown.get("feature_lists", {})}
    is_example = "record.pb" not in os.listdir(folder)
    for key, ours in at_most(5000, row.items()):
        print(key)
        if isinstance(ours, np.ndarray | np.generic | int | float):
            expected = np.load(folder / f"{key}.npy")
            # A folded key has the axes that it needs in any record, and a record's file only its own.
            if np.ndim(ours) == 0 or not is_example:
                ours = np.reshape(ours, expected.shape)
            same(ours, expected)
        elif isinstance(ours, str):
            assert (folder / f"{key}.txt").read_bytes().decode() == ours + "\n"


@needs_corpus
@pytest.mark.parametrize("file", FILES)
def test_a_real_file(mount, file):
    payloads = read(CORPUS / file, FILES[file]["compression"].replace("none", ""))
    ds = tfr.open(CORPUS / file)
    assert list(ds.raw) == payloads
    tree = mount(CORPUS / file)
    schema = ds.schema
    for number, row in enumerate(ds):
        check_against_the_mount(row, tree / f"records/{number}")
        if FILES[file]["message_type"] in ("Example", "SequenceExample"):
            check_against_tensorflow(row, schema, tf.train.SequenceExample.FromString(payloads[number]))

    columns = ds[:]
    for key in at_most(50, schema):
        column = columns[key]
        if isinstance(column, np.ndarray):
            same(ds[key], column)
            # arrays/ has a tensor of strings only as its stored bytes.
            if column.dtype.kind != "S":
                same(column, np.load(tree / f"arrays/{key}.npy"))


def check_against_tfds(row, key, decoded):
    if isinstance(decoded, tf.data.Dataset):
        decoded = next(iter(decoded.batch(99)))
    if isinstance(decoded, dict):
        for name, child in decoded.items():
            check_against_tfds(row, f"{key}/{name}".lstrip("/"), child)
    elif isinstance(decoded, tf.RaggedTensor):
        check_against_tfds(row, f"{key}/ragged_flat_values", decoded.flat_values)
        check_against_tfds(row, f"{key}/ragged_row_lengths_0", decoded.row_lengths())
    elif decoded.dtype == tf.string:
        assert strings_in(row[key]) == list(np.ravel(decoded.numpy()))
    else:
        print(key)
        same(np.asarray(row["free/value" if key == "free" else key]), decoded.numpy())


@pytest.mark.parametrize("form", ["current", "middle", "oldest"])
def test_every_feature_class_of_tfds(mount, tmp_path, form):
    keys = (
        ["matrix", "exact", "float_picture", "label", "objects", "nested"] if form == "oldest" else FEATURES
    )
    features, payloads = build(tmp_path / "toy", list(keys), form)
    ds = tfr.open(tmp_path / "toy")
    tree = mount(tmp_path / "toy")
    for number, payload in enumerate(payloads):
        check_against_tfds(ds[number], "", features.deserialize_example(payload))
        check_against_the_mount(ds[number], tree / f"records/{number}")
    assert ds.class_names("label") == {0: "no", 1: "yes"}
    assert ds.class_names("objects/label") == {0: "cat", 1: "dog"}


def encoded(shape, file_format):
    file = io.BytesIO()
    Image.fromarray(pixels(*shape)).save(file, file_format)
    return file.getvalue()


@pytest.mark.parametrize("file_format", ["JPEG", "PNG"])
@pytest.mark.parametrize(
    "shapes",
    [[(40, 30, 3), (200, 300, 3)], [(40, 30), (9, 9)], [(40, 30, 3), (200, 300)]],
    ids=["rgb", "grey", "grey among rgb"],
)
def test_resized_pictures_are_the_mounts(mount, tmp_path, shapes, file_format):
    payloads = [example({"image": [encoded(shape, file_format)]}) for shape in shapes]
    path = write(tmp_path / "pictures.tfrecord", payloads)
    expected = np.load(mount(path) / "arrays/image.24x16.npy")
    for infer in (1, None):
        ds = tfr.open(path, resize=(16, 24), infer=infer)
        same(ds["image"], expected)
        same(ds[1]["image"], expected[1])
