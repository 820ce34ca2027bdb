"""The ids, masks and keypoints that real readers end up with, against the stored ones."""

import io
import json
import os
import re

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from reference import example, write
from tensorflow_datasets.core import features as f

RNG = np.random.default_rng(3)
HEIGHT, WIDTH = 48, 64


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def picture():
    return RNG.integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)


def write_tfds(folder, features, splits):
    for split, rows in splits.items():
        write(folder / f"toy-{split}.tfrecord-00000-of-00001", map(features.serialize_example, rows))
    features.save_config(folder)
    return folder


def ids_by_keras(folder):
    """For each record, in order."""
    batches = tf.keras.utils.image_dataset_from_directory(folder, shuffle=False, batch_size=None)
    ids = {os.path.basename(path): int(it) for path, (_, it) in zip(batches.file_paths, batches, strict=True)}
    return [ids[name] for name in sorted(ids)]


def test_keras_gives_numbered_classes_their_own_numbers(mount, tmp_path):
    stored = RNG.permutation(12).tolist()
    records = [example({"image": [png(picture())], "class": np.array([label])}) for label in stored]
    assert ids_by_keras(mount(write(tmp_path / "d.tfrecord", records)) / "export/imagefolder") == stored


def test_the_readme_maps_what_keras_gives_to_the_stored_ids(mount, tmp_path):
    names = ["zebra", "Ant", "bee", "10", "9", "élan"]
    features = f.FeaturesDict({"image": f.Image(), "label": f.ClassLabel(names=names)})
    stored = RNG.permutation(len(names)).tolist()
    splits = {"train": [{"image": picture(), "label": label} for label in stored]}
    export = mount(write_tfds(tmp_path / "toy", features, splits)) / "export"
    mapping = dict(re.findall(r"^ +(\d+) +(\d+) +\S+$", (export / "README.txt").read_text(), re.MULTILINE))
    assert [int(mapping[str(read)]) for read in ids_by_keras(export / "imagefolder")] == stored


def test_a_split_without_labels_shifts_no_class(mount, tmp_path):
    features = f.FeaturesDict({"image": f.Image(), "label": f.ClassLabel(names=["airplane", "bird"])})
    splits = {"train": [1, 0], "unlabelled": [-1]}
    splits = {name: [{"image": picture(), "label": label} for label in ids] for name, ids in splits.items()}
    root = mount(write_tfds(tmp_path / "toy", features, splits))
    assert ids_by_keras(root / "toy-train/export/imagefolder") == [1, 0]


def camera():
    labels = {
        "bbox": f.BBoxFeature(),
        "pose": f.ClassLabel(names=["left", "right"]),
        "type": f.ClassLabel(names=["car", "sign"]),
        "area": np.int64,
    }
    return {"image": f.Image(), "labels": f.Sequence(labels)}


@pytest.mark.parametrize(
    ("image_key", "expected"),
    [
        ("camera_FRONT/image", ["0 0.25 0.25 0.5 0.5", 11]),
        ("camera_FRONT_LEFT/image", ["1 0.75 0.75 0.5 0.5", 22]),
        ("camera_REAR/image", None),
    ],
)
def test_each_camera_has_its_own_boxes_and_their_own_classes(mount, tmp_path, image_key, expected):
    cameras = {"camera_FRONT": camera(), "camera_FRONT_LEFT": camera(), "camera_REAR": {"image": f.Image()}}
    front = {"bbox": f.BBox(0.0, 0.0, 0.5, 0.5), "pose": 1, "type": 0, "area": 11}
    left = {"bbox": f.BBox(0.5, 0.5, 1.0, 1.0), "pose": 0, "type": 1, "area": 22}
    row = {
        "camera_FRONT": {"image": picture(), "labels": [front]},
        "camera_FRONT_LEFT": {"image": picture(), "labels": [left]},
        "camera_REAR": {"image": picture()},
    }
    source = write_tfds(tmp_path / "toy", f.FeaturesDict(cameras), {"train": [row]})
    export = mount(source, "--image-key", image_key) / "export"
    if expected is None:
        assert not (export / "yolo").exists()
        return
    (annotation,) = json.loads((export / "coco/annotations.json").read_text())["annotations"]
    assert [(export / "yolo/labels/00000000.txt").read_text().strip(), annotation["area"]] == expected


def some_masks():
    blob = np.zeros((HEIGHT, WIDTH), np.uint8)
    blob[5:40, 10:30] = 1
    return np.stack([blob, RNG.integers(0, 2, blob.shape, np.uint8), np.zeros_like(blob), np.ones_like(blob)])


def objects(count, **more):
    corners = {"xmin": 0.0, "ymin": 0.0, "xmax": 1.0, "ymax": 1.0}
    features = {f"image/object/bbox/{side}": np.full(count, value) for side, value in corners.items()}
    features |= {f"image/object/{key}": values for key, values in more.items()}
    return example(
        {**features, "image/encoded": [png(picture())], "image/object/class/label": np.ones(count, int)}
    )


@pytest.mark.parametrize(
    "store", [lambda masks: [png(255 * it) for it in masks], lambda masks: 1.0 * masks.ravel()]
)
def test_pycocotools_gets_the_masks(mount, tmp_path, store):
    masks = some_masks()
    source = write(tmp_path / "d.tfrecord", [objects(len(masks), mask=store(masks))] * 2)
    # The second mount takes the places of the annotations from the saved state.
    for _ in range(2):
        coco = COCO(mount(source) / "export/coco/annotations.json")
        for annotation, mask in zip(coco.loadAnns(coco.getAnnIds(1)), masks, strict=True):
            np.testing.assert_array_equal(coco.annToMask(annotation), mask)
            encoded = coco_masks.encode(np.asfortranarray(mask))
            assert annotation["segmentation"]["counts"] == encoded["counts"].decode()
            assert annotation["area"] == coco_masks.area(encoded)


def test_pycocotools_gets_the_areas_and_keypoints(mount, tmp_path):
    details = {
        "area": np.array([36.0, 700.5]),
        "keypoint/x": np.array([0.25, np.nan, 0.5, 0.75]),
        "keypoint/y": np.array([0.5, np.nan, 0.25, 0.75]),
        "keypoint/visibility": np.array([2, 0, 1, 2]),
    }
    coco = COCO(
        mount(write(tmp_path / "d.tfrecord", [objects(2, **details)])) / "export/coco/annotations.json"
    )
    found = [(it["area"], it["keypoints"], it["num_keypoints"]) for it in coco.loadAnns(coco.getAnnIds())]
    assert found == [(36, [16, 24, 2, 0, 0, 0], 1), (700.5, [32, 12, 1, 48, 36, 2], 2)]
    assert coco.getAnnIds(areaRng=[0, 100]) == [1]
