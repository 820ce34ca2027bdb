"""Work that must not run in the benchmark's own process, which is large and has one interpreter lock."""

import os
import subprocess
import sys
import time
import zlib


def command(arguments: list[str]) -> None:
    """Runs a command, then prints its seconds and peak KiB on a line of their own."""
    start = time.monotonic()
    _, status, usage = os.wait4(subprocess.Popen(arguments).pid, 0)
    print(f"\n{time.monotonic() - start} {usage.ru_maxrss}")
    sys.exit(os.waitstatus_to_exitcode(status))


def read_files() -> None:
    """Reads the files named on standard input, then prints when it began and ended, and a checksum."""
    paths, checksum = sys.stdin.read().split(), 0
    start = time.monotonic()
    for path in paths:
        with open(path, "rb") as file:
            content = file.read()
        checksum += len(content) + zlib.crc32(content[-256:])
    print(start, time.monotonic(), checksum)


if __name__ == "__main__":
    command(sys.argv[1:]) if sys.argv[1:] else read_files()
