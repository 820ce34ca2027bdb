"""Picture files for the tests, and what a mount makes of them."""

import errno
import io
import struct
import subprocess
import zlib

import numpy as np
import pytest
from PIL import Image
from reference import example, need, write


def photo(width, height, channels=3):
    """Smooth colours with grain, and the same for the same size."""
    rng = np.random.default_rng([width, height])
    coarse = rng.integers(0, 256, (channels, 6, 8), np.uint8)
    smooth = np.dstack([Image.fromarray(plane).resize((width, height)) for plane in coarse])
    grainy = (smooth + rng.normal(0, 25, smooth.shape)).clip(0, 255).astype(np.uint8)
    return Image.fromarray(grainy[..., 0] if channels == 1 else grainy)


def saved(picture, format, **options):
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def cjpeg(picture, *options):
    """libjpeg's own command writes kinds of JPEG that Pillow cannot."""
    need("cjpeg")
    return subprocess.run(
        ["cjpeg", *options], input=saved(picture, "PPM"), capture_output=True, check=True
    ).stdout


def png_chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def inserted(file, before, extra):
    place = file.index(before)
    return file[:place] + extra + file[place:]


def pillow(file):
    picture = Image.open(io.BytesIO(file))
    return np.asarray(picture.convert("L") if picture.mode == "1" else picture)


def record_of(mount, tmp_path, files):
    """The folder of one record that has each file under its name."""
    payload = example({name: [file] for name, file in files.items()})
    return mount(write(tmp_path / "pictures.tfrecord", [payload])) / "records/0"


def differing(folder, expected):
    """The names whose pixels are not just those expected, so that a failure shows them all."""
    wrong = []
    for name, pixels in expected.items():
        try:
            ours = np.load(folder / f"{name}.npy")
        except OSError:
            wrong.append(f"{name} does not read")
            continue
        if ours.dtype != pixels.dtype or not np.array_equal(ours, pixels):
            wrong.append(name)
    return wrong


def check_unreadable(path):
    with pytest.raises(OSError) as failure:
        path.read_bytes()
    assert failure.value.errno == errno.EIO, path
