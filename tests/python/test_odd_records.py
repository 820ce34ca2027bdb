"""One odd record never takes a feature away from all the others."""

import numpy as np
import pyarrow as pa
import pytest
from record_files import assert_same_array, noise, png, write_rows

import tfr_mount as tfr

PICTURES = [noise(4, 3, 3, seed=seed) for seed in range(4)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.tfrecord"


@pytest.fixture
def one_empty(path):
    files = [png(pixels) for pixels in PICTURES]
    files[1] = b""
    return write_rows(path, [{"id": number, "image": file} for number, file in enumerate(files)])


def test_a_value_that_is_no_picture_fails_alone(one_empty):
    ds = tfr.open(one_empty)
    assert_same_array(ds[[0, 2]]["image"], np.stack(PICTURES[::2]))
    with pytest.raises(tfr.DamagedRecord, match="record 1: image: .*skip_damaged=True"):
        ds[1]
    assert tfr.open(one_empty, decode=False)[1]["image"] == b""
    assert tfr.open(one_empty, keys=["id"])[1] == {"id": 1}


@pytest.mark.filterwarnings("ignore::tfr_mount.DataWarning")
def test_odd_records_can_be_skipped(one_empty):
    ds = tfr.open(one_empty, skip_damaged=True)
    assert ds["id"].tolist() == [0, 2, 3]
    assert_same_array(ds["image"], np.stack([PICTURES[0], *PICTURES[2:]]))


def test_any_utf8_is_text_in_a_column_of_text(path):
    texts = ["one", "\0\1", "three"]
    assert tfr.open(write_rows(path, [{"text": text} for text in texts]))["text"] == texts


def test_a_table_keeps_the_type_of_most_and_warns_of_the_null(path):
    rows = [{"words": ["an", "b"]}, {"words": ["c", b"\xff"]}, {"words": ["d"]}]
    ds = tfr.open(write_rows(path, rows))
    with pytest.warns(tfr.DataWarning, match="words is null"):
        table = pa.table(ds)
    table.validate(full=True)
    assert table["words"].to_pylist() == [["an", "b"], None, ["d"]]
