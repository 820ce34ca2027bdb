"""Datasets as tables of pyarrow, polars and DuckDB."""

import signal

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from interpreters import PROGRAMS, output_of, started
from record_files import (
    LARGE_ROWS,
    damage,
    framed,
    noise,
    png,
    sequence_example,
    write_numbered,
    write_rows,
)
from test_waiting import OPEN_INDEXED, SECONDS_BEFORE_A_RETRY, program, stall

import tfr_mount as tfr


def by_pyarrow(ds):
    table = pa.table(ds)
    table.validate(full=True)
    return table.to_pydict()


def by_polars(ds):
    return pl.DataFrame(ds).to_dict(as_series=False)


def by_duckdb(ds):
    with duckdb.connect() as connection:
        relation = connection.sql("from ds")
        rows = relation.fetchall()
        return {name: [as_lists(row[place]) for row in rows] for place, name in enumerate(relation.columns)}


def as_lists(value):
    """DuckDB gives a list of fixed size as a tuple."""
    return [as_lists(item) for item in value] if isinstance(value, list | tuple) else value


@pytest.fixture(params=[by_pyarrow, by_polars, by_duckdb])
def read(request):
    """Gives a dataset as a dict of lists."""
    return request.param


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.tfrecord"


# The same readers, for other processes: what each imports, and how it reads `ds`.
each_reader = pytest.mark.parametrize(
    ("module", "reading"),
    [
        pytest.param("pyarrow", "pyarrow.table(ds)['id'].to_pylist()", id="pyarrow"),
        pytest.param("polars", "polars.DataFrame(ds)['id'].to_list()", id="polars"),
        pytest.param("duckdb", "[id for (id,) in duckdb.sql('select id from ds').fetchall()]", id="duckdb"),
    ],
)
READERS_ERRORS = (pa.ArrowException, OSError, pl.exceptions.PolarsError, duckdb.Error)


def failure_of(read, ds):
    with pytest.raises(READERS_ERRORS) as caught:
        read(ds)
    return str(caught.value)


def types_of(ds):
    schema = pa.RecordBatchReader.from_stream(ds).schema
    return dict(zip(schema.names, schema.types, strict=True))


def write_sequences(path, episodes):
    path.write_bytes(b"".join(framed(sequence_example({}, lists)) for lists in episodes))
    return path


def test_scalars_lists_and_absent_keys(read, path):
    rows = [
        {"id": 7, "score": 0.5, "name": "é", "blob": b"\xff\0", "ids": [1, 2], "words": ["a", "b"]},
        {"id": -(2**63), "name": "", "blob": b"\0", "ids": [], "words": ["c"]},
        {"score": 2.0, "name": None, "ids": [3]},
    ]
    ds = tfr.open(write_rows(path, rows))
    assert read(ds) == {
        "_record": [0, 1, 2],
        "blob": [b"\xff\0", b"\0", None],
        "id": [7, -(2**63), None],
        "ids": [[1, 2], [], [3]],
        "name": ["é", "", None],
        "score": [0.5, None, 2.0],
        "words": [["a", "b"], ["c"], None],
    }
    assert list(types_of(ds).values()) == [
        pa.int64(),
        pa.large_binary(),
        pa.int64(),
        pa.list_(pa.int64()),
        pa.string(),
        pa.float32(),
        pa.list_(pa.string()),
    ]


@pytest.mark.parametrize(
    "dtype",
    [
        "bool",
        "uint8",
        "uint16",
        "uint32",
        "uint64",
        "int8",
        "int16",
        "int32",
        "int64",
        "float16",
        "float32",
        "float64",
    ],
)
def test_tensors_keep_their_type_and_shape(read, path, dtype):
    tensors = (noise(2, 3, 4) % (2 if dtype == "bool" else 100)).astype(dtype)
    write_rows(path, [{"t": tensors[0].tobytes()}, {"other": 1}, {"t": tensors[1].tobytes()}])
    ds = tfr.open(path, hints={"t": f"{dtype}[3,4]"})
    assert read(ds)["t"] == [tensors[0].tolist(), None, tensors[1].tolist()]
    element = pa.float32() if dtype == "float16" else pa.from_numpy_dtype(np.dtype(dtype))
    assert types_of(ds)["t"] == pa.list_(pa.list_(element, 4), 3)


def test_complex_numbers_are_pairs(read, path):
    write_rows(path, [{"t": np.array([1 + 2j, 3 - 4j], np.complex64).tobytes()}])
    assert read(tfr.open(path, hints={"t": "complex64[2]"}))["t"] == [[[1, 2], [3, -4]]]


@pytest.mark.parametrize(
    ("hint", "shapes"),
    [
        pytest.param("uint8[-1,2]", [(3, 2), (0, 2), (1, 2)], id="first axis varies"),
        pytest.param("uint8[2,-1]", [(2, 3), (2, 0), (2, 1)], id="last axis varies"),
        pytest.param("uint8[2,100001]", [(2, 100_001)], id="an axis longer than DuckDB's arrays"),
    ],
)
def test_tensors_of_no_fixed_size(read, path, hint, shapes):
    tensors = [noise(*shape) for shape in shapes]
    write_rows(path, [{"t": tensor.tobytes()} for tensor in tensors])
    assert read(tfr.open(path, hints={"t": hint}, infer=1))["t"] == [tensor.tolist() for tensor in tensors]


def test_lists_of_tensors_may_grow_after_the_first_records(read, path):
    write_rows(path, [{"t": [b"\1\2", b"\3\4"]}, {"t": [b"\5\6"]}, {"t": [b"\7\7"] * 3}])
    ds = tfr.open(path, hints={"t": "uint8[2]"}, infer=1)
    assert read(ds)["t"] == [[[1, 2], [3, 4]], [[5, 6]], [[7, 7]] * 3]


@pytest.mark.parametrize("options", [{}, {"decode": False}, {"resize": (4, 4)}], ids=repr)
def test_pictures_are_their_files(read, path, options):
    files = [png(noise(5, 6, 3)), png(noise(7, 8))]
    write_rows(path, [{"one": files[0], "many": files}, {"one": files[1], "many": [files[0]] * 2}])
    table = read(tfr.open(path, **options))
    assert table["one"] == files
    assert table["many"] == [files, [files[0]] * 2]


def test_values_of_several_meanings_are_given_as_stored(read, path):
    stored = [b"text", png(noise(2, 2)), b"\xff\xfe", b"\1\2"]
    write_rows(path, [{"one": value, "many": stored, "flat": list(value[:3])} for value in stored])
    table = read(tfr.open(path, hints={"one": "uint8[2]", "flat": "uint8[3,1]"}))
    assert table["one"] == stored
    assert table["many"] == [stored] * 4
    assert table["flat"] == [list(value[:3]) for value in stored]


def test_a_key_that_never_has_a_kind_is_null(read, path):
    table = read(tfr.open(write_rows(path, [{"id": 1, "unset": None}, {"id": 2, "unset": None}])))
    assert (table["id"], table["unset"]) == ([1, 2], [None, None])


def test_feature_lists_have_a_list_for_each_step(read, path):
    episodes = [
        {"numbers": [[1, 2], [3, 4]], "word": ["a", "b"], "words": [["a", "b"], ["c"]]},
        {"numbers": [[5], [], [6, 7]], "word": ["c"], "words": [["d"], ["e"]]},
    ]
    table = read(tfr.open(write_sequences(path, episodes)))
    for key in episodes[0]:
        assert table[key] == [episode[key] for episode in episodes]


def test_steps_are_rows(read, path):
    frames = [png(noise(4, 4, 3, seed=seed)) for seed in range(3)]
    episodes = [
        {"frame": frames[:2], "reward": [0.5, 1.5], "pose": [[1, 2], [3, 4]], "words": [["a", "b"], ["c"]]},
        {"frame": frames[2:], "reward": [2.5], "pose": [[5, 6]]},
    ]
    assert read(tfr.open(write_sequences(path, episodes)).steps()) == {
        "_record": [0, 1, 2],
        "frame": frames,
        "pose": [[1, 2], [3, 4], [5, 6]],
        "reward": [0.5, 1.5, 2.5],
        "words": [["a", "b"], ["c"], None],
    }


def test_flat_and_numbered_steps_are_rows(read, path):
    write_rows(path, [{"steps/done": [0, 1], "steps/pose": [1, 2, 3, 4]}])
    flat = read(tfr.open(path, hints={"steps/pose": "uint8[-1,2]"}).steps("steps"))
    assert flat == {"_record": [0, 1], "steps/done": [0, 1], "steps/pose": [[1, 2], [3, 4]]}
    write_rows(path, [{"0/a": "x", "1/a": b"\xff"}])
    assert read(tfr.open(path).steps()) == {"_record": [0, 1], "a": [b"x", b"\xff"]}


def test_no_key_takes_the_name_of_another_column(read, path):
    write_rows(path, [{"_record": 5, "_record~2": 6, "a\0b": 7, "a\0c": 8}])
    expected = {"_record": [0], "_record~3": [5], "_record~2": [6], "a%00b": [7], "a%00c": [8]}
    assert read(tfr.open(path)) == expected


@pytest.mark.parametrize("records", [0, 2])
def test_data_without_keys(read, path, records):
    assert read(tfr.open(write_rows(path, [{}] * records))) == {"_record": list(range(records))}


def test_a_late_key_is_an_error_with_a_remedy(read, path):
    write_rows(path, [{"id": 0}, {"id": 1}, {"id": 2, "late": "x"}])
    message = failure_of(read, tfr.open(path, infer=2))
    assert "data.tfrecord: record 2: late: " in message
    assert "infer=None" in message
    assert read(tfr.open(path, infer=None))["late"] == [None, None, "x"]
    assert read(tfr.open(path, infer=2, keys="id"))["id"] == [0, 1, 2]


@pytest.mark.parametrize(
    ("values", "hints", "found", "expected"),
    [
        (["text", b"\xff"], None, "bytes that are no text", [b"text", b"\xff"]),
        ([[1, 2], [3, 4, 5]], {"k": "uint8[2]"}, "int64 of shape (3,)", [[1, 2], [3, 4, 5]]),
        ([b"\1\2", b"\3"], {"k": "uint8[2]"}, "bytes that are no text", [b"\1\2", b"\3"]),
    ],
)
def test_a_late_type_is_an_error_with_a_remedy(read, path, values, hints, found, expected):
    write_rows(path, [{"k": value} for value in values])
    message = failure_of(read, tfr.open(path, infer=1, hints=hints))
    assert f"record 1: k: it holds {found}" in message
    assert "infer=None" in message
    assert read(tfr.open(path, infer=None, hints=hints))["k"] == expected


def test_numbers_of_two_kinds_need_a_hint(path):
    write_rows(path, [{"k": 1}, {"k": 2.5}])
    assert "record 1: k: it holds float32" in failure_of(by_pyarrow, tfr.open(path, infer=1))
    with pytest.raises(tfr.InputError, match=r'hints=\{"k": "float64\[\]"\}'):
        pa.table(tfr.open(path))
    assert by_pyarrow(tfr.open(path, hints={"k": "float64[]"}))["k"] == [1.0, 2.5]


def test_an_empty_list_of_another_kind_makes_no_mixture(read, path):
    no_floats = np.zeros(0, float)
    no_integers = np.zeros(0, int)
    rows = [{"floats": no_integers, "integers": no_floats, "words": no_floats}] * 2
    rows.append({"floats": [0.5], "integers": [1], "words": ["a"]})
    table = read(tfr.open(write_rows(path, rows)))
    assert table["floats"] == [[], [], [0.5]]
    assert table["integers"] == [[], [], [1]]
    assert table["words"] == [[], [], ["a"]]


def test_late_values_that_lose_nothing_are_taken(read, path):
    write_rows(path, [{"text": "a", "floats": [0.5, 1.5]}, {"text": "bell\a", "floats": np.zeros(0, int)}])
    table = read(tfr.open(path, infer=1))
    assert table["text"] == ["a", "bell\a"]
    assert table["floats"] == [[0.5, 1.5], []]


def test_keys_beyond_the_schemas_limit_are_not_dropped(path):
    write_rows(path, [{f"{number:05}": number for number in range(10_001)}])
    assert "10000: a table has columns for the first 10,000 keys" in failure_of(by_pyarrow, tfr.open(path))


@pytest.mark.filterwarnings("ignore::tfr_mount.DataWarning")
def test_a_damaged_record_is_an_error_unless_it_is_skipped(read, path):
    damage(write_numbered(path, 4), record=2)
    assert "record 2" in failure_of(read, tfr.open(path))
    assert read(tfr.open(path, skip_damaged=True)) == {"_record": [0, 1, 2], "id": [0, 1, 3]}


def test_a_stream_that_has_failed_does_not_go_on(path):
    write_rows(path, [{"id": 0}, {"id": 1.5}, {"id": 2}])
    stream = pa.RecordBatchReader.from_stream(tfr.open(path, infer=1))
    for _ in range(2):
        with pytest.raises(pa.ArrowInvalid, match="record 1"):
            stream.read_next_batch()


def test_batches_are_bounded_in_bytes(large_source):
    batches = list(pa.RecordBatchReader.from_stream(tfr.open(large_source)))
    assert max(batch.nbytes for batch in batches) < 17 << 20
    table = pa.Table.from_batches(batches)
    assert table["_record"].to_pylist() == table["id"].to_pylist() == list(range(LARGE_ROWS))


def test_the_room_of_absent_tensors_counts_too(path):
    write_rows(path, [{"t": bytes(1 << 16)}] + [{}] * 1000)
    batches = list(pa.RecordBatchReader.from_stream(tfr.open(path, hints={"t": "uint8[256,256]"})))
    assert max(batch.nbytes for batch in batches) < 17 << 20


def test_batches_are_bounded_in_rows_and_span_files(tmp_path):
    for shard in range(2):
        write_numbered(tmp_path / f"data/part-0000{shard}-of-00002", 40_000)
    batches = list(pa.RecordBatchReader.from_stream(tfr.open(tmp_path / "data")))
    assert [len(batch) for batch in batches] == [65_536, 14_464]
    assert pa.Table.from_batches(batches)["id"].to_pylist() == list(range(40_000)) * 2


def test_opening_again_reads_nothing_and_starts_anew(server):
    ds = tfr.open(server.url("large.tfrecord"), infer=10)
    first = pa.RecordBatchReader.from_stream(ds)
    # A request would never be answered.
    server.stall()
    streams = [pa.RecordBatchReader.from_stream(ds) for _ in range(4)]
    server.resume()
    del ds
    assert [stream.read_next_batch()["id"][0].as_py() for stream in (first, *streams)] == [0] * 5


def test_duckdb_joins_a_dataset_with_itself_on_many_threads(large_source):
    query = "select count(*), sum(a.vector[1]) from ds a join ds b on a.id = b._record"
    with duckdb.connect(config={"threads": 4}) as connection:
        connection.register("ds", tfr.open(large_source))
        assert connection.sql(query).fetchall() == [(LARGE_ROWS, sum(range(LARGE_ROWS)))]


@each_reader
def test_no_other_reader_is_needed(path, module, reading):
    code = f"""
        import sys
        for other in {{"pyarrow", "polars", "duckdb"}} - {{"{module}"}}:
            sys.modules[other] = None
        import tfr_mount as tfr, {module}
        ds = tfr.open(sys.argv[1])
        print({reading})
    """
    assert output_of(code, write_numbered(path, 3)) == "[0, 1, 2]\n"


@each_reader
def test_other_threads_run_while_a_reader_waits(large_files, module, reading):
    """The server is one of them."""
    code = f"""
        import os, pathlib, sys
        os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"
        sys.path.insert(0, sys.argv[2])
        import range_server, tfr_mount as tfr, {module}
        with range_server.RangeServer(pathlib.Path(sys.argv[1])) as server:
            ds = tfr.open(server.url("large.tfrecord"), keys="id", infer=10)
            print(len({reading}))
    """
    assert output_of(code, large_files, PROGRAMS.parent) == f"{LARGE_ROWS}\n"


def test_a_child_reads_the_dataset_but_not_its_parents_stream(large_files):
    code = """
        import os, sys, pyarrow as pa, tfr_mount as tfr
        ds = tfr.open(sys.argv[1])
        stream = pa.RecordBatchReader.from_stream(ds)
        rows = len(stream.read_next_batch())
        if os.fork() == 0:
            try:
                stream.read_next_batch()
            except pa.ArrowInvalid as error:
                print("before a fork" in str(error))
            del stream
            print(len(pa.table(ds)), flush=True)
            os._exit(0)
        os.wait()
        print(rows + len(stream.read_all()))
    """
    assert output_of(code, large_files / "large.tfrecord.gz") == f"True\n{LARGE_ROWS}\n{LARGE_ROWS}\n"


@each_reader
def test_ctrl_c_ends_a_read_and_is_not_swallowed(server, module, reading):
    # DuckDB waits for its own threads, which no signal reaches, to finish their batch.
    alone = "duckdb.sql('set threads = 1')" if module == "duckdb" else "pass"
    wait = f"""
        for attempt in range(2):
            try:
                {reading}
            except Exception as error:
                print(error, file=sys.stderr)
    """
    code = program(f"import {module}; {alone}; {OPEN_INDEXED}", wait)
    with started(code, server.url("large.tfrecord")) as process:
        stall(process, server)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=SECONDS_BEFORE_A_RETRY - 2)
    assert errors.splitlines()[-1] == "KeyboardInterrupt"


def test_ctrl_c_ends_a_stream_that_another_thread_opened(server):
    """DuckDB opens a stream on any of its threads, and also reads it on the main one."""
    opening = "stream = ThreadPoolExecutor().submit(pyarrow.RecordBatchReader.from_stream, ds).result()"
    preparation = (
        f"import pyarrow; from concurrent.futures import ThreadPoolExecutor; {OPEN_INDEXED}; {opening}"
    )
    with started(program(preparation, "stream.read_all()"), server.url("large.tfrecord")) as process:
        stall(process, server)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=SECONDS_BEFORE_A_RETRY - 2)
    assert "KeyboardInterrupt" in errors
