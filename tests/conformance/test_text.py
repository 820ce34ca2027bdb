"""Text however it is stored, and the README's way of loading what is uneven."""

import json
import os
import subprocess

import numpy as np
import tensorflow as tf
from reference import example, readme_names, same, write
from tensorflow_datasets.core import features as f


def test_what_tfds_calls_text_is_text_whatever_it_holds(mount, tmp_path):
    texts = ["\x85", "\0\1\2", "%PDF-1.4 is how it starts"]
    features = f.FeaturesDict({"text": f.Text()})
    payloads = [features.serialize_example({"text": text}) for text in texts]
    write(tmp_path / "toy/toy-train.tfrecord-00000-of-00001", payloads)
    features.save_config(tmp_path / "toy")
    dataset = mount(tmp_path / "toy")
    assert (dataset / "arrays/text.txt").read_bytes().decode().split("\n")[:-1] == texts
    assert (dataset / "records/1/text.txt").read_text() == texts[1] + "\n"
    subprocess.run(["tfr", "check", tmp_path / "toy"], check=True)


def serialized(value):
    return [tf.io.serialize_tensor(tf.constant(value, tf.string)).numpy()]


def test_serialized_tensors_of_text_are_lines(mount, tmp_path):
    rows = [
        {"word": "cat", "words": ["a", 'b"\n']},
        {"word": "é", "words": []},
        {"word": "cat", "words": [["c"]]},
    ]
    payloads = [example({key: serialized(value) for key, value in row.items()}) for row in rows]
    dataset = mount(write(tmp_path / "d.tfrecord", payloads))
    assert sorted(os.listdir(dataset / "arrays")) == ["word.txt", "words.jsonl"]
    assert (dataset / "arrays/word.txt").read_text() == "cat\né\ncat\n"
    lines = (dataset / "arrays/words.jsonl").read_text().splitlines()
    assert [json.loads(line) for line in lines] == [["a", 'b"\n'], [], ["c"]]
    assert sorted(os.listdir(dataset / "by/word/cat")) == ["00000000", "00000002"]


def test_the_readme_loads_pictures_in_their_shapes_and_shows_absence(mount, tmp_path):
    pictures = [np.full((2, 3, 3), 1, np.uint8), np.full((4, 2, 3), 2, np.uint8)]
    rows = [{"image": [tf.io.encode_png(pixels).numpy()]} for pixels in pictures]
    rows[0]["label"] = np.array([0])
    dataset = mount(write(tmp_path / "d.tfrecord", map(example, rows)))
    names = readme_names(dataset)
    for loaded, pixels in zip(names["all_image"], pictures, strict=True):
        same(loaded, pixels)
    assert names["all_label"].tolist() == [0, None]
