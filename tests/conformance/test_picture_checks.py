"""What `tfr check` says of pictures."""

import io
import json
import subprocess

import numpy as np
import pytest
from pictures import inserted, photo, saved
from PIL import Image, ImageOps
from reference import example, write

PHOTO = photo(64, 48)
JPEG = saved(PHOTO, "JPEG")
BOX = {f"image/object/bbox/{name}": np.float32([0.5]) for name in ("xmin", "ymin", "xmax", "ymax")}


def turned(orientation, format="JPEG", byte_order="<"):
    exif = Image.Exif()
    exif.endian = byte_order
    exif[0x0112] = orientation
    return saved(PHOTO, format, exif=exif)


def check(tmp_path, records, *options):
    """The exit status, and for each kind of problem or note its causes by record."""
    path = write(tmp_path / "pictures.tfrecord", map(example, records))
    done = subprocess.run(["tfr", "check", path, "--json", *options], capture_output=True, check=False)
    report = json.loads(done.stdout)
    found = {}
    for problem in report["problems"] + report["notes"]:
        found[problem["kind"]] = {first["record"]: first["cause"] for first in problem["first"]}
        assert problem["count"] == len(found[problem["kind"]])
    return done.returncode, found


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_rotation_alone_is_a_note(tmp_path, format, byte_order):
    status, found = check(tmp_path, [{"photo": [turned(number, format, byte_order)]} for number in range(10)])
    assert (status, list(found), list(found["rotated"])) == (0, ["rotated"], [2, 3, 4, 5, 6, 7, 8])
    assert "orientation 6 (turned 90 degrees clockwise)" in found["rotated"][6]


def test_rotation_under_boxes_or_a_mask_is_a_problem(tmp_path):
    mask = {"image/segmentation/class/encoded": [saved(PHOTO.convert("L"), "PNG")]}
    no_boxes = {key: np.float32([]) for key in BOX}
    records = [{"image/encoded": [turned(3)]} | labels for labels in (BOX, mask, no_boxes)]
    status, found = check(tmp_path, [*records, {"image/encoded": [JPEG]} | BOX])
    assert status == 1
    assert {kind: list(causes) for kind, causes in found.items()} == {
        "rotated_under_labels": [0, 1],
        "rotated": [2],
    }


def test_a_wrong_size_that_rotation_explains(tmp_path):
    def declared(file, width, height):
        return {"image/encoded": [file], "image/width": np.array([width]), "image/height": np.array([height])}

    shown = [ImageOps.exif_transpose(Image.open(io.BytesIO(turned(number)))).size for number in range(1, 9)]
    records = [declared(turned(number), *size) for number, size in enumerate(shown, 1)]
    records += [declared(turned(3), 48, 64), declared(turned(6), 50, 64)]
    _, found = check(tmp_path, records)
    explained = {record: "EXIF" in cause for record, cause in found["wrong_size"].items()}
    assert explained == {4: True, 5: True, 6: True, 7: True, 8: False, 9: False}


def test_a_trailer_is_a_note(tmp_path):
    status, found = check(tmp_path, [{"photo": [JPEG]}, {"photo": [JPEG + b"\xff\xe0more"]}], "--deep")
    assert (status, list(found), list(found["jpeg_trailer"])) == (0, ["jpeg_trailer"], [1])
    assert "6 bytes after its end" in found["jpeg_trailer"][1]


@pytest.mark.parametrize("options", [[], ["--deep"]])
def test_a_jpeg_that_is_cut_short_is_found_once(tmp_path, options):
    status, found = check(tmp_path, [{"photo": [JPEG]}, {"photo": [JPEG[:-50]]}], *options)
    assert (status, found) == (1, {"undecodable_picture": {1: "photo: the JPEG is cut short"}})


def test_deep_notes_the_faults_that_leave_the_pixels_whole(tmp_path):
    files = [JPEG, inserted(JPEG, b"\xff\xdb", b"stray"), saved(PHOTO, "PNG")[:-12]]
    records = [{"photo": [file]} for file in files]
    assert check(tmp_path, records) == (0, {})
    status, found = check(tmp_path, records, "--deep")
    assert (status, list(found), list(found["faulty_picture"])) == (0, ["faulty_picture"], [1, 2])


def test_damaged_data_is_a_problem_though_it_decodes(tmp_path):
    short_scan = JPEG[:-200] + JPEG[-2:]
    files = [JPEG, short_scan, inserted(short_scan, b"\xff\xdb", b"stray")]
    status, found = check(tmp_path, [{"photo": [file]} for file in files], "--deep")
    assert (status, list(found), list(found["damaged_picture"])) == (1, ["damaged_picture"], [1, 2])
