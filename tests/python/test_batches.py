"""The order of a pass, how ranks share it, and what it costs."""

import gzip
import itertools
import json
import threading

import numpy as np
import pytest
from interpreters import PATIENCE_SECONDS, output_of
from record_files import LARGE_ROWS, SMALL_CACHE, write_numbered

import tfr_mount as tfr


def ids_by_batch(batches):
    return [batch["id"].tolist() for batch in batches]


def ids_of(batches):
    return list(itertools.chain.from_iterable(ids_by_batch(batches)))


def open_large(source):
    return tfr.open(source, keys="id", cache_size=SMALL_CACHE)


@pytest.fixture
def hundred(tmp_path):
    return tfr.open(write_numbered(tmp_path / "rows.tfrecord", 100))


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("rows", [1, 2, 7, 64, 65])
def test_ranks_get_every_row_exactly_once(tmp_path, rows, pack):
    path = write_numbered(tmp_path / "rows.tfrecord", rows)
    path.write_bytes(pack(path.read_bytes()))
    ds = tfr.open(path)
    for size, world, seed in itertools.product([1, 5, 64, 2**62], [1, 2, 3, 8], [None, 0, 2**64 - 1]):
        shares = []
        for rank in range(world):
            batches = ds.batches(size, shuffle=seed, shard=(rank, world))
            given = ids_by_batch(batches)
            assert len(given) == len(batches) == batches.position
            assert all(len(batch) == size for batch in given[:-1])
            shares.append(sum(given, []))
        assert sorted(sum(shares, [])) == list(range(rows))
        assert max(map(len, shares)) - min(map(len, shares)) <= 1


@pytest.mark.parametrize("world", [1, 3])
def test_ranks_get_every_row_of_many_windows_exactly_once(large_source, world):
    ds = tfr.open(large_source, cache_size=SMALL_CACHE)
    ids = []
    for rank in range(world):
        for batch in ds.batches(333, shuffle=world, shard=(rank, world)):
            assert np.array_equal(batch["vector"][:, 0], batch["id"])
            ids += batch["id"].tolist()
    assert sorted(ids) == list(range(LARGE_ROWS))


def test_without_a_seed_rows_are_in_order(hundred):
    assert ids_of(hundred.batches(7)) == ids_of(hundred.batches(7, shuffle=False)) == list(range(100))


def test_each_seed_has_its_own_order_whatever_the_size_and_prefetch(hundred):
    orders = {tuple(ids_of(hundred.batches(7, shuffle=seed))) for seed in range(10)}
    assert len(orders) == 10
    assert ids_of(hundred.batches(7, shuffle=3)) == ids_of(hundred.batches(32, shuffle=3, prefetch=0))


def test_a_drawn_seed_is_told_and_repeats_the_pass(hundred):
    drawn = hundred.batches(7, shuffle=True)
    assert ids_of(drawn) == ids_of(hundred.batches(7, shuffle=drawn.seed))
    assert hundred.batches(7, shuffle=True).seed != drawn.seed


def test_the_order_of_a_seed_never_changes(tmp_path, large_files):
    """Runs resume from a position in it, so a release that changed it would repeat and lose their rows."""
    plain = tfr.open(write_numbered(tmp_path / "rows.tfrecord", 10))
    assert ids_of(plain.batches(10, shuffle=0)) == [9, 3, 0, 2, 8, 7, 1, 6, 4, 5]
    windowed = open_large(large_files / "large.tfrecord.gz")
    batch = next(windowed.batches(6, shuffle=0, start=1000))
    assert batch["id"].tolist() == [13378, 13237, 13533, 13629, 6738, 13998]


def test_another_process_resumes_in_the_same_order(large_source):
    program = """
        import sys, tfr_mount as tfr
        ds = tfr.open(sys.argv[1], cache_size=sys.argv[2])
        print([batch["id"].tolist() for batch in ds.batches(500, shuffle=5, shard=(1, 4), start=3)])
    """
    here = ids_by_batch(open_large(large_source).batches(500, shuffle=5, shard=(1, 4)))
    assert json.loads(output_of(program, large_source, SMALL_CACHE)) == here[3:]


def test_a_plain_file_is_shuffled_as_a_whole(large_files):
    ids = np.array(ids_of(open_large(large_files / "large.tfrecord").batches(1000, shuffle=0)))
    # In a true shuffle both have a standard deviation of 0.008.
    assert abs(np.corrcoef(ids, np.arange(LARGE_ROWS))[0, 1]) < 0.04
    assert abs(np.corrcoef(ids[1:], ids[:-1])[0, 1]) < 0.04
    # A fixed stride would pass both. A true shuffle has about 1 - 1/e as many different steps as rows.
    assert len(set(np.diff(ids) % LARGE_ROWS)) > 0.6 * LARGE_ROWS


def test_every_order_of_a_few_rows_is_about_as_likely(tmp_path):
    ds = tfr.open(write_numbered(tmp_path / "rows.tfrecord", 4))
    orders = [ids_of(ds.batches(4, shuffle=seed)) for seed in range(720)]
    _, counts = np.unique(orders, axis=0, return_counts=True)
    assert len(counts) == 24
    # Chi-squared with 23 degrees of freedom exceeds 50 once in a thousand.
    assert ((counts - 30) ** 2 / 30).sum() < 50


def test_a_batch_from_gzip_mixes_the_whole_file_when_the_cache_holds_it(large_files):
    ds = tfr.open(large_files / "large.tfrecord.gz", keys="id")
    ids = next(ds.batches(500, shuffle=0))["id"]
    assert len(set(ids * 10 // LARGE_ROWS)) == 10
    assert np.mean(np.abs(np.diff(ids)) == 1) < 0.02


@pytest.mark.parametrize("shuffle", [None, 1])
def test_a_pass_over_http_fetches_the_file_about_once_in_large_requests(server, large_files, shuffle):
    len(tfr.open(server.url("large.tfrecord")))
    ds = tfr.open(server.url("large.tfrecord"), keys="id", infer=1, cache_size="48M")
    server.ranges.clear()
    assert len(ids_of(ds.batches(256, shuffle=shuffle))) == LARGE_ROWS
    size = (large_files / "large.tfrecord").stat().st_size
    assert 0.9 < sum(server.ranges) / size < 1.1
    assert len(server.ranges) < 100


def test_a_shuffled_pass_over_a_remote_gzip_fetches_it_less_than_twice(server, large_files):
    url = server.url("large.tfrecord.gz")
    len(tfr.open(url))
    ds = tfr.open(url, keys="id", infer=1, cache_size="64M")
    server.ranges.clear()
    assert sorted(ids_of(ds.batches(256, shuffle=1))) == list(range(LARGE_ROWS))
    assert sum(server.ranges) < 2 * (large_files / "large.tfrecord.gz").stat().st_size


def test_a_rank_or_a_resumed_pass_fetches_only_its_part(server, large_files):
    len(tfr.open(server.url("large.tfrecord")))
    size = (large_files / "large.tfrecord").stat().st_size
    for quarter in ({"shard": (2, 4)}, {"start": 12}):
        ds = tfr.open(server.url("large.tfrecord"), keys="id", infer=1, cache_size=SMALL_CACHE)
        server.ranges.clear()
        assert len(ids_of(ds.batches(1000, shuffle=1, **quarter))) == LARGE_ROWS // 4
        assert sum(server.ranges) < size / 2


@pytest.mark.parametrize("options", [{}, {"shuffle": 1}, {"shuffle": 1, "shard": (1, 3), "drop_last": True}])
def test_a_pass_resumes_at_any_position(hundred, options):
    whole = ids_by_batch(hundred.batches(7, **options))
    for position in range(len(whole) + 1):
        first_run = hundred.batches(7, **options)
        before = ids_by_batch(itertools.islice(first_run, position))
        after = ids_by_batch(hundred.batches(7, start=first_run.position, **options))
        assert before + after == whole


def test_drop_last_gives_every_rank_as_many_full_batches(hundred):
    for size, world in itertools.product([1, 2, 17, 34, 101], [1, 3, 7, 101]):
        batches = []
        for rank in range(world):
            of_rank = ids_by_batch(hundred.batches(size, shuffle=0, shard=(rank, world), drop_last=True))
            assert [len(batch) for batch in of_rank] == [size] * (100 // (size * world))
            batches += of_rank
        ids = sum(batches, [])
        assert len(set(ids)) == len(ids)


@pytest.mark.parametrize("ending", ["dropped", "closed", "exhausted"])
def test_the_threads_end_with_the_iterator(hundred, ending):
    before = set(threading.enumerate())
    batches = hundred.batches(2)
    next(batches)
    threads = set(threading.enumerate()) - before
    assert threads
    if ending == "dropped":
        del batches
    elif ending == "closed":
        batches.close()
    else:
        list(batches)
    for thread in threads:
        thread.join(PATIENCE_SECONDS)
        assert not thread.is_alive()
