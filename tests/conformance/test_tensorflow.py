"""Files that TensorFlow and Pillow write."""

import io
import os

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import descriptor_pb2
from PIL import Image
from reference import SAMPLE, check_dataset, example, read, same, same_pixels, values, write

RNG = np.random.default_rng(1)
DTYPES = "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 float32 float64 complex64 complex128"


def encoded(picture, form, **options):
    picture.save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def photo(width=61, height=47):
    return Image.fromarray(RNG.integers(0, 256, (6, 8, 3), np.uint8)).resize((width, height), Image.BICUBIC)


@pytest.mark.parametrize(
    "options", [None, "GZIP", "ZLIB", *(tf.io.TFRecordOptions("ZLIB", window_bits=bits) for bits in (9, -15))]
)
def test_every_kind_in_every_compression(mount, tmp_path, options):
    def record(n):
        features = {
            "bits": np.nan_to_num(RNG.integers(0, 2**32, n % 7, np.uint32).view(np.float32)),
            "ints": RNG.integers(-(2**63), 2**63 - 1, 3),
            "maybe": np.array([n]) if n % 3 else None,
            "text": ['é\n"'.encode()] * (n % 3),
            "raw": [RNG.bytes(30) + b"\0"],
        }

        steps = {
            "even": [RNG.random(4)] * (n % 4),
            "ragged": [np.arange(k) for k in range(n % 5)],
            "words": [[b"a"]],
        }
        return example(features, steps)

    payloads = [record(n) for n in range(40)]
    check_dataset(mount(write(tmp_path / "d.tfrecord", payloads, options)), payloads)


def test_our_sample(mount):
    check_dataset(mount(SAMPLE) / "test", read(SAMPLE / "test/shapes.tfrecord"))


def test_joined_records_are_a_tfrecord(mount, tmp_path):
    records = mount(SAMPLE / "test") / "records"
    (tmp_path / "subset").write_bytes(
        b"".join((records / f"{n}/record.tfrecord").read_bytes() for n in (1, 5, 9))
    )
    assert read(tmp_path / "subset") == read(SAMPLE / "test/shapes.tfrecord")[1:10:4]


def test_pictures_decode_as_in_pillow(mount, tmp_path):
    deep = Image.fromarray(RNG.integers(0, 2**16, (5, 7), np.uint16))
    files = [encoded(photo().convert(mode), "PNG") for mode in ("1", "L", "LA", "P", "RGB", "RGBA")]
    files += [encoded(photo().quantize(4), "PNG"), encoded(deep, "PNG"), encoded(deep, "TIFF")]
    files += [encoded(photo().convert(mode), "JPEG") for mode in ("L", "CMYK")]
    files += [encoded(photo(), "JPEG", subsampling=s, progressive=p) for s in range(3) for p in (False, True)]
    files += [encoded(photo(), "JPEG", keep_rgb=True), encoded(photo(), "JPEG") + b"trailing bytes"]
    files += [encoded(photo(), form) for form in ("GIF", "BMP", "TIFF")] + [
        encoded(photo().quantize(9), "BMP")
    ]
    files += [encoded(photo(), "WEBP", lossless=True), encoded(photo(), "TIFF", compression="tiff_lzw")]
    dataset = mount(write(tmp_path / "d.tfrecord", [example({"p": [file]}) for file in files]))
    for number, file in enumerate(files):
        print(number)
        same_pixels(np.load(dataset / f"records/{number}/p.npy"), file)


def test_resized_pictures_agree_with_pillow(mount, tmp_path):
    pictures = [photo(90, 40), photo(20, 25).convert("L"), photo().convert("P")]
    masks = [photo(*picture.size).quantize(5) for picture in pictures]
    records = [
        example({"image": [encoded(p, "PNG")], "m": [encoded(m, "PNG")]})
        for p, m in zip(pictures, masks, strict=True)
    ]
    arrays = mount(write(tmp_path / "d.tfrecord", records)) / "arrays"
    expected = np.stack([picture.convert("RGB").resize((32, 24), Image.BILINEAR) for picture in pictures])
    assert np.abs(np.load(arrays / "image.32x24.npy").astype(int) - expected).max() <= 1
    same(np.load(arrays / "m.31x23.npy"), np.stack([mask.resize((31, 23), Image.NEAREST) for mask in masks]))


def test_raw_pixels_make_a_png_of_themselves(mount, tmp_path):
    pixels = RNG.integers(0, 256, (150, 200, 3), np.uint8)
    record = example({"image_raw": [pixels.tobytes()], "height": np.array([150]), "width": np.array([200])})
    folder = mount(write(tmp_path / "d.tfrecord", [record])) / "records/0"
    same(np.load(folder / "image_raw.npy"), pixels)
    same(tf.io.decode_png((folder / "image_raw.png").read_bytes()).numpy(), pixels)


def test_tensors(mount, tmp_path):
    arrays = [
        RNG.normal(0, 50, shape).astype(int).astype(t)
        for t in DTYPES.split()
        for shape in [(2, 3), (), (0, 4)]
    ]
    protos = [
        tf.io.serialize_tensor(array).numpy() for array in [*arrays, tf.constant([1.5, -3e30], tf.bfloat16)]
    ]
    for dtype in [*map(tf.as_dtype, DTYPES.split()), tf.bfloat16]:
        filled = tf.make_tensor_proto(np.array(1, dtype.as_numpy_dtype), shape=(2, 2))
        protos += [
            filled.SerializeToString(),
            type(filled)(dtype=filled.dtype, tensor_shape=filled.tensor_shape).SerializeToString(),
        ]
    protos += [tf.make_tensor_proto(it, shape=(3,)).SerializeToString() for it in (["a", "bc"], -7, 2 + 3j)]
    protos.append(tf.io.serialize_tensor([["x", "é"], ["", "zz"]]).numpy())
    records = mount(write(tmp_path / "d.tfrecord", [example({"t": [proto]}) for proto in protos])) / "records"
    for number, proto in enumerate(protos):
        expected = tf.io.parse_tensor(proto, tf.as_dtype(proto[1]))
        expected = tf.cast(expected, tf.float32) if expected.dtype == tf.bfloat16 else expected
        expected = expected.numpy().astype(bytes) if expected.dtype == tf.string else expected.numpy()
        same(np.load(records / f"{number}/t.npy", mmap_mode="r"), expected)


def test_summaries_show_their_pictures(mount, tmp_path):
    pixels = RNG.integers(0, 256, (1, 9, 8, 3), np.uint8)
    strings = [b"8", b"9", tf.io.encode_png(pixels[0]).numpy()]
    with tf.summary.create_file_writer(str(tmp_path / "logs")).as_default():
        tf.summary.write("sample", tf.constant(strings), step=3)
        tf.summary.flush()
    folder = mount(tmp_path / "logs") / "records/1/summary/value/0"
    assert (folder / "tag.txt").read_text() == "sample\n"
    same(np.asarray(Image.open(folder / "tensor.strings/0002.png")), pixels[0])


def test_a_descriptor_set_names_fields(mount, tmp_path):

    files = descriptor_pb2.FileDescriptorSet()
    descriptor_pb2.DESCRIPTOR.CopyToProto(files.file.add())
    (tmp_path / "set.bin").write_bytes(files.SerializeToString())
    message = descriptor_pb2.EnumDescriptorProto(name="E", value=[{"name": "A", "number": -4}])
    source = write(tmp_path / "d.tfrecord", [message.SerializeToString()])
    folder = mount(source, "--proto", tmp_path / "set.bin", "--message", "EnumDescriptorProto") / "records/0"
    assert sorted(os.listdir(folder / "value/0")) == ["name.txt", "number.json", "number.npy"]
    same(np.load(folder / "value/0/number.npy"), [-4])


def test_wire_edge_cases_read_as_in_the_protobuf_library(mount, tmp_path):
    def field(number, *parts):
        return bytes([number << 3 | 2, len(b"".join(parts)), *b"".join(parts)])

    key, one, two = field(1, b"k"), field(3, field(1, b"\x01")), field(3, b"\x08\x02", field(1, b"\x03\x04"))
    entries = [
        field(1, key, field(2, one, two)),
        field(1, field(2, two), key),
        field(1, key, field(2, one), field(2, two)),
        field(1, key, field(2, field(2, field(1, bytes(4))), b"\x48\x01", two)),
        field(1, key, field(2, one)) + b"\x10\x01" + field(1, key, field(2, two)),
        field(1, key, field(2, one)) + field(1, key, field(2, two), b"\x18\x01"),
    ]
    records = mount(write(tmp_path / "d.tfrecord", [field(1, entry) for entry in entries])) / "records"
    for number, entry in enumerate(entries):
        same(np.load(records / f"{number}/k.npy"), values(tf.train.Features.FromString(entry).feature["k"]))
