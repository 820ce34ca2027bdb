"""A dataset as a notebook shows it."""

import base64
import io
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image
from range_server import RangeServer
from record_files import (
    assert_same_array,
    damage,
    framed,
    noise,
    png,
    sequence_example,
    write_numbered,
    write_rows,
)

import tfr_mount as tfr

pytestmark = pytest.mark.filterwarnings("ignore::tfr_mount.DataWarning")


class Page(HTMLParser):
    """The text, the table and the pictures of a dataset's HTML."""

    def __init__(self, ds):
        super().__init__()
        self.tags = set()
        self.text = ""
        self.rows = []
        self.pictures = []
        self.labels = []
        self.feed(ds._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "tr":
            self.rows.append([])
        if tag == "img":
            file = base64.b64decode(dict(attributes)["src"].removeprefix("data:image/png;base64,"))
            self.pictures.append(np.asarray(Image.open(io.BytesIO(file))))
            self.labels.append(dict(attributes)["alt"])

    def handle_data(self, data):
        self.text += data
        if self.lasttag == "td":
            self.rows[-1].append(data)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.tfrecord"


def write_pictures(path, count):
    return write_rows(path, [{"image": png(noise(8, 8, 3, seed=row))} for row in range(count)])


def test_keys_have_their_types_and_shapes(path):
    rows = [
        {"id": 1, "image": png(noise(5, 6, 3)), "name": "a", "scores": [0.5, 1.5], "words": ["a", "b"]},
        {"id": 2, "image": png(noise(9, 6, 3)), "scores": [0.5, 1.5], "words": ["c"]},
    ]
    page = Page(tfr.open(write_rows(path, rows)))
    assert "2 records" in page.text
    assert page.rows[1:] == [
        ["id", "int64", "scalar"],
        ["image", "picture, uint8", "(None, 6, 3)"],
        ["name", "text, optional", "scalar"],
        ["scores", "float32", "(2,)"],
        ["words", "text", "list"],
    ]


@pytest.mark.parametrize("options", [{}, {"decode": False}, {"resize": (4, 4)}], ids=repr)
def test_the_first_pictures_are_shown(path, options):
    page = Page(tfr.open(write_pictures(path, 30), **options))
    assert page.labels == [f"row {row}" for row in range(12)]
    for row, picture in enumerate(page.pictures):
        assert_same_array(picture, noise(8, 8, 3, seed=row))


def test_large_pictures_shrink_in_proportion(path):
    pixels = noise(200, 400, 3)
    page = Page(tfr.open(write_rows(path, [{"image": png(pixels)}, {"image": png(noise(1, 500))}])))
    expected = np.asarray(Image.fromarray(pixels).resize((96, 48), Image.Resampling.BILINEAR))
    np.testing.assert_allclose(page.pictures[0].astype(int), expected, atol=1)
    assert page.pictures[1].shape == (1, 96, 3)


def test_raw_pixels_lists_and_steps_have_pictures(path):
    frames = noise(3, 8, 8, 3)
    path.write_bytes(framed(sequence_example({"raw": frames[2].tobytes()}, {"video": map(png, frames)})))
    ds = tfr.open(path, hints={"raw": "uint8[8,8,3]"})
    assert_same_array(np.stack(Page(ds).pictures), frames[[2, 0]])
    steps = Page(ds.steps())
    assert "3 steps" in steps.text
    assert_same_array(np.stack(steps.pictures), frames)


def test_text_from_the_data_stays_text(tmp_path):
    key = '<script>&amp;"\u202e\n'
    broken = png(noise(50, 50, 3))[:200]
    path = write_rows(tmp_path / "<i>.tfrecord", [{key: png(noise(2, 2))}, {key: broken}])
    page = Page(tfr.open(path))
    assert page.tags == {"div", "b", "span", "table", "tr", "th", "td", "img"}
    assert page.rows[1][0] == '<script>&amp;"\\u202e\\n'
    assert "<i>.tfrecord: record 1: <script>" in page.text


def test_many_and_long_keys_are_cut(path):
    ds = tfr.open(write_rows(path, [{f"{number:03}" + "x" * 2000: 1 for number in range(100)}]))
    page = Page(ds)
    assert len(page.rows) == 1 + 60
    assert "40 more keys" in page.text
    assert len(page.text) < 10_000


def test_damage_is_named_and_the_rest_is_shown(path):
    page = Page(tfr.open(damage(write_pictures(path, 3), record=1)))
    assert page.labels == ["row 0", "row 2"]
    assert "record 1" in page.text

    skipping = Page(tfr.open(path, skip_damaged=True))
    assert skipping.labels == ["row 0", "row 1"]
    assert_same_array(skipping.pictures[1], noise(8, 8, 3, seed=2))
    assert "2 records" in skipping.text


def test_empty_data(path):
    assert "0 recordsNo keys" in Page(tfr.open(write_numbered(path, 0))).text


def test_a_file_that_is_gone_is_named(path):
    ds = tfr.open(write_pictures(path, 3))
    path.write_bytes(b"")
    assert "data.tfrecord" in Page(ds).text


@pytest.mark.parametrize("options", [{}, {"infer": None}, {"skip_damaged": True}], ids=repr)
def test_a_large_remote_source_is_barely_read(tmp_path, monkeypatch, options):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    path = write_rows(tmp_path / "served/data.tfrecord", [{"image": png(noise(256, 256, 3))}] * 500)
    with RangeServer(path.parent) as server:
        page = Page(tfr.open(server.url(path.name), **options))
        assert sum(server.ranges) < path.stat().st_size / 4
    assert len(page.pictures) == 12
    assert "not counted yet" in page.text


def test_a_large_file_is_counted_only_when_asked(large_files):
    ds = tfr.open(large_files / "large.tfrecord")
    assert "not counted yet" in Page(ds).text
    len(ds)
    assert "16,000 records" in Page(ds).text
