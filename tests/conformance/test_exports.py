"""The real readers of each layout, against what TensorFlow parses from the records."""

import numpy as np
import pytest
import supervision
import tensorflow as tf
import yaml
from pycocotools.coco import COCO
from reference import CORPUS, SAMPLE, example, read, values, write

no_corpus = pytest.mark.skipif(not CORPUS.exists(), reason=f"THERE IS NO CORPUS of real files at {CORPUS}")
SOURCES = [
    SAMPLE / "test/shapes.tfrecord",
    pytest.param(CORPUS / "roboflow-chess/test/pieces.tfrecord", marks=no_corpus),
]


def truth(source):
    """Each record's picture, its boxes in pixels, and their ids and names."""
    for payload in read(source):
        got = {key: values(it) for key, it in tf.train.Example.FromString(payload).features.feature.items()}
        boxes = np.stack([got[f"image/object/bbox/{side}"] for side in ("xmin", "ymin", "xmax", "ymax")], 1)
        scale = np.tile([got["image/width"][0], got["image/height"][0]], 2)
        names = [name.decode() for name in got["image/object/class/text"]]
        yield got["image/encoded"][0], boxes * scale, list(got["image/object/class/label"]), names


@pytest.mark.parametrize("source", SOURCES)
def test_pycocotools(mount, source):
    folder = mount(source) / "export/coco"
    coco = COCO(folder / "annotations.json")
    for image, (picture, boxes, ids, names) in zip(coco.dataset["images"], truth(source), strict=True):
        found = coco.loadAnns(coco.getAnnIds(image["id"]))
        assert (folder / "images" / image["file_name"]).read_bytes() == picture
        assert [it["category_id"] for it in found] == ids
        assert [coco.cats[it["category_id"]]["name"] for it in found] == names
        corners = [[x, y, x + w, y + h] for x, y, w, h in (it["bbox"] for it in found)]
        np.testing.assert_allclose(np.reshape(corners, (-1, 4)), boxes, atol=1e-3)


@pytest.mark.parametrize("source", SOURCES)
def test_supervision(mount, source):
    folder = mount(source) / "export/yolo"
    yolo = supervision.DetectionDataset.from_yolo(
        f"{folder}/images", f"{folder}/labels", f"{folder}/data.yaml"
    )
    for path, (_, boxes, _, names) in zip(sorted(yolo.image_paths), truth(source), strict=True):
        found = yolo.annotations[path]
        assert [yolo.classes[rank] for rank in found.class_id] == names
        np.testing.assert_allclose(found.xyxy, boxes, atol=1e-3)


def test_the_root_config_names_every_split(mount):
    root = mount(SAMPLE)
    config = yaml.safe_load((root / "data.yaml").read_text())
    assert [len(list((root / config[split]).iterdir())) for split in ("train", "val", "test")] == [60, 12, 12]
    assert config["names"] == ["circle", "square", "triangle"]


def test_class_names_stay_text_in_yaml(mount, tmp_path):
    names = sorted(["null", "a: [b", '"\\', "!!python/name:os.system", "new\nline", "é\u2028"])
    boxes = {f"image/object/bbox/{side}": np.zeros(len(names)) for side in ("xmin", "ymin", "xmax", "ymax")}
    picture = next(truth(SOURCES[0]))[0]
    record = example(
        {**boxes, "image/encoded": [picture], "image/object/class/text": [n.encode() for n in names]}
    )
    assert (
        yaml.safe_load(
            (mount(write(tmp_path / "d.tfrecord", [record])) / "export/yolo/data.yaml").read_bytes()
        )["names"]
        == names
    )


def test_keras(mount):
    parsed = tf.io.parse_example(
        read(SOURCES[0]),
        {
            "image/encoded": tf.io.FixedLenFeature([], tf.string),
            "image/class/label": tf.io.FixedLenFeature([], tf.int64),
        },
    )
    folder = mount(SAMPLE) / "test/export/imagefolder"
    batches = tf.keras.utils.image_dataset_from_directory(
        folder, image_size=(160, 224), shuffle=False, batch_size=None
    )
    assert (batches.class_names, len(batches.file_paths)) == (["circle", "square", "triangle"], 12)
    for path, (pixels, rank) in zip(batches.file_paths, batches, strict=True):
        number = int(path[-12:-4])
        assert rank.numpy() + 1 == parsed["image/class/label"][number]
        np.testing.assert_array_equal(pixels, tf.io.decode_image(parsed["image/encoded"][number], 3))
