"""JPEG XL files from libjxl's own command, against TensorFlow's decoder."""

import subprocess

import numpy as np
import pytest
import tensorflow as tf
from pictures import differing, photo, record_of, saved
from PIL import Image
from reference import need, same


@pytest.fixture
def cjxl(tmp_path):
    need("cjxl")

    def encode(picture, *options):
        (tmp_path / "in.png").write_bytes(saved(picture, "PNG"))
        command = ["cjxl", "in.png", "out.jxl", *options]
        subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
        return (tmp_path / "out.jxl").read_bytes()

    return encode


def test_lossless_files_give_their_pixels(mount, tmp_path, cjxl):
    deep = np.asarray(photo(37, 21, 1)).astype(np.uint16) * 251
    pictures = {f"{count} channels": photo(37, 21, count) for count in (1, 3, 4)}
    pictures["16 bits"] = Image.fromarray(deep)
    files = {name: cjxl(picture, "--distance=0") for name, picture in pictures.items()}
    expected = {name: np.asarray(picture) for name, picture in pictures.items()}
    files["boxed"] = cjxl(pictures["3 channels"], "--distance=0", "--container=1")
    expected["boxed"] = expected["3 channels"]
    same(tf.io.decode_image(files["3 channels"]).numpy(), expected["3 channels"])

    folder = record_of(mount, tmp_path, files)
    assert differing(folder, expected) == []
    assert (folder / "boxed.jxl").read_bytes() == files["boxed"]


def test_a_lossy_file_is_within_two_levels_of_tensorflow(mount, tmp_path, cjxl):
    file = cjxl(photo(300, 70), "--distance=2")
    ours = np.load(record_of(mount, tmp_path, {"lossy": file}) / "lossy.npy")
    assert np.abs(ours.astype(int) - tf.io.decode_image(file).numpy()).max() <= 2


def test_bytes_that_only_start_like_one_stay_bytes(mount, tmp_path):
    rng = np.random.default_rng(0)
    files = {f"noise{number}": b"\xff\x0a" + rng.bytes(300) for number in range(100)}
    folder = record_of(mount, tmp_path, files)
    assert len(list(folder.glob("*.bin"))) == len(files)
