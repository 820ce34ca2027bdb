"""Draws the sample in examples/sample: coloured shapes with boxes, laid out like a Roboflow download.

Beside it goes raw.tfrecord, whose pictures are bare bytes.
It needs Pillow, and no TensorFlow. Usage: python examples/make_sample.py [FOLDER]
"""

import io
import random
import struct
import sys
from pathlib import Path

from PIL import Image, ImageDraw

WIDTH, HEIGHT = 224, 160
SPLITS = {"train": 60, "valid": 12, "test": 12}
COLOURS = {"circle": (225, 75, 65), "square": (60, 120, 220), "triangle": (245, 195, 60)}
IDS = {name: number for number, name in enumerate(COLOURS, 1)}

Values = list[int] | list[float] | list[bytes]


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def field(number: int, content: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def feature(values: Values) -> bytes:
    if isinstance(values[0], float):
        return field(2, field(1, struct.pack(f"<{len(values)}f", *values)))
    if isinstance(values[0], int):
        return field(3, field(1, b"".join(varint(v) for v in values if isinstance(v, int))))
    return field(1, b"".join(field(1, v) for v in values if isinstance(v, bytes)))


def masked_crc(data: bytes) -> bytes:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", (crc >> 15 | crc << 17) + 0xA282EAD8 & 0xFFFFFFFF)


def framed(features: dict[str, Values]) -> bytes:
    entries = (field(1, field(1, key.encode()) + field(2, feature(v))) for key, v in features.items())
    payload = field(1, b"".join(entries))
    length = struct.pack("<Q", len(payload))
    return length + masked_crc(length) + payload + masked_crc(payload)


def scene(rng: random.Random, name: str, main: str) -> dict[str, Values]:
    """One large shape, which is the picture's class, and up to two small ones."""
    grey = rng.randrange(205, 240)
    picture = Image.new("RGB", (3 * WIDTH, 3 * HEIGHT), (grey, grey, grey - 8))
    side = rng.randrange(84, 112)
    objects = [(main, rng.randrange(6, 24), rng.randrange(16, HEIGHT - side - 4), side)]
    for top in rng.sample([18, 96], rng.randrange(3)):
        objects.append((rng.choice(list(COLOURS)), rng.randrange(146, 176), top, rng.randrange(30, 44)))
    draw = ImageDraw.Draw(picture)
    for shape, x, y, side in objects:
        left, top, right, bottom = 3 * x, 3 * y, 3 * (x + side), 3 * (y + side)
        if shape == "triangle":
            draw.polygon([(left, bottom), (right, bottom), ((left + right) // 2, top)], COLOURS[shape])
        else:
            (draw.ellipse if shape == "circle" else draw.rectangle)(
                (left, top, right, bottom), COLOURS[shape]
            )
    jpeg = io.BytesIO()
    picture.reduce(3).save(jpeg, "JPEG", quality=85, optimize=True)
    return {
        "image/encoded": [jpeg.getvalue()],
        "image/filename": [name.encode()],
        "image/format": [b"jpeg"],
        "image/height": [HEIGHT],
        "image/width": [WIDTH],
        "image/class/label": [IDS[main]],
        "image/object/bbox/xmin": [x / WIDTH for _, x, _, _ in objects],
        "image/object/bbox/xmax": [(x + side) / WIDTH for _, x, _, side in objects],
        "image/object/bbox/ymin": [y / HEIGHT for _, _, y, _ in objects],
        "image/object/bbox/ymax": [(y + side) / HEIGHT for _, _, y, side in objects],
        "image/object/class/label": [IDS[shape] for shape, *_ in objects],
        "image/object/class/text": [shape.encode() for shape, *_ in objects],
    }


def raw_pixels(features: dict[str, Values]) -> dict[str, Values]:
    """A small picture as bare bytes, with nothing to say what they are."""
    [jpeg] = features["image/encoded"]
    assert isinstance(jpeg, bytes)
    pixels = Image.open(io.BytesIO(jpeg)).reduce(4)
    return {"pixels": [pixels.tobytes()], "label": features["image/class/label"]}


def main() -> None:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "sample"
    rng = random.Random(5)
    label_map = "".join(f'item {{\n  id: {number}\n  name: "{name}"\n}}\n' for name, number in IDS.items())
    for split, count in SPLITS.items():
        (root / split).mkdir(parents=True, exist_ok=True)
        scenes = (scene(rng, f"{split}_{n}.jpg", list(COLOURS)[n % 3]) for n in range(count))
        (root / split / "shapes.tfrecord").write_bytes(b"".join(map(framed, scenes)))
        (root / split / "shapes_label_map.pbtxt").write_text(label_map)
    raw = (raw_pixels(scene(rng, "", name)) for name in 2 * list(COLOURS))
    root.with_name("raw.tfrecord").write_bytes(b"".join(map(framed, raw)))


if __name__ == "__main__":
    main()
