"""Runs Python in other processes, where a hang or an abort fails one test and not the whole run."""

import contextlib
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = ROOT / "examples/sample"
PROGRAMS = Path(__file__).parent / "programs"
# Only a hang takes this long.
PATIENCE_SECONDS = 120


@contextlib.contextmanager
def started(program, *arguments):
    """Starts a file, or code given as text. The process and its children end with the block."""
    source = [program] if isinstance(program, Path) else ["-c", textwrap.dedent(program)]
    command = [sys.executable, *source, *map(str, arguments)]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def output_of(program, *arguments):
    """What a program prints. It must succeed."""
    with started(program, *arguments) as process:
        output, errors = process.communicate(timeout=PATIENCE_SECONDS)
    assert process.returncode == 0, errors
    assert "panicked" not in errors, errors
    return output
