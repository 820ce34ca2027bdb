"""Mounts for the conformance tests. TFR_BIN names the folder of the two commands."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
ROOT = Path(__file__).resolve().parents[2]
os.environ["PATH"] = (
    f"{os.environ.get('TFR_BIN', ROOT / 'target/debug')}:{Path(sys.executable).parent}:{os.environ['PATH']}"
)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def mount(tmp_path):
    """Mounts a source in the foreground, so that a hang can be ended by killing the daemon."""
    daemons = []

    def mount(source, *options, env=None):
        place = tmp_path / f"mnt{len(daemons)}"
        daemon = subprocess.Popen(
            ["tfr-mount", "-f", source, place, *options], stdout=subprocess.PIPE, env=env
        )
        watchdog = threading.Timer(600, daemon.kill)
        watchdog.start()
        daemons.append((daemon, watchdog))
        assert daemon.stdout.readline().startswith(b"Mounted")
        return place

    yield mount
    for daemon, watchdog in daemons:
        daemon.terminate()
        watchdog.cancel()
        daemon.communicate(timeout=30)
