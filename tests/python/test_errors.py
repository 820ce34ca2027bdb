"""Bad sources, arguments and data each get a clear exception."""

import gzip
import os
import pickle
import re

import numpy as np
import pytest
from interpreters import PROGRAMS, ROOT, SAMPLE, output_of
from record_files import HEADER_BYTES, example, framed, noise, png, write_numbered, write_rows

import tfr_mount as tfr

DAMAGED_ROW = 3


@pytest.fixture
def path(tmp_path):
    return write_rows(tmp_path / "rows.tfrecord", [{"id": row, "label": row % 2} for row in range(6)])


@pytest.fixture
def damaged(tmp_path):
    records = [bytearray(framed(example({"id": row}))) for row in range(6)]
    records[DAMAGED_ROW][HEADER_BYTES + 5] ^= 1
    path = tmp_path / "damaged.tfrecord"
    path.write_bytes(b"".join(records))
    return path


@pytest.mark.parametrize("name", ["absent.tfrecord", "absent-*", "notes.txt", "empty-folder"])
def test_a_bad_source_is_named(tmp_path, name):
    (tmp_path / "notes.txt").write_text("These are no records.\n")
    (tmp_path / "empty-folder").mkdir()
    with pytest.raises(tfr.InputError, match=re.escape(name)):
        tfr.open(tmp_path / name)


@pytest.mark.parametrize(
    "source", [None, 7, "", [], [None], "a\0b", "\ud800", "ftp://127.0.0.1/x"], ids=ascii
)
def test_what_is_no_source(source):
    with pytest.raises(tfr.InputError):
        tfr.open(source)


def test_a_missing_url_is_named_without_its_secret(server):
    with pytest.raises(tfr.Error, match="absent.tfrecord") as raised:
        tfr.open(server.url("absent.tfrecord?token=made-up"))
    assert "made-up" not in str(raised.value)
    for secret in ["?token=made-up", "#made-up"]:
        assert "made-up" not in repr(tfr.open(server.url("large.tfrecord" + secret)))


def test_several_datasets_are_named():
    with pytest.raises(tfr.InputError, match="'test', 'train', 'valid'.*open_all"):
        tfr.open(SAMPLE)


@pytest.mark.parametrize(
    ("options", "mention"),
    [
        ({"keys": [1]}, "keys"),
        ({"keys": 1}, "keys"),
        ({"resize": 224}, "height, width"),
        ({"resize": (0, 4)}, "height"),
        ({"resize": (4, 2.5)}, "width"),
        ({"resize": (4, 4), "decode": False}, "decode=False"),
        ({"hints": "id=list"}, "dict"),
        ({"hints": {"id": "float99[2]"}}, "float99"),
        ({"hints": {"id": 5}}, "hints"),
        ({"hints": {"id": np.float32}}, "hints"),
        ({"infer": 0}, "infer"),
        ({"infer": "all"}, "infer"),
        ({"cache_size": "much"}, "much"),
        ({"cache_size": -1}, "-1"),
        ({"label_map": "absent.pbtxt"}, "absent.pbtxt"),
        ({"message": "Row"}, "proto"),
        ({"image_key": 1}, "image_key"),
    ],
    ids=str,
)
def test_a_bad_argument_of_open(path, options, mention):
    with pytest.raises(tfr.InputError, match=mention):
        tfr.open(path, **options)


@pytest.mark.parametrize(
    ("options", "mention"),
    [
        ({"size": 0}, "size"),
        ({"size": 2.0}, "size"),
        ({"shuffle": -1}, "seed"),
        ({"shuffle": 2**64}, "seed"),
        ({"shuffle": "yes"}, "seed"),
        ({"shuffle": True, "shard": (0, 2)}, "give a seed"),
        ({"shuffle": True, "start": 1}, "give a seed"),
        ({"shard": 2}, "rank, world"),
        ({"shard": (2, 2)}, "rank"),
        ({"shard": (0, 0)}, "world"),
        ({"start": -1}, "start"),
        ({"start": 4}, "3 batches"),
        ({"prefetch": -1}, "prefetch"),
    ],
    ids=str,
)
def test_a_bad_argument_of_batches(path, options, mention):
    with pytest.raises(tfr.InputError, match=mention):
        tfr.open(path).batches(**({"size": 2} | options))


def test_a_wrong_key_gets_the_nearest_names(path):
    with pytest.raises(KeyError, match="lable.*nearest are label"):
        tfr.open(path)["lable"]
    with pytest.raises(KeyError, match="lable.*nearest are label"):
        tfr.open(path, keys=["id", "lable"])
    with pytest.raises(KeyError, match="lable.*nearest are label"):
        tfr.open(path).class_names("lable")


def test_a_key_that_was_left_out_says_so(path):
    with pytest.raises(KeyError, match="label.*keys="):
        tfr.open(path, keys="id")["label"]


@pytest.mark.parametrize(
    "index", [6, -7, 2**63 - 1, 2**64 - 1, 2**64, -(2**70), [0, 6], np.array([-7])], ids=repr
)
def test_an_index_outside_says_how_many_there_are(path, index):
    ds = tfr.open(path)
    for rows in (ds, ds.raw):
        with pytest.raises(tfr.NoSuchRow, match=r"has 6\b"):
            rows[index]


@pytest.mark.parametrize(
    "index",
    [1.0, None, True, b"id", [0.5], ["id"], [[0]], np.array([True, False]), np.zeros((2, 2), int), (0, "id")],
    ids=repr,
)
def test_what_is_no_index(path, index):
    with pytest.raises(TypeError):
        tfr.open(path)[index]


@pytest.mark.parametrize("index", [DAMAGED_ROW, [0, DAMAGED_ROW], slice(None)], ids=repr)
def test_a_damaged_record_is_named(damaged, index):
    ds = tfr.open(damaged)
    for rows in (ds, ds.raw):
        with pytest.raises(tfr.DamagedRecord, match=r"damaged\.tfrecord") as raised:
            rows[index]
        assert f"record {DAMAGED_ROW}" in str(raised.value)


@pytest.mark.parametrize("infer", [1000, None], ids=["from the records", "from a saved scan"])
def test_a_whole_column_does_not_fill_in_for_a_damaged_record(damaged, infer):
    with pytest.raises(tfr.DamagedRecord):
        tfr.open(damaged, infer=infer)["id"]


def test_the_other_records_and_batches_can_be_read(damaged):
    ds = tfr.open(damaged)
    assert len(ds) == 6
    assert ds[[2, 4]]["id"].tolist() == [2, 4]
    batches = ds.batches(2)
    assert next(batches)["id"].tolist() == [0, 1]
    with pytest.raises(tfr.DamagedRecord):
        next(batches)
    assert next(batches)["id"].tolist() == [4, 5]


@pytest.mark.filterwarnings("ignore::tfr_mount.DataWarning")
def test_skipping_damaged_records_renumbers_the_rest(damaged):
    ds = tfr.open(damaged, skip_damaged=True)
    intact = [0, 1, 2, 4, 5]
    assert [row["id"] for row in ds] == ds["id"].tolist() == intact
    assert sorted(next(ds.batches(9, shuffle=1))["id"]) == intact
    assert pickle.loads(pickle.dumps(ds))[3] == {"id": 4}


def test_checksums_are_verified_even_with_a_saved_index(path):
    len(tfr.open(path))
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(-5, os.SEEK_END)
        file.write(b"\x7f")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(tfr.DamagedRecord):
        tfr.open(path)[5]


@pytest.mark.parametrize("rows", [100, 30_000], ids=["shorter", "as long"])
def test_a_file_rewritten_while_open_never_gives_the_new_rows(tmp_path, rows):
    path = write_rows(tmp_path / "rows.tfrecord", [{"version": 1}] * 30_000)
    ds = tfr.open(path)
    pickled = pickle.dumps(ds)
    write_rows(path, [{"version": 2}] * rows)
    for stale in (ds, pickle.loads(pickled)):
        with pytest.raises(tfr.ReadError, match="rows.*(rewritten|changed)"):
            stale[20_000]
    assert tfr.open(path)[-1] == {"version": 2}


@pytest.mark.parametrize(
    ("error", "builtin"),
    [
        (tfr.DamagedRecord, Exception),
        (tfr.InputError, ValueError),
        (tfr.ReadError, OSError),
        (tfr.NoSuchRow, IndexError),
        (tfr.NoSuchKey, KeyError),
    ],
)
def test_errors_share_a_base_and_survive_the_way_from_a_worker(error, builtin):
    copy = pickle.loads(pickle.dumps(error("what went wrong")))
    assert type(copy) is error
    assert isinstance(copy, tfr.Error) and isinstance(copy, builtin)
    assert str(copy) == "what went wrong"


def with_each_byte_flipped(data):
    for position in range(len(data)):
        yield data[:position] + bytes([data[position] ^ 0x81]) + data[position + 1 :]


def cut_at_each_byte(data):
    return (data[:length] for length in range(len(data)))


def read_in_every_way(folder, files):
    """Gives the outcomes that were met: "read", and the names of exceptions."""
    folder.mkdir()
    for number, content in enumerate(files):
        (folder / f"{number}.tfrecord").write_bytes(content)
    return set(output_of(PROGRAMS / "read_in_every_way.py", folder).split())


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_no_flipped_or_cut_file_aborts_the_interpreter(tmp_path, pack):
    file = pack(write_numbered(tmp_path / "rows.tfrecord", 2).read_bytes())
    outcomes = read_in_every_way(tmp_path / "files", [*with_each_byte_flipped(file), *cut_at_each_byte(file)])
    assert {"read", "DamagedRecord"} <= outcomes


def test_no_flipped_message_with_a_true_checksum_aborts_the_interpreter(tmp_path):
    payload = example({"image": png(noise(2, 2, 3)), "id": 1, "floats": [1.0, 2.0], "text": ["a", "b"]})
    files = [framed(payload) + framed(flipped) for flipped in with_each_byte_flipped(payload)]
    assert {"read", "DamagedRecord"} <= read_in_every_way(tmp_path / "files", files)


def test_no_seed_of_the_fuzzer_aborts_the_interpreter(tmp_path):
    files = []
    for path in sorted(ROOT.glob("tests/fixtures/fuzz/*/*")):
        seed = path.read_bytes()
        files += [seed, framed(seed), framed(example({"value": seed}))]
    assert {"read", "InputError"} <= read_in_every_way(tmp_path / "files", files)


def test_importing_the_package_imports_no_large_library():
    modules = set(output_of("import sys, tfr_mount; print(*sys.modules)").split())
    assert "tfr_mount" in modules
    assert not modules & {"numpy", "torch", "grain", "pyarrow", "polars", "duckdb", "ray", "tensorflow"}
