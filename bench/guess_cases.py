"""Seeded datasets of one key, `x`, whose type and shape are known to us and stored nowhere."""

import base64
import bz2
import hashlib
import lzma
import struct
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import crc32c
import numpy as np
from guess_sources import Sources
from PIL import Image

T = TypeVar("T")
SIDES = [16, 20, 24, 28, 32, 37, 48, 50, 64, 75, 84, 96, 100, 120, 128, 160, 224, 256]
FLOATS = ["f4", "f4", "f4", "f8", "f2"]


@dataclass
class Case:
    """`group` is picture, table (any other array with a shape), flat, or opaque (no numbers at all)."""

    kind: str
    group: str
    values: list[np.ndarray]
    siblings: list[dict[str, Any]] = field(default_factory=list)
    storage: str = "raw"

    def records(self) -> bytes:
        siblings = self.siblings or [{} for _ in self.values]
        examples = [
            {"x": self.stored(value), **more} for value, more in zip(self.values, siblings, strict=True)
        ]
        return b"".join(framed(example(features)) for features in examples)

    def stored(self, value: np.ndarray) -> Any:
        if self.storage == "list":
            return value
        wrap: dict[str, Callable[[bytes], bytes]] = {"zlib": zlib.compress, "base64": base64.b64encode}
        return wrap.get(self.storage, bytes)(value.tobytes())


def varint(number: int) -> bytes:
    number &= (1 << 64) - 1
    out = bytearray()
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    return bytes([*out, number])


def delimited(number: int, content: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def feature(value: Any) -> bytes:
    if isinstance(value, bytes):
        return delimited(1, delimited(1, value))
    numbers = np.ravel(value)
    if numbers.dtype.kind == "f":
        return delimited(2, delimited(1, numbers.astype("<f4").tobytes()))
    distinct, places = np.unique(numbers, return_inverse=True)
    spelt = np.array([varint(int(number)) for number in distinct], object)
    return delimited(3, delimited(1, b"".join(spelt[places])))


def example(features: dict[str, Any]) -> bytes:
    entries = [delimited(1, key.encode()) + delimited(2, feature(value)) for key, value in features.items()]
    return delimited(1, b"".join(delimited(1, entry) for entry in entries))


def framed(payload: bytes) -> bytes:
    def checksum(data: bytes) -> bytes:
        crc = crc32c.crc32c(data)
        return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    length = struct.pack("<Q", len(payload))
    return length + checksum(length) + payload + checksum(payload)


class Maker:
    """Each method in KINDS makes one case."""

    def __init__(self, sources: Sources, seed: Sequence[int]) -> None:
        self.sources = sources
        self.random = np.random.default_rng(seed)
        self.count = self.pick([1, 3, 8, 8, 16, 16])

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.random.integers(len(options)))]

    def between(self, least: int, most: int) -> int:
        return int(self.random.integers(least, most + 1))

    def plane(self, most: int = 256) -> tuple[int, int]:
        height = self.pick([side for side in SIDES if side <= most])
        widths = [side for side in SIDES if height / 3 <= side <= min(most, height * 3)]
        return height, height if self.random.random() < 0.35 else self.pick(widths)

    def lengths(self, usual: Sequence[int], multiple: int = 1) -> list[int]:
        """One for each record: all the same, or not."""
        length = self.pick(usual)
        if self.random.random() < 0.6:
            return [length] * self.count
        return [-(-self.between(length // 2 + 1, length) // multiple) * multiple for _ in range(self.count)]

    def crop(self, picture: Image.Image, height: int, width: int) -> np.ndarray:
        scale = min(picture.height / height, picture.width / width) * self.random.uniform(0.25, 0.999)
        left = self.random.uniform(0, picture.width - width * scale)
        top = self.random.uniform(0, picture.height - height * scale)
        box = (left, top, left + width * scale, top + height * scale)
        return np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR, box), "f8")

    def pixels(self, height: int, width: int, channels: int) -> np.ndarray:
        """From 0 to 255, with the channels last."""
        rgb = self.crop(self.pick(self.sources.photos), height, width)
        if channels == 1:
            return np.asarray(rgb.mean(-1).round())
        if channels == 4:
            return np.dstack([rgb, np.full((height, width), 255.0)])
        if channels == 3:
            return rgb
        bands = rgb @ self.random.dirichlet([1, 1, 1], channels).T
        return np.asarray((bands * np.linspace(0.4, 1, channels)).round())

    def pixel_type(self) -> Callable[[np.ndarray], np.ndarray]:
        def finer(pixels: np.ndarray) -> np.ndarray:
            return np.asarray((pixels + self.random.random(pixels.shape)) / 256)

        floats = self.pick(FLOATS)
        integers = self.pick(["i4", "i8", "u2"])
        top = self.pick([1023, 4095, 10_000, 65_535])
        return self.pick(
            [lambda pixels: pixels.astype("u1")] * 5
            + [
                lambda pixels: (pixels / 255).astype(floats),
                lambda pixels: ((finer(pixels) - 0.45) / 0.22).astype(floats),
                lambda pixels: (pixels / 127.5 - 1).astype(floats),
                lambda pixels: pixels.astype(floats),
                lambda pixels: pixels.astype(integers),
                lambda pixels: (finer(pixels) * top).astype("u2"),
                lambda pixels: (finer(pixels) * 3000 - 1024).astype("i2"),
            ]
        )

    def photo(self) -> Case:
        height, width = self.plane()
        channels = self.pick([1, 1, 3, 3, 3, 4])
        convert = self.pixel_type()
        return Case("photo", "picture", [convert(self.pixels(height, width, channels)) for _ in self.each()])

    def channels_first(self) -> Case:
        height, width = self.plane(128)
        convert = self.pixel_type()
        values = [convert(self.pixels(height, width, 3)).transpose(2, 0, 1) for _ in self.each()]
        return Case("channels first", "picture", values)

    def bands(self) -> Case:
        height, width = self.plane(100)
        channels = self.pick([2, 5, 6, 7, 10, 13])
        convert = self.pixel_type()
        return Case(
            "many bands", "picture", [convert(self.pixels(height, width, channels)) for _ in self.each()]
        )

    def noisy_photo(self) -> Case:
        height, width = self.plane(128)
        channels = self.pick([1, 3])
        noise = self.pick([10, 25, 50])
        convert = self.pixel_type()
        clean = [self.pixels(height, width, channels) for _ in self.each()]
        values = [convert(self.random.normal(pixels, noise).clip(0, 255).round()) for pixels in clean]
        return Case("noisy photo", "picture", values)

    def mask(self) -> Case:
        height, width = self.plane()
        share = self.pick([0.5, 0.2, 0.05, 0.01])
        dtype, top = self.pick([("?", 1), ("u1", 255), ("u1", 4), ("f4", 1), ("i4", 4), ("i8", 1), ("f8", 1)])
        values = []
        for _ in self.each():
            coarse = Image.fromarray(self.pixels(height // 4, width // 4, 1).astype("f4"))
            grey = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC))
            levels = np.quantile(grey, np.linspace(1 - share, 1, 5)[:-1])
            classes = np.digitize(grey, levels, right=True)
            values.append((classes if top == 4 else (classes > 0) * top).astype(dtype))
        return Case("mask", "picture", values)

    def measured_field(self) -> Case:
        height, width = self.plane(160)
        source = Image.fromarray(self.pick(self.sources.fields))
        dtype = self.pick([*FLOATS, "i2", "i4"])
        values = [self.crop(source, height, width) for _ in self.each()]
        if dtype in FLOATS and self.random.random() < 0.3:
            missing = self.pick([np.nan, -9999, 0])
            values = [np.where(value < np.quantile(value, 0.3), missing, value) for value in values]
        return Case("measured field", "picture", [value.astype(dtype) for value in values])

    def drawing(self) -> Case:
        """Discs on a plain or shaded ground, as simulators render them, or just their mask."""
        height, width = self.plane()
        channels = self.pick([0, 1, 3, 3])
        convert = self.pixel_type()
        ys, xs = np.mgrid[:height, :width]
        ground = 60 + self.pick([0, 90]) * ys / height + self.pick([0, 60]) * xs / width
        values = []
        for _ in self.each():
            pixels = (
                np.dstack([ground, ground * 0.9, ground * 0.7]) if channels else np.zeros((height, width, 1))
            )
            for _ in range(self.between(1, 5)):
                distance = np.hypot(ys - self.between(0, height), xs - self.between(0, width))
                colour = self.random.integers(0, 256, 3) if channels else 255
                pixels[distance < self.between(3, min(height, width) // 4 + 3)] = colour
            values.append(convert((pixels if channels == 3 else pixels[..., 0]).round()))
        return Case("drawing", "picture", values)

    def small_picture(self) -> Case:
        stack = self.pick(self.sources.stacks)
        convert = self.pixel_type()
        return Case(
            "small picture", "picture", [convert(self.pick(list(stack)).round()) for _ in self.each()]
        )

    def sized_by_siblings(self) -> Case:
        channels = self.pick([1, 3])
        convert = self.pixel_type()
        rows, columns = self.pick([("h", "w"), ("img_rows", "img_cols"), ("size_b", "size_a")])
        planes = [(self.between(16, 120), self.between(16, 120)) for _ in self.each()]
        values = [convert(self.pixels(height, width, channels)) for height, width in planes]
        siblings = [{rows: height, columns: width} for height, width in planes]
        return Case("sized by siblings", "picture", values, siblings)

    def video(self) -> Case:
        height, width = self.plane(64)
        channels = self.pick([1, 3])
        convert = self.pixel_type()
        values = []
        for frames in self.lengths([5, 10, 16]):
            scene = self.pixels(height + frames, width + frames, channels)
            values.append(convert(np.stack([scene[t // 3 :, t:][:height, :width] for t in range(frames)])))
        return Case("video", "table", values)

    def stretch(self, source: np.ndarray, length: int) -> np.ndarray:
        """Rows of the source from a random one on, turning back at its ends."""
        start = self.between(0, max(0, len(source) - length))
        after = [(0, max(0, start + length - len(source)))] + [(0, 0)] * (source.ndim - 1)
        return np.pad(source, after, "reflect")[start : start + length]

    def table(self) -> Case:
        source = self.pick(self.sources.tables)
        dtype = self.pick(["f4", "f4", "f8"])
        return Case(
            "table", "table", [self.stretch(source, n).astype(dtype) for n in self.lengths([12, 50, 128])]
        )

    def points(self) -> Case:
        heights = self.pick(self.sources.fields)
        columns = self.pick([2, 3, 3, 4])
        dtype = self.pick(["f4", "f4", "f8", "i4"])
        values = []
        for length in self.lengths([40, 500, 2048]):
            ys = self.random.uniform(0, heights.shape[0], length)
            xs = self.random.uniform(0, heights.shape[1], length)
            points = [xs, ys + 200, heights[ys.astype(int), xs.astype(int)], self.random.random(length) * 9]
            values.append(np.stack(points[:columns], -1).astype(dtype))
        return Case("points", "table", values)

    def samples(self, source: np.ndarray, lengths: list[int]) -> list[np.ndarray]:
        dtype = self.pick(["i2", "i2", "f4", "f4", "f8"])
        gain = self.random.uniform(0.05, 1) * (32767 if dtype == "i2" else 1)
        # The shipped sounds have 8 bits; a little noise gives them the depth of a recording.
        stretches = [self.stretch(source, length) for length in lengths]
        return [(self.random.normal(sound * 0.98, 0.002) * gain).astype(dtype) for sound in stretches]

    def stereo(self) -> Case:
        left = self.pick(self.sources.sounds)
        both = np.stack([left, 0.6 * left + 0.3 * np.roll(left, 40)], -1)
        return Case("stereo", "table", self.samples(both, self.lengths([2000, 8000])))

    def sound(self) -> Case:
        lengths = self.lengths([1024, 4000, 4096, 16_000], self.pick([1, 160]))
        return Case("sound", "flat", self.samples(self.pick(self.sources.sounds), lengths))

    def tone(self) -> Case:
        pitch = self.pick([100, 220, 261.63, 440, 1000])
        phase = np.arange(32_000) * 2 * np.pi * pitch / 16_000
        source = sum(np.sin(phase * n) * self.random.random() / n for n in (1, 2, 3)) / 2
        return Case("tone", "flat", self.samples(np.asarray(source), self.lengths([4000, 16_000])))

    def signal(self) -> Case:
        source = self.pick([*self.sources.signals, self.random.normal(size=9000).cumsum()])
        dtype = self.pick(FLOATS)
        return Case(
            "signal", "flat", [self.stretch(source, n).astype(dtype) for n in self.lengths([100, 256, 900])]
        )

    def embedding(self) -> Case:
        """Random projections of pictures: each position has its own mean and spread."""
        length = self.pick([64, 128, 256, 300, 768, 1024])
        weights = self.random.normal(size=(192, length)) / 14
        vectors = [(self.pixels(8, 8, 3).ravel() / 128 - 0.7) @ weights for _ in self.each()]
        if self.random.random() < 0.4:
            vectors = [vector.clip(0) for vector in vectors]
        dtype = self.pick([*FLOATS, "u1"])
        if dtype == "u1":
            vectors = [(vector * 64 + 128).clip(0, 255) for vector in vectors]
        return Case("embedding", "flat", [vector.astype(dtype) for vector in vectors])

    def table_row(self) -> Case:
        tables = self.sources.tables
        dtype = self.pick(["f4", "f8"])
        rows = [np.concatenate([self.pick(list(table)) for table in tables]) for _ in self.each()]
        length = self.pick([16, 24, 30, 32])
        return Case("row of features", "flat", [row[:length].astype(dtype) for row in rows])

    def tokens(self) -> Case:
        words = np.array([zlib.crc32(word) % 30_000 for word in self.sources.text.split()])
        dtype = self.pick(["i4", "i8", "i8", "u2"])
        role = self.pick(["ids", "padded", "padded", "attention"])
        values = []
        for length in self.lengths([64, 128, 512], self.pick([1, 8])):
            is_used = np.arange(length) < (length if role == "ids" else self.between(5, length))
            values.append(
                (is_used * (1 if role == "attention" else self.stretch(words, length))).astype(dtype)
            )
        return Case("tokens", "flat", values)

    def sparse(self) -> Case:
        dtype = self.pick(["?", "u1", "i4", "i8", "f4", "f4", "f8"])
        share = self.pick([0.1, 0.02, 0.005])
        values = []
        for length in self.lengths([100, 1000, 1024, 4096]):
            amounts = self.random.gamma(1, 3, length) + (dtype[0] != "f")
            is_set = self.random.random(length) < share
            is_set[self.between(0, length - 1)] = True
            values.append((amounts * is_set).astype(dtype))
        return Case("sparse", "flat", values)

    def noise(self) -> Case:
        kinds = [("u1", 256), ("u1", 5), ("i4", 1000), ("i8", 10), ("i2", 0), ("f2", 0), ("f4", 0), ("f8", 0)]
        dtype, top = self.pick(kinds)
        spread = 2000 if dtype == "i2" else self.pick([0.02, 1, 50])
        lengths = self.lengths([1, 10, 784, 1024, 3072])
        values = [
            self.random.integers(0, top, n) if top else self.random.normal(0, spread, n) for n in lengths
        ]
        return Case("noise", "flat", [value.astype(dtype) for value in values])

    def opaque(self) -> Case:
        def message(text: bytes) -> bytes:
            points = [delimited(1, b"\x0d" + struct.pack("<f", byte / 7)) for byte in text[:length]]
            return b"".join(points)

        length = self.pick([64, 256, 1024])
        kinds: dict[str, Callable[[bytes], bytes]] = {
            "hash": lambda text: hashlib.sha256(text).digest(),
            "hex": lambda text: hashlib.sha512(text).hexdigest().encode(),
            "base64 id": lambda text: base64.b64encode(hashlib.sha512(text).digest()),
            "cipher": lambda text: hashlib.shake_128(text).digest(len(text) // 16 * 16),
            "bz2": bz2.compress,
            "lzma": lambda text: lzma.compress(text, lzma.FORMAT_ALONE, preset=0),
            "zlib text": zlib.compress,
            "text": lambda text: text,
            "latin-1": lambda text: text.replace(b"e", b"\xe9"),
            "message": message,
        }
        kind = self.pick(list(kinds))
        source = np.frombuffer(self.sources.text, "u1")
        texts = [self.stretch(source, self.between(length, 2 * length)).tobytes() for _ in self.each()]
        return Case(kind, "opaque", [np.frombuffer(kinds[kind](text), "u1") for text in texts])

    def each(self) -> range:
        return range(self.count)

    def case(self) -> Case:
        case = self.pick(KINDS)(self)
        if case.group != "opaque":
            can_be_a_list = case.values[0].dtype.name in ("float32", "int64")
            case.storage = self.pick(["raw"] * 6 + ["zlib", "base64"] + ["list"] * 6 * can_be_a_list)
        # Most records have a label, which may divide a size by chance.
        others = case.siblings or [{} for _ in case.values]
        case.siblings = [{**more, "label": self.between(0, 9)} for more in others]
        return case


KINDS: list[Callable[[Maker], Case]] = [
    *[Maker.photo] * 4,
    *[Maker.channels_first, Maker.bands, Maker.noisy_photo, Maker.mask, Maker.mask, Maker.measured_field],
    *[
        Maker.drawing,
        Maker.small_picture,
        Maker.sized_by_siblings,
        Maker.video,
        Maker.table,
        Maker.points,
        Maker.stereo,
    ],
    *[Maker.sound, Maker.sound, Maker.tone, Maker.signal, Maker.embedding, Maker.embedding, Maker.table_row],
    *[Maker.tokens, Maker.tokens, Maker.sparse, Maker.noise, Maker.opaque, Maker.opaque],
]
