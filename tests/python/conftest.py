"""Fixtures for the tests of the installed package.

The tests in pytorch/ load this file too, in an interpreter that has little but torch. So whatever
else a fixture needs is imported inside it.
"""

import contextlib

import pytest


@pytest.fixture(autouse=True)
def saved_state(tmp_path, monkeypatch):
    """The folder of this test's indexes and scans, which is empty at first."""
    folder = tmp_path / "cache"
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def large_files(tmp_path_factory):
    """A folder with the same numbered rows in large.tfrecord and large.tfrecord.gz."""
    from record_files import write_large_files

    return write_large_files(tmp_path_factory.mktemp("large"))


@pytest.fixture
def server(large_files, monkeypatch):
    """Serves the large files on loopback."""
    from range_server import RangeServer

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with RangeServer(large_files) as running:
        yield running


@pytest.fixture(params=["plain", "gzip", "http"])
def large_source(request, large_files):
    """The large file in each of the forms that are read in a way of their own."""
    if request.param == "http":
        return request.getfixturevalue("server").url("large.tfrecord")
    return str(large_files / ("large.tfrecord.gz" if request.param == "gzip" else "large.tfrecord"))


@pytest.fixture
def serve(saved_state):
    """Starts `tfr serve` with some arguments, until the test ends."""
    from serving import serving

    with contextlib.ExitStack() as servers:
        yield lambda *arguments: servers.enter_context(serving(*arguments))
