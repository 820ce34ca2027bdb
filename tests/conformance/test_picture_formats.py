"""PNG, GIF, WebP, BMP and TIFF files in their less usual forms."""

import io
import os
import struct
import subprocess
import zlib

import numpy as np
import pytest
import tensorflow as tf
import tifffile
from pictures import check_unreadable, differing, photo, pillow, png_chunk, record_of, saved
from PIL import Image
from reference import example, need, same, write

PHOTO = photo(37, 21)
WIDTHS = (1, 4, 7, 8, 9, 33)


def check_like_pillow(mount, tmp_path, files):
    expected = {name: pillow(file) for name, file in files.items()}
    assert differing(record_of(mount, tmp_path, files), expected) == []


def test_png_faults_that_leave_the_pixels_whole(mount, tmp_path):
    sound = saved(PHOTO, "PNG")
    start = sound.index(b"IDAT") - 4
    rows = zlib.decompress(sound[start + 8 : -16])

    def with_chunks(*chunks):
        return sound[:start] + b"".join(chunks) + png_chunk(b"IEND", b"")

    data = png_chunk(b"IDAT", zlib.compress(rows))
    files = {
        "trailer": sound + b"more",
        "bad checksum of a text": with_chunks(png_chunk(b"tEXt", b"a\0b")[:-1] + b"?", data),
        "too many rows": with_chunks(png_chunk(b"IDAT", zlib.compress(rows * 2))),
        "bytes after the stream": with_chunks(png_chunk(b"IDAT", zlib.compress(rows) + b"more")),
        "empty chunks": with_chunks(png_chunk(b"IDAT", b""), data, png_chunk(b"IDAT", b"")),
    }
    for name in ("gAMA", "tRNS", "sBIT", "pHYs", "cHRM", "sRGB", "acTL", "fcTL", "bKGD", "iCCP", "PLTE"):
        files[f"short {name}"] = with_chunks(png_chunk(name.encode(), b"\x09\x09"), data)
    for file in files.values():
        same(tf.io.decode_image(file).numpy(), PHOTO)
    for name, file in {"no end": sound[:-12], "half an end": sound[:-6]}.items():
        same(pillow(file), PHOTO)
        files[name] = file
    assert differing(record_of(mount, tmp_path, files), dict.fromkeys(files, np.asarray(PHOTO))) == []


def test_files_that_are_cut_short_are_errors(mount, tmp_path):
    files = {format: saved(PHOTO, format)[:-100] for format in ("PNG", "GIF", "BMP", "TIFF")}
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8))
    several_chunks = saved(noise, "PNG")
    files["between chunks"] = several_chunks[: several_chunks.rindex(b"IDAT") - 4]
    folder = record_of(mount, tmp_path, files)
    for name in files:
        check_unreadable(folder / f"{name}.npy")


def test_gif_and_webp(mount, tmp_path):
    gif = saved(PHOTO, "GIF")
    frames = {"save_all": True, "append_images": [PHOTO.rotate(180)]}
    files = {
        "gif": gif,
        "not interlaced": saved(PHOTO, "GIF", interlace=False),
        "animated gif": saved(PHOTO, "GIF", **frames),
        "no trailer": gif[:-1],
        "canvas too small": gif[:6] + struct.pack("<HH", 10, 10) + gif[10:],
        "no canvas": gif[:6] + bytes(4) + gif[10:],
        "lossy": saved(PHOTO, "WEBP"),
        "lossy with alpha": saved(photo(37, 21, 4), "WEBP"),
        "lossless": saved(PHOTO, "WEBP", lossless=True),
        "lossless with alpha": saved(photo(37, 21, 4), "WEBP", lossless=True),
        "animated webp": saved(PHOTO, "WEBP", lossless=True, **frames),
    }
    check_like_pillow(mount, tmp_path, files)


def bmp(width, height, bits, palette, data, compression=0):
    colours = b"".join(bytes([blue, green, red, 0]) for red, green, blue in palette)
    header = struct.pack(
        "<IiiHHIIiiII", 40, width, height, 1, bits, compression, len(data), 0, 0, len(palette), 0
    )
    start = 14 + len(header) + len(colours)
    return b"BM" + struct.pack("<III", start + len(data), 0, start) + header + colours + data


def test_bmp_of_few_bits(mount, tmp_path):
    rng = np.random.default_rng(0)
    palette = rng.integers(0, 256, (16, 3)).tolist()
    files = {
        "runs of 8 bits": bmp(5, 2, 8, palette, bytes([3, 7, 2, 9, 0, 0, 5, 1, 0, 1]), compression=1),
        "runs of 4 bits": bmp(
            5, 2, 4, palette, bytes([3, 0x72, 2, 0x9A, 0, 0, 5, 0x1F, 0, 1]), compression=2
        ),
    }
    for width in WIDTHS:
        for mode in ("1", "L", "P", "RGB", "RGBA"):
            files[f"{mode} {width}"] = saved(photo(width, 5).convert(mode), "BMP")
        for bits in (1, 4):
            data = rng.bytes(5 * 4 * -(-width * bits // 32))
            files[f"{bits} bits {width}"] = bmp(width, 5, bits, palette[: 1 << bits], data)
            files[f"{bits} bits {width} from the top"] = bmp(width, -5, bits, palette[: 1 << bits], data)
    check_like_pillow(mount, tmp_path, files)


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "tiff_adobe_deflate", "packbits"])
def test_tiffs_that_pillow_writes(mount, tmp_path, compression):
    modes = ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I", "F")
    files = {mode: saved(PHOTO.convert(mode), "TIFF", compression=compression) for mode in modes}
    files["16 bits"] = saved(
        Image.fromarray(np.asarray(PHOTO)[..., 0] * np.uint16(250)), "TIFF", compression=compression
    )
    check_like_pillow(mount, tmp_path, files)


def test_tiffs_of_fax_and_jpeg(mount, tmp_path):
    files = {mode: saved(PHOTO.convert(mode), "TIFF", compression="jpeg") for mode in ("L", "RGB", "YCbCr")}
    files["fax"] = saved(PHOTO.convert("1"), "TIFF", compression="group4")
    check_like_pillow(mount, tmp_path, files)


def tiff(array, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, array, **options)
    return file.getvalue()


TIFF_BANDS = [("minisblack", it) for it in (1, 2, 3, 13, 300)] + [("rgb", it) for it in (3, 4, 6)]
TIFF_LAYOUTS = {
    "strips": {"rowsperstrip": 4},
    "tiles": {"tile": (16, 16), "compression": "zlib"},
    "big-endian": {"byteorder": ">"},
    "BigTIFF": {"bigtiff": True},
    "both": {"bigtiff": True, "byteorder": ">", "tile": (16, 32)},
}


@pytest.mark.parametrize("layout", TIFF_LAYOUTS)
def test_tiffs_of_any_type_and_bands(mount, tmp_path, layout):
    rng = np.random.default_rng(0)
    files = {}
    expected = {}
    for dtype in map(np.dtype, ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]):
        for photometric, bands in TIFF_BANDS:
            array = (
                rng.normal(0, 1000, (21, 37, bands)).astype(int if dtype.kind != "f" else dtype).astype(dtype)
            )
            options = {"photometric": photometric, **TIFF_LAYOUTS[layout]}
            options["extrasamples"] = ["unspecified"] * (bands - (3 if photometric == "rgb" else 1))
            options["predictor"] = "compression" in options and dtype.kind != "f" and dtype.itemsize < 8
            name = f"{dtype} {photometric} {bands}"
            if bands == 1:
                expected[name] = array[..., 0]
                files[name] = tiff(array[..., 0], **options)
                continue
            expected[name] = expected[f"{name} planar"] = array
            files[name] = tiff(array, planarconfig="contig", **options)
            files[f"{name} planar"] = tiff(array.transpose(2, 0, 1), planarconfig="separate", **options)
    assert differing(record_of(mount, tmp_path, files), expected) == []


def test_tiles_of_lzw_that_reach_past_the_edge(mount, tmp_path):
    need("convert")
    files = {}
    for width in range(17, 48):
        command = ["convert", "-", "-compress", "lzw", "-define", "tiff:tile-geometry=16x16", "tiff:-"]
        grey = saved(photo(width, 40, 1), "PNG")
        files[f"{width} wide"] = subprocess.run(command, input=grey, capture_output=True, check=True).stdout
    assert tifffile.TiffFile(io.BytesIO(files["17 wide"])).pages.first.is_tiled
    check_like_pillow(mount, tmp_path, files)


def test_a_tiff_with_the_predictor_for_floats(mount, tmp_path):
    predictor = 317
    file = saved(PHOTO.convert("F"), "TIFF", compression="tiff_lzw", tiffinfo={predictor: 3})
    assert Image.open(io.BytesIO(file)).tag_v2[predictor] == 3
    check_like_pillow(mount, tmp_path, {"heights": file})


def test_tiles_that_are_left_out_are_zeros(mount, tmp_path):
    ones = np.ones((16, 16), np.int16)
    file = tiff(iter([ones, None]), shape=(16, 32), dtype=np.int16, tile=(16, 16))
    same(np.load(record_of(mount, tmp_path, {"sparse": file}) / "sparse.npy"), np.hstack([ones, 0 * ones]))


def test_tiffs_in_which_zero_is_white(mount, tmp_path):
    grey = np.asarray(PHOTO)[..., 0]
    files = {
        "8 bits": tiff(grey, photometric="miniswhite"),
        "1 bit": tiff(grey > 99, photometric="miniswhite"),
    }
    check_like_pillow(mount, tmp_path, files)


def test_a_tiff_that_does_not_decode_is_still_a_tiff(mount, tmp_path):
    file = saved(PHOTO.convert("1"), "TIFF", compression="group3")
    assert file[4:8] != struct.pack("<I", 8), "its tags should come last"
    assert set(os.listdir(record_of(mount, tmp_path, {"fax": file}))) == {
        "fax.tiff",
        "record.json",
        "record.txt",
    }


def test_palettes_and_inks_become_their_colours(mount, tmp_path):
    files = [
        saved(PHOTO.convert("P"), "TIFF"),
        saved(PHOTO.convert("CMYK"), "TIFF"),
        saved(PHOTO.convert("P"), "BMP"),
        saved(PHOTO.convert("1"), "BMP"),
    ]
    dataset = mount(write(tmp_path / "mixed.tfrecord", [example({"image": [file]}) for file in files]))
    expected = [Image.open(io.BytesIO(file)).convert("RGB") for file in files]
    same(np.load(dataset / "arrays/image.37x21.npy"), np.stack(expected))


def test_many_bands_are_resized_one_by_one(mount, tmp_path):
    bands = np.dstack([PHOTO, PHOTO.rotate(180)])
    file = tiff(bands, photometric="minisblack", planarconfig="contig")
    dataset = mount(write(tmp_path / "bands.tfrecord", [example({"image": [file]})]))
    expected = [Image.fromarray(bands[..., band]).resize((20, 10), Image.BILINEAR) for band in range(6)]
    assert np.abs(np.load(dataset / "arrays/image.20x10.npy")[0].astype(int) - np.dstack(expected)).max() <= 1
