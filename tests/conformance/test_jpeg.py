"""JPEGs of every kind give exactly Pillow's pixels, and faults are forgiven as TensorFlow forgives them."""

import itertools
import os

import numpy as np
import pytest
import tensorflow as tf
from pictures import check_unreadable, cjpeg, differing, inserted, photo, pillow, record_of, saved
from PIL import Image

SIZES = [(1, 1), (2, 2), (3, 5), (5, 3), (8, 8), (17, 17), (15, 31), (32, 34), (1, 40), (40, 1), (101, 75)]
SAMPLINGS = [
    *("1x1", "2x1", "1x2", "2x2", "4x1", "1x4", "4x2", "1x3", "2x3"),
    *("2x2,2x1,1x2", "1x1,2x2,2x2", "2x1,2x1,2x1"),
]
CODINGS = ["", "-optimize", "-progressive", "-restart 3B", "-arithmetic", "-arithmetic -progressive"]
OTHER_KINDS = [
    *("-grayscale", "-grayscale -sample 2x2", "-grayscale -progressive"),
    *("-rgb", "-rgb -progressive", "-rgb -sample 2x2", "-progressive -restart 1"),
    *("-quality 1", "-quality 5 -baseline", "-quality 30", "-quality 95", "-quality 100 -sample 1x1"),
    *("-lossless 1", "-lossless 7,1", "-lossless 4 -grayscale", "-lossless 2 -restart 1"),
]
QUANTIZATION_TABLE = b"\xff\xdb"
SCAN = b"\xff\xda"
END = b"\xff\xd9"
# What the manual states of rare samplings, in levels of 255.
RARE_SAMPLING_TOLERANCE = 3


def check_like_pillow(mount, tmp_path, files):
    expected = {name: pillow(file) for name, file in files.items()}
    assert differing(record_of(mount, tmp_path, files), expected) == []


def check_near_pillow(mount, tmp_path, files):
    folder = record_of(mount, tmp_path, files)
    for name, file in files.items():
        ours = np.load(folder / f"{name}.npy")
        expected = pillow(file)
        assert ours.shape == expected.shape, name
        assert np.abs(ours.astype(int) - expected).max() <= RARE_SAMPLING_TOLERANCE, name


def of_each_size(options):
    return {
        f"{width}x{height} {option}": cjpeg(photo(width, height), *option.split())
        for width, height in SIZES
        for option in options
    }


@pytest.mark.parametrize("coding", CODINGS)
def test_usual_samplings(mount, tmp_path, coding):
    check_like_pillow(mount, tmp_path, of_each_size([f"-sample {it} {coding}" for it in SAMPLINGS]))


def test_noise_of_any_size_and_quality(mount, tmp_path):
    rng = np.random.default_rng(0)
    files = {}
    for number in range(300):
        # Noise of only black and white drives the transform furthest out of range.
        levels = [0, 255] if number % 2 else range(256)
        noise = Image.fromarray(rng.choice(levels, (*rng.integers(1, 100, 2), 3)).astype(np.uint8))
        quality = int(rng.choice([1, 5, 50, 75, 90, 100]))
        files[f"noise {number}"] = saved(noise, "JPEG", quality=quality, subsampling=number % 3)
    check_like_pillow(mount, tmp_path, files)


def samplings_that_libjpeg_allows():
    factors = itertools.product(range(1, 5), repeat=2)
    for channels in map(np.array, itertools.product(factors, repeat=3)):
        if channels.prod(axis=1).sum() <= 10 and not (channels.max(axis=0) % channels).any():
            yield ",".join(f"{across}x{down}" for across, down in channels)


@pytest.mark.parametrize("coding", ["-baseline", "-progressive"])
def test_rare_samplings(mount, tmp_path, coding):
    files = {it: cjpeg(photo(53, 43), "-sample", it, coding) for it in samplings_that_libjpeg_allows()}
    assert len(files) == 311
    if coding == "-progressive":
        # Some of those with four blocks down fail, as the manual says.
        files = {sampling: file for sampling, file in files.items() if "x4" not in sampling}
    files |= of_each_size([f"-sample 3x1 {coding}", f"-grayscale -sample 3x1 {coding}"])
    threes = cjpeg(photo(100, 75), "-sample", "3x1", coding)
    files["stray bytes"] = inserted(threes, SCAN, b"stray")
    # Pillow codes all four inks with the same tables, so their blocks can be dealt out anew.
    cmyk = saved(Image.merge("CMYK", photo(48, 16, 4).split()), "JPEG", subsampling="4:2:0")
    files["cmyk"] = cmyk.replace(b"\0\x10\0\x30\4C\x22", b"\0\x08\0\x48\4C\x31")
    assert files["cmyk"] != cmyk
    check_near_pillow(mount, tmp_path, files)


def test_other_colours_qualities_and_codings(mount, tmp_path):
    (tmp_path / "scans").write_text("0; 1; 2;")
    files = of_each_size(OTHER_KINDS)
    files["a scan for each channel"] = cjpeg(photo(50, 40), "-scans", tmp_path / "scans")
    check_like_pillow(mount, tmp_path, files)


def test_cmyk_and_ycck(mount, tmp_path):
    files = {}
    for size in SIZES:
        for subsampling in ("4:4:4", "4:2:2", "4:2:0"):
            name = f"{size} {subsampling.replace(':', '')}"
            cmyk = saved(Image.merge("CMYK", photo(*size, 4).split()), "JPEG", subsampling=subsampling)
            transform = cmyk.index(b"Adobe") + 11
            files[f"cmyk {name}"] = cmyk
            files[f"ycck {name}"] = cmyk[:transform] + b"\2" + cmyk[transform + 1 :]
            files[f"unmarked {name}"] = cmyk.replace(b"Adobe", b"Other")
    check_like_pillow(mount, tmp_path, files)


@pytest.mark.parametrize("options", ["", "-progressive", "-restart 2B", "-arithmetic"])
def test_stray_bytes_change_nothing(mount, tmp_path, options):
    sound = cjpeg(photo(100, 75), *options.split())
    strays = [b"\1", b"\1\2", b"\1" * 100, bytes(70_000), b"\1\xff\0\2", b"\xff" * 3, b"\xff\xd0"]
    files = {
        "trailer": sound + b"more",
        "length of zero": inserted(sound, QUANTIZATION_TABLE, b"\xff\xe5\0\0"),
    }
    for marker in (QUANTIZATION_TABLE, SCAN, END):
        for number, stray in enumerate(strays):
            files[f"{marker.hex()} {number}"] = inserted(sound, marker, stray)
    for file in files.values():
        assert np.array_equal(tf.io.decode_image(file), tf.io.decode_image(sound))
    assert differing(record_of(mount, tmp_path, files), dict.fromkeys(files, pillow(sound))) == []


@pytest.mark.parametrize("options", ["", "-restart 2B"])
def test_a_scan_that_ends_early(mount, tmp_path, options):
    sound = cjpeg(photo(100, 75), *options.split())
    files = {f"lacks {lost}": sound[: -lost - 2] + END for lost in (1, 3, 100, 1000)}
    for file in files.values():
        tf.io.decode_image(file)
    check_like_pillow(mount, tmp_path, files)


@pytest.mark.parametrize("options", ["", "-progressive", "-restart 2B", "-arithmetic"])
def test_whatever_damage_tensorflow_forgives(mount, tmp_path, options):
    sound = cjpeg(photo(100, 75), *options.split())
    rng = np.random.default_rng(0)
    files = {}
    for place in rng.integers(sound.index(SCAN) + 14, len(sound) - 2, 150):
        damaged = bytearray(sound)
        damaged[place] ^= 1 << int(rng.integers(8))
        try:
            tf.io.decode_image(bytes(damaged))
        except tf.errors.InvalidArgumentError:
            continue
        files[f"at {place}"] = bytes(damaged)
    assert len(files) > 100
    folder = record_of(mount, tmp_path, files)
    for name in files:
        assert np.load(folder / f"{name}.npy").shape == (75, 100, 3)


@pytest.mark.parametrize("options", ["", "-progressive", "-restart 2B", "-arithmetic", "-sample 3x1"])
def test_a_file_that_is_cut_short_is_an_error(mount, tmp_path, options):
    sound = cjpeg(photo(100, 75), *options.split())
    files = {f"lacks {lost}": sound[:-lost] for lost in (1, 2, 10, 1000)}
    # A thumbnail has an end marker of its own.
    thumbnail = saved(photo(8, 8), "JPEG")
    files["thumbnail"] = (
        sound[:2] + b"\xff\xe1" + (len(thumbnail) + 2).to_bytes(2) + thumbnail + sound[2:-100]
    )
    folder = record_of(mount, tmp_path, files)
    for name, file in files.items():
        with pytest.raises(tf.errors.InvalidArgumentError):
            tf.io.decode_image(file)
        check_unreadable(folder / f"{name}.npy")


def test_kinds_that_do_not_decode_list_no_pixels(mount, tmp_path):
    picture = photo(20, 20)
    files = {
        "twelve bits": cjpeg(picture, "-precision", "12"),
        "lossless in sixteen bits": cjpeg(picture, "-precision", "16", "-lossless", "1"),
        "no whole factor": cjpeg(picture, "-sample", "3x1").replace(b"\2\x11\1\3", b"\2\x21\1\3", 1),
    }
    for file in files.values():
        with pytest.raises(tf.errors.InvalidArgumentError):
            tf.io.decode_image(file)
    listed = set(os.listdir(record_of(mount, tmp_path, files)))
    assert listed == {"record.json", "record.txt"} | {f"{name}.jpg" for name in files}
