"""ArrayRecord in all its options, and every compression, against what their writers were given."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from array_record.python.array_record_module import ArrayRecordReader
from containers import STREAMS, array_record, framed, tensorflow_snappy
from reference import CORPUS, SAMPLE, example, read, write

import tfr_mount

needs_corpus = pytest.mark.skipif(not CORPUS.exists(), reason=f"THERE IS NO CORPUS of real files at {CORPUS}")


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def any_message(rng, depth=0):
    """With every wire type, so that a transposed chunk needs every kind of state."""
    out = b""
    for _ in range(rng.integers(6)):
        field, wire = int(rng.choice([1, 2, 17, 3000])), int(rng.choice([0, 1, 2, 3, 5]))
        out += varint(field << 3 | wire)
        if wire == 0:
            out += varint(int(rng.integers(2**63)) >> int(rng.integers(64)))
        elif wire == 2:
            inner = any_message(rng, depth + 1) if depth < 4 else rng.bytes(rng.integers(200))
            out += varint(len(inner)) + inner
        elif wire == 3:
            out += varint(field << 3 | 4)
        else:
            out += rng.bytes(8 if wire == 1 else 4)
    return out


@pytest.fixture(scope="module")
def payloads():
    rng = np.random.default_rng(0)
    examples = [example({"n": np.array([n]), "x": rng.random(n % 50).astype(np.float32)}) for n in range(150)]
    others = [b"", b"\xff no message", rng.bytes(70_000), bytes(700_000), rng.bytes(1_300_000)]
    return examples + others + [any_message(rng) for _ in range(150)]


def check_payloads(source, payloads, tmp_path):
    """In order as `tfr write` converts them, and then at random from the saved index."""
    run = subprocess.run(["tfr", "write", source, tmp_path / "out.tfrecord", "-q"])
    assert run.returncode == 0
    assert read(tmp_path / "out.tfrecord") == payloads
    raw = tfr_mount.open(source).raw
    order = np.random.default_rng(1).permutation(len(payloads))[:400]
    assert len(raw) == len(payloads)
    assert [raw[row] for row in order] == raw[order] == [payloads[row] for row in order]


@pytest.mark.parametrize("codec", ["uncompressed", "zstd", "brotli:2", "snappy"])
@pytest.mark.parametrize("transpose", ["false", "true"])
@pytest.mark.parametrize("group", [1, 50, 1000])
def test_array_record(payloads, codec, transpose, group, tmp_path):
    source = array_record(tmp_path / "data", payloads, f"group_size:{group},transpose:{transpose},{codec}")
    check_payloads(source, payloads, tmp_path)


@pytest.mark.parametrize(
    ("options", "payloads"),
    [
        ("group_size:2,pad_to_block_boundary:true", [b"a", b"b", b"c"]),
        ("group_size:70000,zstd", [b""] * 140_001),
        ("group_size:1,uncompressed", [bytes(size) for size in range(65_380, 65_480)]),
        ("group_size:40,transpose:true,transpose_bucket_size:16", [b"\x0a\x03abc\x10\x80\x01\x1d1234"] * 99),
    ],
    ids=["padded", "more records than bytes", "headers across blocks", "buckets"],
)
@pytest.mark.parametrize("ending", ["closed", "joined", "no postscript"])
@pytest.mark.filterwarnings("ignore::tfr_mount.DataWarning")
def test_awkward_layouts(options, payloads, ending, tmp_path):
    source = array_record(tmp_path / "data", payloads, options)
    if ending == "joined":
        source.write_bytes(source.read_bytes() * 2)
        payloads = payloads * 2
    elif ending == "no postscript":
        source.write_bytes(source.read_bytes()[: -(1 << 16)])
    check_payloads(source, payloads, tmp_path)


def test_an_array_record_of_no_records(tmp_path):
    source = array_record(tmp_path / "data", [], "group_size:1")
    assert subprocess.check_output(["tfr", "count", source]) == b"0\n"


@pytest.mark.parametrize("name", STREAMS)
def test_compressed_stream(payloads, name, tmp_path):
    source = tmp_path / "data.gz"
    source.write_bytes(STREAMS[name](framed(payloads)))
    check_payloads(source, payloads, tmp_path)


def test_tensorflow_snappy(payloads, tmp_path):
    check_payloads(tensorflow_snappy(tmp_path / "data", payloads), payloads, tmp_path)


@needs_corpus
@pytest.mark.parametrize("folder", ["arrayrecord", "arrayrecord-operators"])
def test_real_array_records(folder, tmp_path):
    (source,) = (CORPUS / folder).iterdir()
    check_payloads(source, ArrayRecordReader(str(source)).read_all(), tmp_path)


@needs_corpus
def test_a_real_riegeli_file():
    assert subprocess.check_output(["tfr", "count", CORPUS / "riegeli-simple"]) == b"23\n"
    subprocess.run(["tfr", "check", CORPUS / "riegeli-simple"], check=True)


@pytest.mark.parametrize("options", ["group_size:1", "group_size:5,transpose:true,brotli"])
def test_every_view_is_as_that_of_a_tfrecord(options, tmp_path):
    payloads = read(SAMPLE / "test/shapes.tfrecord")
    for name in ["tfrecord", "array_record"]:
        folder = tmp_path / name
        folder.mkdir()
        shutil.copy(SAMPLE / "test/shapes_label_map.pbtxt", folder)
        info = {
            "name": "shapes",
            "fileFormat": name,
            "splits": [{"name": "test", "shardLengths": ["7", "5"]}],
        }
        (folder / "dataset_info.json").write_text(json.dumps(info))
        for number, part in enumerate([payloads[:7], payloads[7:]]):
            path = folder / f"shapes-test.{name}-0000{number}-of-00002"
            write(path, part) if name == "tfrecord" else array_record(path, part, options)
        subprocess.run(
            ["tfr", "extract", folder, tmp_path / f"{name}.out", "-p", ".", "--derived=list"], check=True
        )
        subprocess.run(["tfr", "check", folder], check=True)

    def files(folder):
        paths = (path for path in folder.rglob("*") if path.is_file() and "shards" not in path.parts)
        name_their_files = {"record.txt", "README.txt", "table.csv"}
        return {
            path.relative_to(folder): path.name in name_their_files or path.read_bytes() for path in paths
        }

    assert files(tmp_path / "array_record.out") == files(tmp_path / "tfrecord.out")
    sizes = np.loadtxt(tmp_path / "array_record.out/summary/table.csv", delimiter=",", skiprows=1, usecols=3)
    assert sizes.tolist() == [len(payload) for payload in payloads]
