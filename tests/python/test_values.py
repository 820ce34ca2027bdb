"""What a row, a selection and a whole column hold."""

import shutil

import numpy as np
import pytest
from interpreters import SAMPLE
from record_files import assert_same_array, example, noise, png, write_numbered, write_rows

import tfr_mount as tfr

ROWS = [
    {"id": 0, "score": 0.5, "name": "a", "blob": b"\0\xff", "pair": [1.0, 2.0], "tokens": [7], "tags": ["x"]},
    {
        "id": 1,
        "score": 1.5,
        "name": "é",
        "blob": b"\1",
        "pair": [3.0, 4.0],
        "tokens": [8, 9],
        "tags": ["y", "z"],
    },
    {"id": 2, "score": 2.5, "name": "", "blob": b"\2", "pair": [5.0, 6.0], "tokens": [3], "rare": 0},
]


@pytest.fixture
def path(tmp_path):
    return write_rows(tmp_path / "rows.tfrecord", ROWS)


@pytest.fixture
def ds(path):
    return tfr.open(path)


def test_a_key_with_one_value_in_every_record_is_a_scalar(ds):
    row = ds[1]
    assert (row["id"], type(row["id"])) == (1, int)
    assert (row["score"], type(row["score"])) == (1.5, np.float32)
    assert row["name"] == "é"
    assert row["blob"] == b"\1"
    assert ds[2]["name"] == ""


def test_any_other_key_is_an_array_or_a_list_even_with_one_value(ds):
    assert_same_array(ds[0]["tokens"], np.int64([7]))
    assert_same_array(ds[0]["pair"], np.float32([1, 2]))
    assert ds[0]["tags"] == ["x"]


def test_a_list_by_nature_is_never_a_scalar(tmp_path):
    ds = tfr.open(write_rows(tmp_path / "boxes.tfrecord", [{"image/object/class/label": 4}] * 2))
    assert_same_array(ds[0]["image/object/class/label"], np.int64([4]))
    assert_same_array(ds["image/object/class/label"], np.int64([[4], [4]]))


def test_an_absent_key_is_none_and_never_zero(ds):
    assert [row["rare"] for row in ds] == [None, None, 0]
    assert ds[2]["tags"] is None


def test_an_empty_list_is_not_an_absent_one(tmp_path):
    rows = [{"tokens": [1, 2]}, {"tokens": np.int64([])}, {"other": 1}]
    ds = tfr.open(write_rows(tmp_path / "rows.tfrecord", rows))
    assert_same_array(ds[1]["tokens"], np.int64([]))
    assert ds[2]["tokens"] is None


def test_extreme_numbers_are_exact(tmp_path):
    integers = np.int64([-(2**63), -1, 2**63 - 1])
    floats = np.float32([np.nan, -np.inf, 1e-45])
    rows = [
        {"int": int(integer), "float": float(real)} for integer, real in zip(integers, floats, strict=True)
    ]
    ds = tfr.open(write_rows(tmp_path / "rows.tfrecord", rows))
    assert [row["int"] for row in ds] == integers.tolist()
    assert_same_array(ds["int"], integers)
    assert_same_array(ds["float"], floats)


@pytest.mark.parametrize("way", ["selection", "batch", "whole", "whole after a scan"])
def test_a_column_is_one_array_only_where_its_rows_agree(path, saved_state, way):
    if way == "whole after a scan":
        tfr.open(path, infer=None)[0]
        assert list(saved_state.rglob("*.scan"))
    ds = tfr.open(path)
    if way == "selection":
        columns = ds[:]
    elif way == "batch":
        columns = next(ds.batches(3))
    else:
        columns = {key: ds[key] for key in ds.schema}

    assert_same_array(columns["id"], np.int64([0, 1, 2]))
    assert_same_array(columns["score"], np.float32([0.5, 1.5, 2.5]))
    assert_same_array(columns["pair"], np.float32([[1, 2], [3, 4], [5, 6]]))
    assert [tokens.tolist() for tokens in columns["tokens"]] == [[7], [8, 9], [3]]
    assert columns["name"] == ["a", "é", ""]
    assert columns["blob"] == [b"\0\xff", b"\1", b"\2"]
    assert columns["tags"] == [["x"], ["y", "z"], None]
    assert columns["rare"] == [None, None, 0]


def test_a_whole_column_that_turns_ragged_late_is_a_list(tmp_path):
    rows = [{"pair": [number, 1]} for number in range(5000)] + [{"pair": [1, 2, 3]}]
    column = tfr.open(write_rows(tmp_path / "rows.tfrecord", rows))["pair"]
    assert [pair.tolist() for pair in column] == [row["pair"] for row in rows]


def test_a_later_record_with_more_values_names_the_hint_that_settles_it(tmp_path):
    path = write_rows(tmp_path / "rows.tfrecord", [{"label": 1}, {"label": 2}, {"label": [3, 4]}])
    ds = tfr.open(path, infer=2)
    assert ds[1] == {"label": 2}
    for index in (2, [0, 2], "label"):
        with pytest.raises(tfr.InputError, match=r'record 2\b.*label.*hints=\{"label": "list"\}'):
            ds[index]

    for settled in (tfr.open(path, infer=2, hints={"label": "list"}), tfr.open(path, infer=None)):
        assert [row["label"].tolist() for row in settled] == [[1], [2], [3, 4]]


def test_a_key_that_only_later_records_have_is_not_dropped(tmp_path):
    path = write_rows(tmp_path / "rows.tfrecord", [{"id": 0}, {"id": 1, "late": 5}])
    ds = tfr.open(path, infer=1)
    assert_same_array(ds[1]["late"], np.int64([5]))
    absent, present = ds[:]["late"]
    assert absent is None
    assert_same_array(present, np.int64([5]))
    with pytest.raises(KeyError, match="infer=None"):
        ds["late"]
    assert tfr.open(path, infer=None)["late"] == [None, 5]
    assert tfr.open(path, infer=1, keys="id")[1] == {"id": 1}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [("id", ["id"]), (["name", "id"], ["id", "name"]), (["t*", "tags"], ["tags", "tokens"])],
)
def test_keys_choose_by_name_or_glob(path, keys, expected):
    ds = tfr.open(path, keys=keys)
    assert list(ds[0]) == list(ds[:2]) == list(ds.schema) == expected


def test_hints_give_bytes_and_flat_lists_their_type_and_shape(tmp_path):
    matrix = np.arange(6, dtype=np.float64).reshape(2, 3)
    row = {"raw": matrix.tobytes(), "flat": list(range(6)), "word": "text"}
    path = write_rows(tmp_path / "rows.tfrecord", [row, row])
    ds = tfr.open(path, hints={"raw": "float64[2,3]", "flat": "uint8[3,-1]", "word": "bytes"})
    assert_same_array(ds[0]["raw"], matrix)
    assert_same_array(ds["raw"], np.stack([matrix, matrix]))
    assert_same_array(ds[0]["flat"], np.uint8([[0, 1], [2, 3], [4, 5]]))
    assert ds[0]["word"] == b"text"
    assert tfr.open(path)[0]["raw"] == matrix.tobytes()


@pytest.mark.parametrize("index", [2, -1, np.int64(2), np.uint8(2), np.int32(-1), np.array(2)], ids=repr)
def test_one_index(ds, index):
    assert ds[index]["id"] == 2
    assert ds.raw[index] == example(ROWS[2])


@pytest.mark.parametrize(
    ("indices", "expected"),
    [
        ([2, 0, 2], [2, 0, 2]),
        ([-1, -3], [2, 0]),
        ([1], [1]),
        (np.array([1]), [1]),
        (np.uint16([2, 1]), [2, 1]),
        (range(1, 3), [1, 2]),
        (slice(1, None), [1, 2]),
        (slice(None, None, -2), [2, 0]),
        (slice(-2, 99), [1, 2]),
    ],
    ids=repr,
)
def test_many_indices(ds, indices, expected):
    assert_same_array(ds[indices]["id"], np.int64(expected))
    assert [row["id"] for row in ds.__getitems__(indices)] == expected
    assert ds.raw[indices] == ds.raw.__getitems__(indices) == [example(ROWS[row]) for row in expected]


@pytest.mark.parametrize("indices", [[], slice(0, 0), slice(9, None), np.int64([])], ids=repr)
def test_an_empty_selection_has_every_column(ds, indices):
    assert {key: len(column) for key, column in ds[indices].items()} == dict.fromkeys(ds.schema, 0)
    assert ds.__getitems__(indices) == []
    assert ds.raw[indices] == []


@pytest.mark.filterwarnings("ignore::tfr_mount.DataWarning")
def test_an_empty_dataset(tmp_path):
    ds = tfr.open(write_rows(tmp_path / "empty.tfrecord", []))
    assert len(ds) == len(ds.raw) == 0
    assert list(ds) == list(ds.raw) == list(ds.batches(4, shuffle=1)) == []
    assert ds[:] == ds.schema == {}
    with pytest.raises(IndexError):
        ds[0]


def test_raw_records_are_the_payloads(ds):
    assert len(ds.raw) == 3
    assert list(ds.raw) == [example(row) for row in ROWS]


def test_the_schema(ds):
    schema = ds.schema
    assert schema["id"] == tfr.Feature("numbers", np.dtype("int64"), (), is_scalar=True, is_optional=False)
    assert schema["pair"] == tfr.Feature(
        "numbers", np.dtype("float32"), (2,), is_scalar=False, is_optional=False
    )
    assert schema["tokens"].shape == (None,)
    assert schema["name"].content == "text"
    assert schema["rare"].is_optional
    assert "id" in ds
    assert "di" not in ds


def test_class_names_come_from_the_label_map_or_else_the_records(tmp_path):
    key = "image/object/class/label"
    shapes = {1: "circle", 2: "square", 3: "triangle"}
    assert tfr.open(SAMPLE / "test").class_names(key) == shapes

    without_label_map = shutil.copy(SAMPLE / "test/shapes.tfrecord", tmp_path)
    assert tfr.open(without_label_map).class_names(key) == shapes
    assert tfr.open(without_label_map).class_names("image/width") == {}

    label_map = tmp_path / "names.txt"
    label_map.write_text('item { id: 1 name: "disc" }')
    assert tfr.open(SAMPLE / "test", label_map=label_map).class_names(key)[1] == "disc"


def test_open_all_gives_each_split():
    splits = tfr.open_all(SAMPLE)
    assert {name: len(ds) for name, ds in splits.items()} == {"test": 12, "train": 60, "valid": 12}
    assert splits["valid"].name == "valid"
    assert splits["valid"][3]["image/filename"] == "valid_3.jpg"
    assert len(tfr.open(SAMPLE, merge=True)) == 84


def test_shards_are_one_dataset_however_they_are_named(tmp_path, monkeypatch):
    folder = tmp_path / "set"
    shards = [write_rows(folder / f"rows-{shard:05}-of-00003", [{"id": shard}]) for shard in range(3)]
    monkeypatch.chdir(tmp_path)
    for source in (folder, "set", b"set", "set/rows-*", "set/rows@3", shards, iter(shards)):
        assert tfr.open(source)["id"].tolist() == [0, 1, 2]


def test_a_missing_shard_is_warned_of(tmp_path):
    write_numbered(tmp_path / "set/rows-00000-of-00002", 2)
    with pytest.warns(tfr.DataWarning, match="missing"):
        assert len(tfr.open(tmp_path / "set")) == 2


def test_arrays_are_writable_and_own_their_memory(tmp_path):
    row = {"image": png(noise(8, 8, 3)), "raw": bytes(16), "floats": [1.0, 2.0], "ints": [1, 2]}
    ds = tfr.open(write_rows(tmp_path / "rows.tfrecord", [row, row]), hints={"raw": "int32[4]"})
    for key in row:
        before = ds[0][key].copy()
        for array in (
            ds[0][key],
            ds[:][key],
            ds[key],
            ds.__getitems__([0])[0][key],
            next(ds.batches(2))[key],
        ):
            assert array.flags.owndata and array.flags.c_contiguous and array.flags.aligned
            array += 1
        assert_same_array(ds[0][key], before)


def test_length_and_rows_need_the_index_and_no_scan(tmp_path, saved_state):
    ds = tfr.open(write_numbered(tmp_path / "rows.tfrecord", 3000))
    assert len(ds) == 3000
    assert ds[2999] == {"id": 2999}
    assert {file.suffix for file in saved_state.rglob("*.*")} & {".index", ".scan"} == {".index"}


def test_index_dir_is_where_the_index_goes(path, tmp_path, saved_state):
    len(tfr.open(path, index_dir=tmp_path / "shared"))
    assert list((tmp_path / "shared").rglob("*.index"))
    assert not saved_state.exists()
