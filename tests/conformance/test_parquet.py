"""export/table.parquet, as four readers see it, against TensorFlow's parse. And what `tfr write` writes."""

import json
import subprocess

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tensorflow as tf
from reference import CORPUS, SAMPLE, example, read, values, write
from test_corpus import FILES

needs_corpus = pytest.mark.skipif(not CORPUS.exists(), reason=f"THERE IS NO CORPUS of real files at {CORPUS}")


def table_of(source, folder, *options, status=0):
    path = folder / "table.parquet"
    with path.open("wb") as file:
        run = subprocess.run(["tfr", "cat", source, "-p", "export/table.parquet", *options], stdout=file)
    assert run.returncode == status
    return path


def plain(value):
    """Comparable whatever the reader, and whether a column holds text, bytes or pictures."""
    if isinstance(value, dict):
        return value["bytes"]
    if isinstance(value, list | np.ndarray):
        return [plain(item) for item in value]
    if isinstance(value, float | np.floating):
        return np.float32(value).tobytes() if value == value else "NaN"
    return value.encode() if isinstance(value, str) else value


def readings(path):
    yield pq.read_table(path).to_pydict()
    yield pl.read_parquet(path).to_dict(as_series=False)
    yield pa.table(pd.read_parquet(path, dtype_backend="pyarrow")).to_pydict()
    table = duckdb.read_parquet(str(path))
    yield dict(zip(pq.read_schema(path).names, zip(*table.fetchall(), strict=True), strict=True))


def check_table(path, payloads):
    messages = [tf.train.SequenceExample.FromString(payload) for payload in payloads]
    expected = {}
    for row, message in enumerate(messages):
        for key, feature in message.context.feature.items():
            if feature.WhichOneof("kind"):
                expected.setdefault(key, {})[row] = plain(values(feature))
        for key, steps in message.feature_lists.feature_list.items():
            if any(step.WhichOneof("kind") for step in steps.feature):
                expected.setdefault(key, {})[row] = [plain(values(step)) or [] for step in steps.feature]
    schema = pq.read_schema(path)
    for columns in readings(path):
        assert list(columns["_record"]) == list(range(len(payloads)))
        for key, by_row in expected.items():
            is_list = pa.types.is_list(schema.field(key).type)
            actual = [plain(cell if is_list or cell is None else [cell]) for cell in columns[key]]
            assert actual == [by_row.get(row) for row in range(len(payloads))], key


def holds_examples(file):
    return "Example" in FILES[file]["message_type"] and "ExampleList" not in FILES[file]["message_type"]


@needs_corpus
@pytest.mark.parametrize("file", list(filter(holds_examples, FILES)))
def test_corpus(file, tmp_path):
    payloads = read(CORPUS / file, FILES[file]["compression"].replace("none", ""))
    check_table(table_of(CORPUS / file, tmp_path), payloads)


@pytest.mark.parametrize("seed", range(12))
def test_generated_schemas(seed, tmp_path):
    rng = np.random.default_rng(seed)
    makers = [
        lambda count: rng.integers(-(2**63), 2**63 - 1, count) >> rng.integers(64),
        lambda count: rng.choice([0, -0.0, 1.5, np.nan, np.inf, rng.normal()], count).astype(np.float32),
        lambda count: [("-é,\n" * rng.integers(rng.choice([3, 90]))).encode() for _ in range(count)],
        lambda count: [b"\xff\0" + rng.bytes(rng.integers(40)) for _ in range(count)],
    ]
    lengths = [[1], [0, 1], [3], [0, 2, 9], [150]]
    keys = {
        f"k.{number}": (
            makers[rng.integers(4)],
            lengths[rng.integers(5)],
            rng.choice([1, 0.7]),
            rng.random() < 0.3,
        )
        for number in range(rng.integers(1, 9))
    }
    payloads = []
    for _ in range(5000 if seed == 0 else rng.integers(1, 300)):
        features, lists = {}, {}
        for key, (make, counts, presence, has_steps) in keys.items():
            if rng.random() > presence:
                continue
            if has_steps:
                lists[key] = [make(rng.choice(counts)) for _ in range(rng.integers(1, 4))]
            else:
                features[key] = make(rng.choice(counts))
        payloads.append(example(features, lists or None))
    check_table(table_of(write(tmp_path / "d.tfrecord", payloads), tmp_path), payloads)


def test_pictures_class_names_and_subsets(tmp_path):
    path = table_of(SAMPLE / "train", tmp_path, "--where", "image/object/class/label=circle")
    table = pq.read_table(path)
    assert json.loads(table.schema.metadata[b"huggingface"])["info"]["features"] == {
        "image/encoded": {"_type": "Image"}
    }
    payloads = read(SAMPLE / "train/shapes.tfrecord")
    rows = table.to_pylist()
    check_table(path, [payloads[row["_source_record"]] for row in rows])
    assert 0 < len(rows) < len(payloads)
    for row in rows:
        assert row["image/encoded"]["path"] == f"{row['_record']:08}.jpg"
        assert "circle" in row["image/object/class/label_name"]
        assert row["image/object/class/label_name"] == row["image/object/class/text"]


def test_odd_and_damaged_records_lose_nothing_else(tmp_path):
    rows = [{"id": np.array([n]), "text": [b"word"]} for n in range(9)]
    rows[2] = {"id": [b"two"], "text": [b"\xff"]}
    source = write(tmp_path / "d.tfrecord", map(example, rows))
    stored = bytearray(source.read_bytes())
    stored[-6] ^= 1
    source.write_bytes(stored)
    for columns in readings(table_of(source, tmp_path, status=1)):
        assert {name: list(cells) for name, cells in columns.items()} == {
            "_record": list(range(9)),
            "_damaged": [False] * 8 + [True],
            "id": [0, 1, None, 3, 4, 5, 6, 7, None],
            "id_bytes": [None, None, [b"two"]] + [None] * 6,
            "text": ["word", "word", None] + ["word"] * 5 + [None],
            "text_bytes": [None, None, [b"\xff"]] + [None] * 6,
        }


def test_row_groups_have_true_statistics(tmp_path):
    rows = ({"id": np.array([n - 5]), "x": np.array([n / 2], np.float32)} for n in range(140_000))
    file = pq.ParquetFile(table_of(write(tmp_path / "d.tfrecord", map(example, rows)), tmp_path))
    assert file.num_row_groups > 1
    for group in range(file.num_row_groups):
        for number, column in enumerate(file.read_row_group(group).columns):
            statistics = file.metadata.row_group(group).column(number).statistics
            cells = column.to_numpy()
            assert (statistics.min, statistics.max, statistics.null_count) == (cells.min(), cells.max(), 0)


def test_a_query_on_narrow_columns_reads_no_wide_one(mount, tmp_path):
    rng = np.random.default_rng(0)
    rows = ({"blob": [rng.bytes(50_000)], "label": np.array([n % 4])} for n in range(400))
    source = write(tmp_path / "d.tfrecord", map(example, rows))
    subprocess.run(["tfr", "index", source], check=True)
    place = mount(source)
    path = place / "export/table.parquet"
    assert duckdb.sql(f"select sum(label) from '{path}'").fetchall() == [(600,)]
    assert pl.scan_parquet(path).select(pl.col("label").sum()).collect().item() == 600
    assert pd.read_parquet(path, columns=["label"])["label"].sum() == 600
    status = json.loads(subprocess.check_output(["tfr", "status", place, "--json"], timeout=60))
    assert status["source_bytes_read"] < 0.02 * source.stat().st_size


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_tensorflow_reads_what_is_written(compression, tmp_path):
    payloads = [np.random.default_rng(n).bytes(n * 997) * 3 for n in range(70)]
    source = write(tmp_path / "d.tfrecord", payloads, "ZLIB")
    subprocess.run(
        ["tfr", "write", source, tmp_path / "out", "--shards=3", f"--compress={compression}"], check=True
    )
    option = compression.upper().replace("NONE", "")
    assert [
        payload for file in sorted((tmp_path / "out").iterdir()) for payload in read(file, option)
    ] == payloads


@needs_corpus
@pytest.mark.parametrize("folder", sorted({file.split("/")[0] for file in FILES}))
def test_a_written_dataset_has_the_schema_of_its_source(folder, tmp_path):
    def schemas(source):
        run = subprocess.run(["tfr", "schema", source, "--json", "-q"], capture_output=True, check=True)
        whole = json.loads(run.stdout)
        return sorted(
            json.dumps(schema["features"]) for schema in whole.get("datasets", {"": whole}).values()
        )

    subprocess.run(
        ["tfr", "write", CORPUS / folder, tmp_path / "out", "--seed=0", "--sample=1.0"], check=True
    )
    assert schemas(tmp_path / "out") == schemas(CORPUS / folder)
