"""`where`, `rows` and `sample`."""

import pickle

import numpy as np
import pytest
from record_files import write_rows

import tfr_mount as tfr


@pytest.fixture
def source(tmp_path):
    write_rows(tmp_path / "d.tfrecord", [{"n": [n], "label": [n % 3]} for n in range(30)])
    (tmp_path / "label_map.pbtxt").write_text("item { id: 1 name: 'cat' } item { id: 2 name: 'dog' }")
    return tmp_path / "d.tfrecord"


def test_a_subset_is_a_dataset(source):
    cats = tfr.open(source, where=["label=cat", "n>5"])
    expected = list(range(7, 30, 3))
    assert (len(cats), cats[0]["n"], cats["n"].tolist()) == (8, 7, expected)
    assert cats.source_rows.tolist() == expected
    assert cats.class_names("label") == {1: "cat", 2: "dog"}
    assert sorted(np.concatenate([batch["n"] for batch in cats.batches(3, shuffle=1)])) == expected
    assert pickle.loads(pickle.dumps(cats))["n"].tolist() == expected


def test_rows_come_as_numbers_a_mask_or_a_file(source, tmp_path):
    (tmp_path / "rows.txt").write_text("4\n9-10\n")
    for rows in [
        [4, 9, 10],
        np.array([4, 9, 10], np.uint8),
        np.isin(range(30), [4, 9, 10]),
        tmp_path / "rows.txt",
    ]:
        assert tfr.open(source, rows=rows)["n"].tolist() == [4, 9, 10]
    assert tfr.open(source, rows=range(3, 0, -1))["n"].tolist() == [3, 2, 1]
    assert repr(tfr.open(source, rows=[1])) != repr(tfr.open(source, rows=[2]))


def test_a_mask_of_another_length_is_refused(source):
    with pytest.raises(tfr.InputError, match=r"mask of 29 bools, but .* has 30 records"):
        tfr.open(source, rows=np.ones(29, bool))


def test_a_column_with_an_odd_number_is_the_same_once_it_has_been_scanned(tmp_path):
    write_rows(tmp_path / "odd.tfrecord", [{"n": [1]}, {"n": [2.5]}, {"n": [3]}])
    for _ in range(2):
        assert list(tfr.open(tmp_path / "odd.tfrecord")["n"]) == [1, 2.5, 3]
        assert len(tfr.open(tmp_path / "odd.tfrecord", infer=None).schema) == 1


def test_a_sample_is_a_share_or_a_count(source):
    assert [len(tfr.open(source, sample=size)) for size in (0.1, 1, 1.0, np.int64(7))] == [3, 1, 30, 7]
    drawn = [tfr.open(source, sample=5, seed=seed)["n"].tolist() for seed in (1, 1, 2)]
    assert drawn[0] == drawn[1] != drawn[2]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"where": "lable=1"}, "nearest are label"),
        ({"where": {"label": 1}}, "where must be"),
        ({"rows": [30]}, "no record 30"),
        ({"rows": [-1]}, "rows must be"),
        ({"rows": [0.5]}, "rows must be"),
        ({"sample": 0}, "no size for a sample"),
        ({"sample": "all"}, "sample must be"),
    ],
)
def test_a_mistake_is_an_input_error(source, arguments, words):
    with pytest.raises(tfr.InputError, match=words):
        tfr.open(source, **arguments)


def test_an_empty_subset_warns(source):
    with pytest.warns(tfr.DataWarning, match="the subset is empty"):
        assert len(tfr.open(source, where="n>99")) == 0
