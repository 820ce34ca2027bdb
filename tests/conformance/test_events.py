"""Event files as TensorFlow writes them, and each value under its tag."""

import csv
import io
import json
import subprocess

import numpy as np
import pytest
import tensorflow as tf
from reference import read, same, write

PICTURES = np.random.default_rng(0).integers(0, 256, (2, 6, 9, 3), dtype=np.uint8)
SOUND = np.sin(np.arange(400, dtype=np.float32) / 5)[:, None]
BUCKETS = np.array([[0, 1, 5], [1, 2, 7.0]])


def log(tag, tensor, step, plugin):
    """What tf.summary's functions do, which need TensorBoard. Only step 0 says what kind a value is."""
    metadata = tf.compat.v1.SummaryMetadata(plugin_data={"plugin_name": plugin}) if step == 0 else None
    tf.summary.write(tag, tensor, step, metadata)


@pytest.fixture
def events(tmp_path):
    files = [tf.io.encode_png(picture).numpy() for picture in PICTURES]
    writer = tf.summary.create_file_writer(str(tmp_path / "run"))
    with writer.as_default():
        for step in range(3):
            log("train/loss", np.float32(1 / (step + 3)), step, "scalars")
            log("note", f"step {step}, 好", step, "text")
            log("one", [b"9", b"6", files[0]], step, "images")
            log("two", [b"9", b"6", *files], step, "images")
            log("sound", [[tf.audio.encode_wav(SOUND, 8000).numpy(), b""]], step, "audio")
            log("weights", BUCKETS + step, step, "histograms")
    writer.close()
    return next((tmp_path / "run").iterdir())


def rows_with(tag, file):
    parsed = [tf.compat.v1.Event.FromString(payload) for payload in read(file)]
    return [row for row, event in enumerate(parsed) if tag in [value.tag for value in event.summary.value]]


def test_scalars_and_text_are_in_the_table_and_the_dump(mount, events):
    table = list(csv.DictReader(io.StringIO((mount(events) / "summary/table.csv").read_text())))
    lines = subprocess.run(["tfr", "dump", events], capture_output=True, check=True).stdout.splitlines()
    dump = [json.loads(line)["features"] for line in lines]
    for step, row in enumerate(rows_with("train/loss", events)):
        shown = [table[row]["tags/train/loss"], table[row]["summary/scalar"], *dump[row]["tags/train/loss"]]
        assert table[row]["step"] == str(step)
        assert list(map(np.float32, shown)) == [np.float32(1 / (step + 3))] * 3
    notes = [(table[row]["tags/note"], dump[row]["tags/note"]) for row in rows_with("note", events)]
    assert notes == [(f"step {step}, 好", [f"step {step}, 好"]) for step in range(3)]


def test_pictures_sounds_and_histograms(mount, events):
    tree = mount(events)
    for row in rows_with("one", events):
        same(tf.io.decode_png((tree / f"files/tags/one/{row:08}.png").read_bytes()).numpy(), PICTURES[0])
    for row in rows_with("two", events):
        assert sorted(path.name for path in (tree / f"files/tags/two/{row:08}").iterdir()) == [
            "0000.png",
            "0001.png",
        ]
        same(np.load(tree / f"records/{row}/tags/two.npy"), PICTURES)
    sounds = [path.read_bytes() for path in (tree / "files/tags/sound").iterdir()]
    assert sounds == [tf.audio.encode_wav(SOUND, 8000).numpy()] * 3
    same(np.load(tree / "arrays/tags/weights.values.npy"), np.concatenate([BUCKETS + s for s in range(3)]))
    row = rows_with("weights", events)[1]
    same(np.load(tree / f"records/{row}/tags/weights.npy"), BUCKETS + 1)
    same(np.load(tree / f"records/{row}/summary/value/0/tensor.npy"), BUCKETS + 1)


def test_a_healthy_file_has_no_problem(mount, events):
    assert (mount(events) / "summary/problems.txt").read_text() == ""


def test_several_values_of_tensorflow_1(mount, tmp_path):
    numbers = np.array([-3, 0.5, 0.5, 40])
    image = {"height": 6, "width": 9, "encoded_image_string": tf.io.encode_png(PICTURES[0]).numpy()}
    summaries = [
        tf.raw_ops.ScalarSummary(tags=["a", "b"], values=[0.25, 2.0]),
        tf.raw_ops.HistogramSummary(tag="h", values=numbers),
        tf.compat.v1.Summary(value=[{"tag": "i/image", "image": image}]).SerializeToString(),
    ]
    summary = tf.compat.v1.Summary.FromString(tf.raw_ops.MergeSummary(inputs=summaries).numpy())
    event = tf.compat.v1.Event(wall_time=1.6e9, step=7, summary=summary)
    record = mount(write(tmp_path / "events.out.tfevents.1", [event.SerializeToString()])) / "records/0"
    shown = json.loads((record / "record.json").read_bytes())["features"]
    assert (shown["tags/a"], shown["tags/b"], shown["summary/value/1/simple_value"]) == ([0.25], [2], [2])
    same(np.load(record / "tags/i/image.npy"), PICTURES[0])
    same(np.load(record / "summary/value/1/simple_value.npy"), np.float32([2]))
    left, right, counts = np.load(record / "tags/h.npy").T
    same(left[1:], right[:-1])
    assert (left[0], right[-1]) == (-3, 40)
    assert list(counts) == list(np.histogram(numbers, [*left, right[-1]])[0])
