"""Pictures: decoded, as stored, and resized. tests/conformance compares them with the mount's."""

import numpy as np
import pytest
from PIL import Image
from record_files import assert_same_array, noise, png, write_rows

import tfr_mount as tfr


def write_pictures(folder, pictures):
    return write_rows(folder / "pictures.tfrecord", [{"image": png(pixels)} for pixels in pictures])


def test_pictures_of_one_size_are_one_array(tmp_path):
    pictures = noise(20, 60, 80, 3)
    ds = tfr.open(write_pictures(tmp_path, pictures))
    assert_same_array(ds[3]["image"], pictures[3])
    assert_same_array(ds[[9, 2]]["image"], pictures[[9, 2]])
    assert_same_array(ds["image"], pictures)
    expected = tfr.Feature("picture", np.dtype("uint8"), (60, 80, 3), is_scalar=True, is_optional=False)
    assert ds.schema == {"image": expected}


def test_pictures_that_differ_are_a_list_and_keep_their_modes(tmp_path):
    pictures = [
        noise(6, 8, 3),
        noise(5, 4, 3),
        noise(6, 8),
        noise(6, 8, 4),
        noise(6, 8).astype(np.uint16) * 257,
    ]
    ds = tfr.open(write_pictures(tmp_path, pictures))
    for column in (ds[:]["image"], ds["image"]):
        for actual, expected in zip(column, pictures, strict=True):
            assert_same_array(actual, expected)


def test_without_decoding_pictures_are_their_files(tmp_path):
    pictures = noise(2, 6, 8, 3)
    files = [png(pixels) for pixels in pictures]
    ds = tfr.open(
        write_rows(tmp_path / "rows.tfrecord", [{"image": files[0], "frames": files}]), decode=False
    )
    assert ds[0] == {"image": files[0], "frames": files}
    assert ds["image"] == ds[:]["image"] == [files[0]]


@pytest.mark.parametrize("infer", [1, None], ids=["grey is unforeseen", "grey is foreseen"])
def test_resizing_is_pillows_bilinear_and_brings_grey_to_rgb(tmp_path, infer):
    pictures = [noise(30, 40, 3), noise(9, 7, 3), noise(30, 40)]
    ds = tfr.open(write_pictures(tmp_path, pictures), resize=(12, 20), infer=infer)
    expected = [
        Image.fromarray(pixels).convert("RGB").resize((20, 12), Image.BILINEAR) for pixels in pictures
    ]
    resized = ds["image"]
    assert (resized.dtype, resized.shape) == (np.uint8, (3, 12, 20, 3))
    assert np.abs(resized.astype(int) - np.stack(expected)).max() <= 1
    assert_same_array(ds[2]["image"], resized[2])
    assert_same_array(ds[:]["image"], resized)


def test_colour_after_only_grey_is_refused_and_not_flattened(tmp_path):
    path = write_pictures(tmp_path, [noise(6, 8), noise(6, 8, 3)])
    with pytest.raises(tfr.InputError, match="record 1.*infer=None"):
        tfr.open(path, resize=(4, 4), infer=1)[1]
    assert tfr.open(path, resize=(4, 4), infer=None)["image"].shape == (2, 4, 4, 3)


def test_a_picture_that_does_not_decode_harms_only_those_who_decode_it(tmp_path):
    whole = png(noise(40, 40, 3))
    broken = whole[:100] + bytes(len(whole) - 100)
    path = write_rows(tmp_path / "rows.tfrecord", [{"id": 0, "image": whole}, {"id": 1, "image": broken}])
    for index in (1, [0, 1], "image"):
        with pytest.raises(tfr.DamagedRecord, match="record 1.*image"):
            tfr.open(path)[index]
    assert tfr.open(path)["id"].tolist() == [0, 1]
    assert tfr.open(path, keys="id")[1] == {"id": 1}
    assert tfr.open(path, decode=False)[1]["image"] == broken
