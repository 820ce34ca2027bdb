"""The Arrow tables of datasets against what TensorFlow and TFDS parse from them."""

import numpy as np
import pyarrow as pa
import pytest
import tensorflow as tf
import tensorflow_datasets as tfds
from reference import CORPUS, read, values, without_spec
from test_corpus import FILES
from test_tfds import FEATURES, build

import tfr_mount as tfr

pytestmark = pytest.mark.filterwarnings("ignore::tfr_mount.DataWarning")
EXAMPLE_FILES = [file for file, row in FILES.items() if row["message_type"] in ("Example", "SequenceExample")]


def check_feature(ours, stored):
    expected = values(stored)
    if expected is None:
        assert ours is None or ours == []
        return
    items = ours if isinstance(ours, list) else [] if ours is None else [ours]
    if isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(np.ravel(items), expected)
    elif all(isinstance(item, str | bytes) for item in items):
        assert [item.encode() if isinstance(item, str) else item for item in items] == expected
    else:
        # The corpus has raw bytes whose shape their siblings state, and no other tensors.
        assert np.array(items, np.uint8).tobytes() == b"".join(expected)


@pytest.mark.skipif(not FILES, reason=f"THERE IS NO CORPUS of real files at {CORPUS}")
@pytest.mark.parametrize("file", EXAMPLE_FILES)
def test_a_real_file(file, tmp_path):
    payloads = read(CORPUS / file, FILES[file]["compression"].replace("none", ""))
    table = pa.table(tfr.open(without_spec(CORPUS / file, tmp_path), infer=None))
    table.validate(full=True)
    assert table["_record"].to_pylist() == list(range(len(payloads)))
    for row, payload in zip(table.drop_columns("_record").to_pylist(), payloads, strict=True):
        message = tf.train.SequenceExample.FromString(payload)
        context = message.context.feature
        lists = message.feature_lists.feature_list
        assert set(row) >= {*context, *lists}
        for key, ours in row.items():
            print(key)
            if key in context:
                check_feature(ours, context[key])
            elif key in lists:
                for our_step, step in zip(ours or [], lists[key].feature, strict=True):
                    check_feature(our_step, step)
            else:
                assert ours is None


def test_the_tensors_of_tfds_keep_their_shapes(tmp_path):
    features, payloads = build(tmp_path / "toy", list(FEATURES), "current")
    table = pa.table(tfr.open(tmp_path / "toy"))
    table.validate(full=True)
    for row, payload in zip(table.to_pylist(), payloads, strict=True):
        decoded = features.deserialize_example(payload)
        tensors = [key for key in FEATURES if isinstance(features[key], tfds.features.Tensor) and key in row]
        numeric = [key for key in tensors if decoded[key].dtype != tf.string]
        assert len(numeric) >= 3
        for key in numeric:
            assert row[key] == decoded[key].numpy().tolist(), key
