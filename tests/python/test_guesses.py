"""Guesses, tfr.toml and derived keys, as the package gives them."""

import pickle

import numpy as np
import pytest
from record_files import assert_same_array, example, write_rows

import tfr_mount as tfr


def scene(seed):
    ys, xs = np.mgrid[:24, :40]
    return (np.sin(xs / 9 + seed) * np.cos(ys / 7 + seed)).astype(np.float32)


SCENES = np.stack([scene(seed) for seed in range(4)])


@pytest.fixture
def path(tmp_path):
    rows = [{"raw": values.tobytes(), "flat": values.ravel()} for values in SCENES]
    return write_rows(tmp_path / "data/scenes.tfrecord", rows)


def test_a_guess_applies_only_when_it_is_asked_for(path):
    plain = tfr.open(path)
    assert list(plain[1]) == ["flat", "raw"]
    assert plain[1]["raw"] == SCENES[1].tobytes()
    assert_same_array(plain[1]["flat"], SCENES[1].ravel())

    guessed = pickle.loads(pickle.dumps(tfr.open(path, guess=True)))
    for key in ("raw", "flat"):
        assert_same_array(guessed[1][key], SCENES[1])
        assert_same_array(guessed[key], SCENES)


def test_a_file_of_hints_applies_unless_an_argument_wins(path, tmp_path):
    (path.parent / "tfr.toml").write_text('[as]\nraw = "float32[24,40]"\nflat = "[24,40]"\n')
    assert_same_array(tfr.open(path)["raw"], SCENES)

    row = tfr.open(path, hints={"raw": "float32[-1]"})[0]
    assert (row["raw"].shape, row["flat"].shape) == ((960,), (24, 40))

    (tmp_path / "other.toml").write_text('[as]\nraw = "float32[2,480]"\n')
    row = tfr.open(path, hints=tmp_path / "other.toml")[0]
    assert (row["raw"].shape, row["flat"].shape) == ((2, 480), (960,))


def test_a_mistake_in_the_file_names_its_line(path):
    (path.parent / "tfr.toml").write_text('[as]\nraw = "float33[24,40]"\n')
    with pytest.raises(tfr.InputError, match="tfr.toml: line 2: .*float33"):
        tfr.open(path)


def test_keys_that_restate_others_are_given_by_name(tmp_path):
    inner = example({"relevance": 3, "query_tokens": [4, 5]})
    row = {"context": inner, **{f"{step}/action": [step, 0.5] for step in range(11)}}
    path = write_rows(tmp_path / "data.tfrecord", [row])
    assert set(tfr.open(path)[0]) == set(row)

    named = tfr.open(path, keys=["context/relevance", "action"])[0]
    assert named["context/relevance"] == 3
    assert_same_array(named["action"], np.float32([[step, 0.5] for step in range(11)]))


def test_a_lone_message_is_a_step_where_other_records_have_more(tmp_path):
    items = [[1], [2, 3], [4]]
    rows = [{"objects": [example({"category": number}) for number in numbers]} for numbers in items]
    ds = tfr.open(write_rows(tmp_path / "data.tfrecord", rows), keys="objects/*")
    assert [list(row) for row in ds] == [["objects/category"]] * 3
    assert [np.ravel(row).tolist() for row in ds["objects/category"]] == items
