"""Arrays and class names as they are drawn."""

import numpy as np
import pytest
import tensorflow as tf
from pictures import photo, saved
from PIL import Image
from reference import example, same, write


def tensor(array):
    return [tf.io.serialize_tensor(array).numpy()]


def drawn(path):
    return np.asarray(Image.open(path))


def boxes(*corners):
    columns = zip(("xmin", "ymin", "xmax", "ymax"), np.array(corners, np.float32).T, strict=True)
    return {f"image/object/bbox/{name}": column for name, column in columns}


@pytest.mark.parametrize("shape", [(3, 4, 4), (1, 4, 4), (3, 2, 2), (3, 8, 8), (1, 20, 30), (4, 30, 20)])
def test_channels_first(mount, tmp_path, shape):
    channels, height, width = shape
    picture = np.asarray(photo(width, height, channels))
    stored = np.atleast_3d(picture).transpose(2, 0, 1)
    dataset = mount(
        write(tmp_path / "faces.tfrecord", [example({"data": [stored.tobytes()], "shape": np.array(shape)})])
    )
    same(np.load(dataset / "records/0/data.npy"), stored)
    same(np.load(dataset / "arrays/data.npy")[0], stored)
    same(drawn(dataset / "records/0/data.png"), picture)
    same(drawn(dataset / "files/data/00000000.png"), picture)
    same(np.load(dataset / f"arrays/data.{width}x{height}.npy")[0], np.atleast_3d(picture))


@pytest.mark.parametrize("shape", [(3, 3, 3), (4, 4, 3), (4, 4, 4), (3, 5, 4), (4, 3, 3), (1, 9, 3)])
def test_small_pictures_keep_their_channels_last(mount, tmp_path, shape):
    picture = np.asarray(photo(shape[1], shape[0], shape[2]))
    dataset = mount(write(tmp_path / "small.tfrecord", [example({"data": tensor(picture)})]))
    same(drawn(dataset / "records/0/data.png"), picture)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_both_layouts_are_drawn_alike(mount, tmp_path, dtype):
    picture = np.asarray(photo(150, 140)).astype(dtype)
    mask = (picture[..., :1] // 100).astype(np.uint8)
    payloads = [
        example(
            {"image": tensor(picture.transpose(axes)), "mask": tensor(mask.transpose(axes))}
            | boxes([0.1, 0.2, 0.6, 0.9])
        )
        for axes in ((0, 1, 2), (2, 0, 1))
    ]
    dataset = mount(write(tmp_path / "both.tfrecord", payloads))
    for name in ("image.png", "mask.png", "annotated.png"):
        assert (dataset / f"records/1/{name}").read_bytes() == (dataset / f"records/0/{name}").read_bytes()
    last, first = np.load(dataset / "arrays/image.64x32.npy")
    same(first, last)


def test_channels_first_does_not_take_the_place_of_another_picture(mount, tmp_path):
    file = saved(photo(40, 30), "JPEG")
    features = {"photo": [file], "heat": tensor(np.ones((3, 16, 16), np.float32)), "label": np.array([4])}
    dataset = mount(write(tmp_path / "poses.tfrecord", [example(features)]))
    assert [path.read_bytes() for path in (dataset / "export/imagefolder/4").iterdir()] == [file]


def test_a_tensor_of_three_masks_is_three_masks(mount, tmp_path):
    masks = np.zeros((3, 140, 150), np.uint8)
    for number in range(3):
        masks[number, 40 * number : 40 * number + 30, 50:] = 1
    scene = {"image/encoded": [saved(photo(150, 140), "PNG")]}
    files = [saved(Image.fromarray(mask), "PNG") for mask in masks]
    payloads = [example(scene | {"image/object/mask": stored}) for stored in (files, tensor(masks))]
    records = mount(write(tmp_path / "masks.tfrecord", payloads)) / "records"
    same(drawn(records / "1/annotated.png"), drawn(records / "0/annotated.png"))


@pytest.mark.parametrize(
    ("lowest", "highest", "darkest", "lightest"),
    [(0, 0.3, 0, 255), (0.7, 0.8, 0, 255), (0.2, 0.8, 51, 204), (0.4, 0.4, 102, 102), (-5, 9, 0, 255)],
)
def test_floats_in_a_narrow_range_are_stretched(mount, tmp_path, lowest, highest, darkest, lightest):
    ramp = np.linspace(lowest, highest, 256, dtype=np.float32).reshape(16, 16)
    folder = mount(write(tmp_path / "band.tfrecord", [example({"band": tensor(ramp)})])) / "records/0"
    same(np.load(folder / "band.npy"), ramp)
    assert np.abs(drawn(folder / "band.png").ravel() - np.linspace(darkest, lightest, 256)).max() <= 0.51


def named_boxes(names, ids=None, side=320):
    features = {
        "image/encoded": [saved(Image.new("RGB", (side, 40)), "PNG")],
        "image/object/class/text": [name.encode() for name in names],
        "image/object/class/label": None if ids is None else np.array(ids),
    }
    return example(features | boxes(*[[number / 4, 0, 1, 1] for number in range(len(names))]))


@pytest.mark.parametrize("side", [200, 320, 800])
def test_each_letter_has_a_shape_of_its_own(mount, tmp_path, side):
    alphabets = [
        "αβγδεζηθικλμνξπρςστυφχψωάέήίόύώ",
        "абвгдеёжзийклмнопрстуфхцчшщъыьэюяєіїђљњў",
        "ąćčďęěğıłńňőœřśșťůűźżžāēīŵ",
    ]
    for alphabet in alphabets:
        # What cannot be drawn would be a question mark, a blank or the id.
        letters = [*alphabet, "?", " ", "7"]
        payloads = [named_boxes([f"Ωx{letter}Я"], [7], side) for letter in letters] + [
            named_boxes(["7"], [7], side)
        ]
        records = mount(write(tmp_path / f"{ord(alphabet[0])}.tfrecord", payloads)) / "records"
        pictures = {(records / f"{number}/annotated.png").read_bytes() for number in range(len(payloads))}
        assert len(pictures) == len(payloads)
        assert "writes numbers" not in (records / "0/record.txt").read_text()


def test_other_names_give_way_to_numbers(mount, tmp_path):
    payloads = [
        named_boxes(["猫", "dog", "قطة"], [12, 3, 5]),
        named_boxes(["12", "dog", "5"], [12, 3, 5]),
        named_boxes(["猫", "dog", "犬", "猫"]),
    ]
    records = mount(write(tmp_path / "pets.tfrecord", payloads)) / "records"
    same(drawn(records / "0/annotated.png"), drawn(records / "1/annotated.png"))
    assert "writes numbers:\n    12  猫\n     5  قطة\n" in (records / "0/record.txt").read_text()
    assert (records / "2/record.txt").read_text().split("writes numbers:\n")[1].split() == [
        "#1",
        "猫",
        "#2",
        "犬",
    ]


def test_the_legend_names_the_classes_of_a_mask(mount, tmp_path):
    (tmp_path / "names.pbtxt").write_text('item { id: 1 name: "道路" } item { id: 2 name: "небо" }')
    mask = Image.fromarray(np.arange(3, dtype=np.uint8).repeat(400).reshape(30, 40))
    features = {
        "image/encoded": [saved(photo(40, 30), "PNG")],
        "image/segmentation/class/encoded": [saved(mask, "PNG")],
    }
    options = ["--label-map", tmp_path / "names.pbtxt", "--class-key", "image/segmentation/class/encoded"]
    text = (
        mount(write(tmp_path / "roads.tfrecord", [example(features)]), *options) / "records/0/record.txt"
    ).read_text()
    assert text.split("of the mask, and writes numbers:\n")[1].split() == ["1", "道路"]
