"""Runs us and each peer in turns, checks that the answers agree, and prints the ratios as a table.

It needs release builds of the commands, the examples and the Python package, tests/requirements.txt,
torch, and Debian's chromium, fuse3, squashfuse and squashfs-tools.
"""

import argparse
import os
import re
import statistics
import sys
from pathlib import Path
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import converting
import rows
import training
import viewing
from harness import Result, Row, set_page_cache, touch_free_memory
from workloads import Workloads

ROOT = Path(__file__).resolve().parents[1]
HEAD = """\
| Work | Our time | Peer | Times as fast (least to most) | Target | Peak MiB | Bytes read per byte given |
|---|---|---|---|---|---|---|"""


def figure(number: float) -> str:
    if number >= 100:
        return f"{number:.0f}"
    if number >= 1:
        return f"{number:#.3g}"
    return f"{number:#.2g}"


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return f"{figure(seconds * 1e6)} µs"
    return f"{figure(seconds)} s"


def waste(row: Row, status: dict[str, Any]) -> str:
    text = ""
    if status.get("bytes_served", 0) > 4096:
        text += figure(status["source_bytes_read"] / status["bytes_served"])
    if row.files_read:
        text += f"; {figure(status['requests'] / row.files_read)} requests a file"
    return text


def verdict(ratio: float, target: float | None) -> str:
    if target is None:
        return ""
    return str(target) if ratio >= target else f"{target}, missed"


def time_verdict(seconds: float, most_seconds: float | None) -> str:
    if most_seconds is None:
        return ""
    return f"{most_seconds} s" if seconds <= most_seconds else f"{most_seconds} s, missed"


def print_line(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def measure(row: Row, turns: int, cold: bool) -> None:
    ours: list[Result] = []
    theirs: dict[str, list[Result]] = {peer.name: [] for peer in row.peers}
    for _ in range(turns):
        set_page_cache(row.inputs, cold)
        touch_free_memory()
        our_result = row.ours()
        for peer in row.peers:
            set_page_cache(row.inputs, cold)
            touch_free_memory()
            their_result = peer.run()
            if not row.agree(our_result.answer, their_result.answer):
                sys.exit(f"{row.work}: our answer differs from that of {peer.name}")
            # Answers can be gigabytes, so none is kept.
            their_result.answer = None
            theirs[peer.name].append(their_result)
        our_result.answer = None
        ours.append(our_result)

    our_seconds = statistics.median(result.seconds for result in ours)
    our_time = duration(our_seconds)
    our_peak = str(max(result.peak_kib for result in ours) // 1024)
    our_waste = waste(row, ours[-1].status)
    if not row.peers:
        print_line(
            row.work, our_time, "", "", time_verdict(our_seconds, row.most_seconds), our_peak, our_waste
        )
    for peer in row.peers:
        results = theirs[peer.name]
        ratios = [their.seconds / our.seconds for our, their in zip(ours, results, strict=True)]
        median = statistics.median(ratios)
        spread = f"**{figure(median)}** ({figure(min(ratios))} to {figure(max(ratios))})"
        peaks = our_peak
        if results[-1].status:
            peaks += f" ({results[-1].peak_kib // 1024})"
        print_line(row.work, our_time, peer.name, spread, verdict(median, peer.target), peaks, our_waste)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=ROOT / "target/bench", help="where the workloads are kept"
    )
    parser.add_argument(
        "--bin", type=Path, default=ROOT / "target/release", help="the folder of the two commands"
    )
    parser.add_argument(
        "--torch-python",
        default=sys.executable,
        metavar="PATH",
        help="an interpreter that has torch, tfrecord, Pillow and our package",
    )
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument(
        "--cold", action="store_true", help="drop the data from the page cache before each turn"
    )
    parser.add_argument("--only", default="", metavar="REGEX", help="run only the rows whose work matches")
    parser.add_argument("--smoke", action="store_true", help="one turn on a thousandth of the data")
    arguments = parser.parse_args()
    programs = arguments.bin.resolve()
    os.environ["PATH"] = f"{programs}:{programs}/examples:{Path(sys.executable).parent}:{os.environ['PATH']}"
    data = Workloads(arguments.data / "smoke", 0.001) if arguments.smoke else Workloads(arguments.data, 1)
    print(HEAD)
    turns = 1 if arguments.smoke else arguments.turns
    for group in training.groups(arguments.torch_python) + rows.GROUPS + converting.GROUPS + viewing.GROUPS:
        for row in group(data):
            if re.search(arguments.only, row.work):
                measure(row, turns, arguments.cold)


if __name__ == "__main__":
    main()
