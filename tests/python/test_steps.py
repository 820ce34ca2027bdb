"""Episodes by step."""

import gzip
import multiprocessing
import operator
import pickle
from concurrent.futures import ThreadPoolExecutor

import example_pb2
import numpy as np
import pytest
from interpreters import PATIENCE_SECONDS, output_of
from range_server import RangeServer
from record_files import assert_same_array, example, feature, framed, noise, png, write_rows

import tfr_mount as tfr

EPISODES = [range(0, 5), range(5, 5), range(5, 6), range(6, 40)]
STEPS = 40


def action(row):
    return np.array([row, -row, 0.5], np.float32)


def camera(row):
    return noise(12, 10, 3, seed=row)


def episode(rows):
    if not rows:
        return {"name": "empty"}
    return {
        "name": "full",
        "steps/action": np.concatenate([action(row) for row in rows]),
        "steps/camera": [png(camera(row)) for row in rows],
        "steps/id": list(rows),
        "steps/text": [f"step {row}" for row in rows],
    }


@pytest.fixture
def path(tmp_path):
    return write_rows(tmp_path / "data/robot.tfrecord", map(episode, EPISODES))


@pytest.fixture(params=["plain", "gzip", "http"])
def source(request, path, monkeypatch):
    if request.param == "gzip":
        path.write_bytes(gzip.compress(path.read_bytes()))
    if request.param != "http":
        yield path
        return
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with RangeServer(path.parent) as server:
        yield server.url(path.name)


def check_step(step, row):
    assert list(step) == ["steps/action", "steps/camera", "steps/id", "steps/text"]
    assert_same_array(step["steps/action"], action(row))
    assert_same_array(step["steps/camera"], camera(row))
    assert type(step["steps/id"]) is int
    assert (step["steps/id"], step["steps/text"]) == (row, f"step {row}")


def check_columns(columns, rows):
    assert_same_array(columns["steps/action"], np.stack([action(row) for row in rows]))
    assert_same_array(columns["steps/camera"], np.stack([camera(row) for row in rows]))
    assert_same_array(columns["steps/id"], np.array(rows, np.int64))
    assert columns["steps/text"] == [f"step {row}" for row in rows]


def test_every_way_of_indexing(source):
    steps = tfr.open(source).steps("steps")
    assert len(steps) == STEPS
    check_step(steps[-1], STEPS - 1)
    for row, step in enumerate(steps):
        check_step(step, row)
    check_step(steps.__getitems__([9, 2])[1], 2)
    check_columns(steps[[30, 0, 5, 30]], [30, 0, 5, 30])
    check_columns(steps[3:8], range(3, 8))
    check_columns({key: steps[key] for key in steps.schema}, range(STEPS))
    assert [steps.locate(row) for row in (4, 5, -1)] == [(0, 4), (2, 0), (3, 33)]


def test_the_schema_is_that_of_a_step(tmp_path):
    path = write_rows(tmp_path / "robot.tfrecord", map(episode, [range(2), range(0), range(3)]))
    assert tfr.open(path).steps().schema == {
        "steps/action": tfr.Feature("numbers", np.dtype("float32"), (3,), False, False),
        "steps/camera": tfr.Feature("picture", np.dtype("uint8"), (12, 10, 3), True, False),
        "steps/id": tfr.Feature("numbers", np.dtype("int64"), (), True, False),
        "steps/text": tfr.Feature("text", None, None, True, False),
    }


def test_batches_are_shuffled_sharded_and_resumed(source):
    steps = tfr.open(source).steps()
    seen = []
    for rank in range(3):
        batches = list(steps.batches(4, shuffle=1, shard=(rank, 3)))
        orders = [batch["steps/id"].tolist() for batch in batches]
        for batch, order in zip(batches, orders, strict=True):
            check_columns(batch, order)
            seen += order
        resumed = steps.batches(4, shuffle=1, shard=(rank, 3), start=2)
        assert [batch["steps/id"].tolist() for batch in resumed] == orders[2:]
    assert seen != sorted(seen) == list(range(STEPS))


def test_the_options_of_open_apply(path, tmp_path):
    actions = tfr.open(path, keys=["steps/action", "name"]).steps()
    assert (len(actions), list(actions[7])) == (STEPS, ["steps/action"])
    assert tfr.open(path, decode=False).steps()[7]["steps/camera"] == png(camera(7))

    one_each = write_rows(tmp_path / "one.tfrecord", [{"image": png(camera(row))} for row in range(STEPS)])
    expected = tfr.open(one_each, resize=(5, 4))["image"]
    assert expected.shape == (STEPS, 5, 4, 3)
    assert_same_array(tfr.open(path, resize=(5, 4)).steps()["steps/camera"], expected)

    frames = np.stack([camera(row) for row in range(STEPS)])
    raw = write_rows(tmp_path / "raw.tfrecord", [{"steps/camera": frames.tobytes()}])
    steps = tfr.open(raw, hints={"steps/camera": "uint8[-1,12,10,3]"}, resize=(5, 4)).steps()
    assert_same_array(steps["steps/camera"], expected)


def test_ragged_and_absent_steps_are_lists(tmp_path):
    rows = [{"steps/n": [0, 1], "steps/x": [1, 2]}, {"steps/n": [2]}, {"steps/n": [3], "steps/x": [3, 4]}]
    steps = tfr.open(write_rows(tmp_path / "rows.tfrecord", rows)).steps()
    for column in (steps["steps/x"], steps[:]["steps/x"]):
        assert [x if x is None else x.tolist() for x in column] == [[1], [2], None, [3, 4]]


def test_many_threads_share_episodes_that_are_not_yet_verified(source):
    steps = tfr.open(source).steps()
    rows = list(range(STEPS)) * 3
    with ThreadPoolExecutor(8) as threads:
        for row, step in zip(
            rows, threads.map(steps.__getitem__, rows, timeout=PATIENCE_SECONDS), strict=True
        ):
            check_step(step, row)


def test_a_spawned_worker_gets_steps(path):
    steps = tfr.open(path).steps("steps")
    assert repr(pickle.loads(pickle.dumps(steps))) == repr(steps) != repr(tfr.open(path))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        check_step(pool.apply_async(operator.getitem, (steps, 7)).get(PATIENCE_SECONDS), 7)


def test_a_parent_and_its_child_do_not_spoil_each_others_steps(path):
    program = """
        import os, sys, tfr_mount as tfr
        steps = tfr.open(sys.argv[1]).steps()
        steps[0]
        read_end, write_end = os.pipe()
        if os.fork() == 0:
            os.read(read_end, 1)
            print(steps[[7, 1, 5]]["steps/id"].tolist())
            sys.exit()
        steps[5]
        os.write(write_end, b".")
        assert os.wait()[1] == 0
        print(steps[[5, 1, 7]]["steps/id"].tolist())
    """
    assert output_of(program, path).splitlines() == ["[7, 1, 5]", "[5, 1, 7]"]


def test_mistakes_are_clear_exceptions(path):
    ds = tfr.open(path)
    steps = ds.steps()
    for index in (STEPS, -STEPS - 1, 2**70, [0, STEPS]):
        with pytest.raises(IndexError, match="40"):
            steps[index]
    with pytest.raises(KeyError, match="nearest are steps/action"):
        steps["steps/acton"]
    with pytest.raises(KeyError, match='"name", "steps"'):
        ds.steps("stesp")
    for mistake in (lambda: ds.steps(3), steps.steps, lambda: steps.raw, lambda: ds.locate(0)):
        with pytest.raises(tfr.InputError):
            mistake()


@pytest.mark.filterwarnings("ignore::tfr_mount.DataWarning")
def test_a_damaged_episode_is_an_error_unless_it_is_skipped(path):
    data = bytearray(path.read_bytes())
    data[100] ^= 1
    path.write_bytes(data)
    with pytest.raises(tfr.DamagedRecord, match=r"record 0.*skip_damaged"):
        tfr.open(path).steps()
    check_step(tfr.open(path, skip_damaged=True).steps()[0], 5)


def test_no_flipped_episode_with_a_true_checksum_aborts_the_interpreter(tmp_path):
    lists = {"a": [1, 2], "b": [[1.0, 2.0], None], "c": [["x", "y"], png(noise(1, 1, 3))]}
    lists = {key: {"feature": [feature(step) for step in steps]} for key, steps in lists.items()}
    ragged = {"steps/r/ragged_flat_values": [1, 2, 3], "steps/r/ragged_row_lengths_0": [1, 2]}
    payloads = [
        example_pb2.SequenceExample(feature_lists={"feature_list": lists}).SerializeToString(),
        example({"steps/a": [1, 2], "steps/b": [1.0] * 4, "steps/c": ["x", b"\xff"], **ragged}),
        example({"0/a": 1, "1/a": 2, "1/b": ["x", "y"]}),
    ]
    (tmp_path / "files").mkdir()
    for number, payload in enumerate(payloads):
        for position in range(len(payload)):
            flipped = bytearray(payload)
            flipped[position] ^= 1 << position % 5
            (tmp_path / f"files/{number}-{position}").write_bytes(framed(payload) + framed(bytes(flipped)))
    program = """
        import pathlib, sys, tfr_mount as tfr
        for path in pathlib.Path(sys.argv[1]).iterdir():
            try:
                steps = tfr.open(path).steps()
                steps[:], [steps[key] for key in steps.schema]
                print("read")
            except tfr.Error as error:
                print(type(error).__name__)
    """
    outcomes = set(output_of(program, tmp_path / "files").split())
    assert {"read", "InputError"} <= outcomes <= {"read", "InputError", "DamagedRecord"}
