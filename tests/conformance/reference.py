"""What TensorFlow, numpy and Pillow say that a mount must hold."""

import contextlib
import io
import json
import os
import runpy
import shutil
import textwrap
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = ROOT / "examples/sample"
CORPUS = Path(os.environ.get("TFR_CORPUS", ROOT.parent / "shared/corpus"))


def need(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    if missing:
        (pytest.fail if "CI" in os.environ else pytest.skip)(f"this test needs {missing}")


def feature(values):
    if values is None:
        return tf.train.Feature()
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":
        return tf.train.Feature(float_list=tf.train.FloatList(value=values))
    if isinstance(values, np.ndarray):
        return tf.train.Feature(int64_list=tf.train.Int64List(value=values))
    return tf.train.Feature(bytes_list=tf.train.BytesList(value=values))


def example(features, lists=None):
    context = tf.train.Features(feature={key: feature(values) for key, values in features.items()})
    if lists is None:
        return tf.train.Example(features=context).SerializeToString()
    steps = {key: tf.train.FeatureList(feature=map(feature, steps)) for key, steps in lists.items()}
    feature_lists = tf.train.FeatureLists(feature_list=steps)
    return tf.train.SequenceExample(context=context, feature_lists=feature_lists).SerializeToString()


def write(path, payloads, options=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tf.io.TFRecordWriter(str(path), options) as writer:
        for payload in payloads:
            writer.write(payload)
    return path


def read(path, compression=""):
    return list(tf.data.TFRecordDataset(str(path), compression).as_numpy_iterator())


def without_spec(path, folder):
    """A .spec beside a file gives its values other shapes and types than the stored ones."""
    return Path(shutil.copy(path, folder)) if Path(f"{path}.spec").exists() else path


def values(feature):
    kind = feature.WhichOneof("kind")
    dtype = {"float_list": np.float32, "int64_list": np.int64}.get(kind)
    stored = list(getattr(feature, kind).value) if kind else None
    return np.array(stored, dtype) if dtype else stored


def same(actual, expected):
    expected = np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def same_pixels(actual, stored):
    picture = Image.open(io.BytesIO(stored))
    same(actual, np.asarray(picture.convert("L") if picture.mode == "1" else picture))


def is_text(stored):
    """What is text beyond doubt: UTF-8 with no control character but tab, CR and LF."""
    try:
        characters = set(stored.decode())
    except UnicodeDecodeError:
        return False
    return all(unicodedata.category(character) != "Cc" for character in characters - set("\t\r\n"))


def check_values(folder, shown, expected):
    """One list of record.json, and the files that it points to."""
    if isinstance(expected, np.ndarray):
        return same(
            np.array([float(v) if isinstance(v, str) else v for v in shown], expected.dtype), expected
        )
    for value, stored in zip(shown or [], expected or [], strict=True):
        if isinstance(value, str):
            assert value.encode() == stored
            continue
        path = folder / value["file"]
        assert (path.read_bytes(), value["bytes"]) == (stored, len(stored))
        if path.suffix in (".jpg", ".png"):
            same_pixels(np.load(path.with_suffix(".npy")), stored)


def check_record(folder, message):
    shown = json.loads((folder / "record.json").read_bytes())
    assert list(shown["features"]) == sorted(message.context.feature)
    assert list(shown.get("feature_lists", {})) == sorted(message.feature_lists.feature_list)
    for key, stored in message.context.feature.items():
        expected = values(stored)
        check_values(folder, shown["features"][key], expected)
        if isinstance(expected, np.ndarray):
            same(np.load(folder / f"{key}.npy"), expected)
        elif expected is not None and all(map(is_text, expected)):
            assert (folder / f"{key}.txt").read_bytes() == b"".join(text + b"\n" for text in expected)
    for key, steps in message.feature_lists.feature_list.items():
        for step, stored in zip(shown["feature_lists"][key], steps.feature, strict=True):
            check_values(folder, step, values(stored))


def check_arrays(dataset, messages):
    """Every numeric or text key, in the forms that are always there."""
    for key in {key for message in messages for key in message.context.feature}:
        rows = [values(m.context.feature[key]) if key in m.context.feature else None for m in messages]
        path, present = dataset / "arrays" / key, [row for row in rows if row is not None]
        if present and isinstance(present[0], np.ndarray):
            same(np.load(f"{path}.values.npy"), np.concatenate(present))
            same(np.load(f"{path}.offsets.npy"), np.cumsum([0] + [0 if r is None else len(r) for r in rows]))
            if len(present) == len(rows) and len({len(row) for row in rows}) == 1:
                is_single = len(rows[0]) == 1 and not key.startswith("image/object/")
                same(np.load(f"{path}.npy"), np.concatenate(rows) if is_single else np.stack(rows))
        elif present and all(is_text(value) for row in present for value in row):
            lines = Path(f"{path}.jsonl").read_bytes().splitlines()
            assert [[text.encode() for text in json.loads(line)] for line in lines] == [r or [] for r in rows]
    for key in {key for message in messages for key in message.feature_lists.feature_list}:
        lists = [
            m.feature_lists.feature_list[key].feature for m in messages if key in m.feature_lists.feature_list
        ]
        steps = [values(step) for steps in lists for step in steps if step.WhichOneof("kind")]
        if steps and isinstance(steps[0], np.ndarray):
            same(np.load(dataset / f"arrays/{key}.values.npy").ravel(), np.concatenate(steps))


def parsed_values(parsed, place):
    """What tf.io parsed for one record, or for one step if `place` names that too, as a flat array."""
    if isinstance(parsed, tf.SparseTensor):
        is_there = (parsed.indices.numpy()[:, : len(place)] == place).all(axis=1)
        return parsed.values.numpy()[is_there]
    return parsed[place].numpy() if parsed.shape.rank > len(place) else parsed[place][None].numpy()


def same_values(parsed, expected):
    if isinstance(expected, np.ndarray):
        same(parsed, expected)
    else:
        assert list(parsed) == (expected or [])


def check_feature_spec(dataset, payloads, messages):
    spec = runpy.run_path(str(dataset / "summary/feature_spec.py"))
    typed = {key for m in messages for key, stored in m.context.feature.items() if stored.WhichOneof("kind")}
    assert set(spec["FEATURES"]) == typed
    typed_lists = set()
    for message in messages:
        for key, steps in message.feature_lists.feature_list.items():
            if any(step.WhichOneof("kind") for step in steps.feature):
                typed_lists.add(key)
    assert set(spec.get("FEATURE_LISTS", {})) >= typed_lists

    if "FEATURE_LISTS" in spec:
        context, lists, _ = tf.io.parse_sequence_example(payloads, spec["FEATURES"], spec["FEATURE_LISTS"])
    else:
        context = tf.io.parse_example(payloads, spec["FEATURES"])
        lists = {}
    for number, message in enumerate(messages):
        for key, parsed in context.items():
            stored = message.context.feature.get(key, tf.train.Feature())
            same_values(parsed_values(parsed, (number,)), values(stored))
        for key, parsed in lists.items():
            steps = message.feature_lists.feature_list.get(key, tf.train.FeatureList())
            for step, stored in enumerate(steps.feature):
                same_values(parsed_values(parsed, (number, step)), values(stored))


def readme_names(dataset):
    """Runs the Python lines of a dataset's README.txt as they are printed, and gives their variables."""
    section = (dataset / "README.txt").read_text().split("In Python, started in this folder:\n")[1]
    code = "\n".join(line for line in section.splitlines() if line.startswith("    "))
    names = {}
    with contextlib.chdir(dataset):
        exec(textwrap.dedent(code), names)
    return names


def run_readme(dataset):
    return {name: len(value) for name, value in readme_names(dataset).items() if name.startswith("all_")}


def check_dataset(dataset, payloads, are_examples=True):
    assert sorted(os.listdir(dataset / "records")) == [f"{number:08}" for number in range(len(payloads))]
    for number, payload in enumerate(payloads):
        assert (dataset / f"records/{number}/record.pb").read_bytes() == payload
    assert ("record.pb" in os.listdir(dataset / "records/0")) != are_examples
    assert json.loads((dataset / "records/0/record.json").read_bytes())["features"]
    assert set(run_readme(dataset).values()) == {len(payloads)}
    if are_examples:
        messages = [tf.train.SequenceExample.FromString(payload) for payload in payloads]
        for number, message in enumerate(messages):
            check_record(dataset / f"records/{number:08}", message)
        check_arrays(dataset, messages)
        check_feature_spec(dataset, payloads, messages)
