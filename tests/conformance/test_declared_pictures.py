"""A TFDS Image whose file has another type or other channels than it declares."""

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_datasets as tfds
from pictures import cjpeg, differing, photo, saved
from PIL import Image
from reference import same, write

PHOTO = photo(37, 21)


def written(tmp_path, features, values):
    """Writes one example as TFDS does, and gives what TFDS reads back."""
    features = tfds.features.FeaturesDict(features)
    payload = features.serialize_example(values)
    write(tmp_path / "data/set-train.tfrecord-00000-of-00001", [payload])
    features.save_config(str(tmp_path / "data"))
    return {name: value.numpy() for name, value in features.deserialize_example(payload).items()}


def pngs():
    files = {mode: saved(PHOTO.convert(mode), "PNG") for mode in ("L", "LA", "P", "RGB")}
    files["RGBA"] = saved(photo(37, 21, 4), "PNG")
    files["P with alpha"] = saved(PHOTO.convert("P"), "PNG", transparency=bytes(range(200)))
    files["RGB with a key"] = saved(PHOTO, "PNG", transparency=PHOTO.getpixel((3, 3)))
    files["L with a key"] = saved(PHOTO.convert("L"), "PNG", transparency=PHOTO.convert("L").getpixel((3, 3)))
    files["1 with a key"] = saved(PHOTO.convert("1"), "PNG", transparency=0)
    for channels in (1, 2, 3, 4):
        wide = np.random.default_rng(0).integers(0, 1 << 16, (21, 37, channels), np.uint16)
        files[f"{channels} of 16 bits"] = tf.io.encode_png(wide).numpy()
    return files


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [None, 1, 3, 4])
def test_png(mount, tmp_path, dtype, channels):
    files = pngs()
    feature = tfds.features.Image(shape=(None, None, channels), dtype=dtype)
    expected = written(tmp_path, dict.fromkeys(files, feature), files)
    assert differing(mount(tmp_path / "data") / "records/0", expected) == []


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 3])
def test_jpeg(mount, tmp_path, dtype, channels):
    files = {mode: saved(PHOTO.convert(mode), "JPEG") for mode in ("L", "RGB")}
    if channels == 3:
        files["CMYK"] = saved(Image.merge("CMYK", photo(37, 21, 4).split()), "JPEG")
    files["no transform"] = cjpeg(PHOTO, "-rgb")
    feature = tfds.features.Image(shape=(None, None, channels), dtype=dtype)
    by_tfds = written(tmp_path, dict.fromkeys(files, feature), files)
    folder = mount(tmp_path / "data") / "records/0"
    level = 256 if dtype == np.uint16 else 1
    for name, file in files.items():
        # TFDS leaves TensorFlow to its default, a faster transform that is less exact.
        exact = tf.io.decode_jpeg(file, channels, dct_method="INTEGER_ACCURATE").numpy().astype(dtype) * level
        same(np.load(folder / f"{name}.npy"), exact)
        assert np.abs(exact.astype(int) - by_tfds[name]).mean() < 2 * level


def test_all_frames_of_a_gif(mount, tmp_path):
    # Pillow stores only the part of a frame that has changed, with transparency for the rest.
    first = PHOTO.convert("P").convert("RGB")
    second = first.copy()
    second.paste((255, 0, 0), (5, 5, 9, 9))
    second.paste((0, 0, 255), (20, 12, 24, 18))
    files = {
        "still": saved(first, "GIF"),
        "changes": saved(first, "GIF", save_all=True, append_images=[second, first.rotate(180)]),
        "cleared": saved(first, "GIF", save_all=True, append_images=[second], disposal=2),
        "transparent": saved(PHOTO.convert("P"), "GIF", transparency=PHOTO.convert("P").getpixel((0, 0))),
    }
    feature = tfds.features.Image(shape=(None, None, None, 3))
    expected = written(tmp_path, dict.fromkeys(files, feature), files)
    dataset = mount(tmp_path / "data")
    assert differing(dataset / "records/0", expected) == []
    same(np.load(dataset / "arrays/changes.npy")[0], expected["changes"])
    same(np.load(dataset / "arrays/changes.37x21.npy")[0], expected["changes"][0])
