"""Datasets written with `tfds.features`, against TFDS's own decoding. Nothing is downloaded."""

import json
import os
import subprocess

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import json_format
from PIL import Image
from reference import run_readme, same, write
from tensorflow_datasets.core import features as f

RNG = np.random.default_rng(2)


def pixels(*shape, dtype=np.uint8):
    return RNG.integers(0, np.iinfo(dtype).max, shape, dtype)


def floats(*shape, dtype=np.float32):
    return RNG.random(shape).astype(dtype)


def step(_):
    return {
        "action": floats(7),
        "is_last": True,
        "camera": pixels(6, 5, 3),
        "depth": floats(2, 2),
        "any": floats(3),
    }


STEP = {
    "action": f.Tensor(shape=(7,), dtype=np.float32),
    "is_last": np.bool_,
    "camera": f.Image(shape=(6, 5, 3)),
    "depth": f.Tensor(shape=(2, 2), dtype=np.float32, encoding="zlib"),
    "any": f.Tensor(shape=(None,), dtype=np.float32, encoding="bytes"),
}
OBJECT = {"bbox": f.BBoxFeature(), "label": f.ClassLabel(names=["cat", "dog"])}
FEATURES = {
    "matrix": (f.Tensor(shape=(None, 2), dtype=np.int16), lambda n: np.ones((n, 2), np.int16)),
    "huge": (f.Scalar(np.uint64), lambda n: np.uint64(2**64 - 1)),
    "half": (f.Tensor(shape=(2,), dtype=np.float16), lambda n: floats(2, dtype=np.float16)),
    "exact": (
        f.Tensor(shape=(3,), dtype=np.float64, encoding="bytes"),
        lambda n: floats(3, dtype=np.float64),
    ),
    "free": (
        f.Tensor(shape=(None, None), dtype=np.uint16, encoding="zlib"),
        lambda n: pixels(n, 3, dtype=np.uint16),
    ),
    "image": (f.Image(), lambda n: pixels(20, 30 + n, 3)),
    "deep": (f.Image(shape=(4, 4, 1), dtype=np.uint16), lambda n: pixels(4, 4, 1, dtype=np.uint16)),
    "float_picture": (f.Image(shape=(4, 3, 1), dtype=np.float32), lambda n: floats(4, 3, 1)),
    "classes": (
        f.LabeledImage(labels=["void", "road"], shape=(None, None, 1)),
        lambda n: pixels(20, 30 + n, 1) % 2,
    ),
    "video": (f.Video(shape=(None, 4, 4, 3)), lambda n: pixels(n, 4, 4, 3)),
    "speech": (f.Audio(sample_rate=8000), lambda n: np.arange(10 * n)),
    "label": (f.ClassLabel(names=["no", "yes"]), lambda n: n % 2),
    "text": (f.Text(), lambda n: f"text {n}"),
    "pair": (f.Translation(["de", "en"]), lambda n: {"de": "ja", "en": "yes"}),
    "many": (f.TranslationVariableLanguages(["de", "en"]), lambda n: {"de": ["ja", "doch"], "en": "yes"}),
    "objects": (f.Sequence(OBJECT), lambda n: [{"bbox": f.BBox(0.1, 0.2, 0.5, 0.9), "label": 1}] * (n - 1)),
    "nested": (
        f.Sequence(f.Sequence(f.Tensor(shape=(2,), dtype=np.int32))),
        lambda n: [[[1, 2]] * n, [], [[3, 4]]],
    ),
    "steps": (f.Dataset(STEP), lambda n: list(map(step, range(n + 2)))),
}


def older(node, oldest):
    """A node of features.json in one of its two earlier forms."""
    name = f"{type(node).__module__}.{type(node).__name__}"
    if not oldest:
        content = node.to_json_content()
        return {
            "type": name,
            "proto_cls": content.DESCRIPTOR.full_name,
            "content": json_format.MessageToJson(content),
        }
    if isinstance(node, f.FeaturesDict):
        return {"type": name, "content": {key: older(child, True) for key, child in node.items()}}
    if isinstance(node, f.Sequence):
        return {"type": name, "content": {"feature": older(node.feature, True), "length": None}}
    encoding = getattr(getattr(node, "_encoding", None), "value", None)
    return {
        "type": name,
        "content": {"shape": node.shape, "dtype": np.dtype(node.np_dtype).name, "encoding": encoding},
    }


def build(folder, keys, form="current"):
    features = f.FeaturesDict({key: FEATURES[key][0] for key in keys})
    payloads = [features.serialize_example({key: FEATURES[key][1](n) for key in keys}) for n in (1, 2, 3)]
    write(folder / "toy-train.tfrecord-00000-of-00001", payloads)
    features.save_config(folder)
    if form != "current":
        (folder / "features.json").write_text(json.dumps(older(features, form == "oldest")))
    return features, payloads


def compare(folder, key, decoded):
    if isinstance(decoded, tf.data.Dataset):
        decoded = next(iter(decoded.batch(99)))
    if isinstance(decoded, dict):
        for name, child in decoded.items():
            compare(folder, f"{key}/{name}".lstrip("/"), child)
    elif isinstance(decoded, tf.RaggedTensor):
        compare(folder, f"{key}/ragged_flat_values", decoded.flat_values)
        compare(folder, f"{key}/ragged_row_lengths_0", decoded.row_lengths())
    elif decoded.dtype == tf.string:
        assert (folder / f"{key}.txt").read_bytes().splitlines() == list(np.ravel(decoded.numpy()))
    else:
        print(key)
        same(np.load(folder / (f"{key}/value.npy" if key == "free" else f"{key}.npy")), decoded.numpy())


@pytest.mark.parametrize("form", ["current", "middle", "oldest"])
def test_every_feature_class(mount, tmp_path, form):
    keys = (
        ["matrix", "exact", "float_picture", "label", "objects", "nested"]
        if form == "oldest"
        else list(FEATURES)
    )
    features, payloads = build(tmp_path / "toy", keys, form)
    dataset = mount(tmp_path / "toy")
    for number, payload in enumerate(payloads):
        compare(dataset / f"records/{number}", "", features.deserialize_example(payload))
    assert "1 (yes)" in (dataset / "records/0/record.txt").read_text()
    assert set(run_readme(dataset).values()) == {3}
    subprocess.run(["tfr", "check", "--deep", tmp_path / "toy"], check=True)


def test_episodes_boxes_and_classes_in_the_views(mount, tmp_path):
    features, payloads = build(tmp_path / "toy", list(FEATURES))
    dataset = mount(tmp_path / "toy")
    steps = [step for payload in payloads for step in features.deserialize_example(payload)["steps"]]
    for key in ("action", "is_last", "camera", "depth"):
        same(np.load(dataset / f"arrays/steps/{key}.values.npy"), np.stack([step[key] for step in steps]))
        same(np.load(dataset / f"arrays/steps/{key}.offsets.npy"), [0, 3, 7, 12])
    assert sorted(os.listdir(dataset / "records/0/steps/camera")) == ["0000.png", "0001.png", "0002.png"]
    assert sorted(os.listdir(dataset / "export/imagefolder")) == ["no", "yes"]
    assert os.listdir(dataset / "files/speech")[0] == "00000000.wav"
    coco = json.loads((dataset / "export/coco/annotations.json").read_text())
    assert coco["annotations"][0]["bbox"] == pytest.approx([0.2 * 32, 0.1 * 20, 0.7 * 32, 0.4 * 20], abs=1e-3)
    assert [category["name"] for category in coco["categories"]] == ["cat", "dog"]
    Image.open(dataset / "records/1/annotated.png").load()
