"""Runs us and each peer in turns, checks that the answers agree, and prints the ratios as a table.

It needs a release build, tests/requirements.txt, and Debian's fuse3, squashfuse and squashfs-tools.
"""

import argparse
import os
import re
import statistics
import sys
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

from harness import Result, set_page_cache
from rows import GROUPS, Row
from workloads import Workloads

ROOT = Path(__file__).resolve().parents[1]
HEAD = """\
| Work | Our time | Peer | Times faster (least to most) | Target | Peak MiB | Source bytes per byte served |
|---|---|---|---|---|---|---|"""


def figure(number: float) -> str:
    return f"{number:.0f}" if number >= 100 else f"{number:#.3g}" if number >= 1 else f"{number:#.2g}"


def measure(row: Row, turns: int, cold: bool) -> None:
    results: list[list[Result]] = []
    for _ in range(turns):
        turn = []
        for contender in [row.ours, *(peer for _, _, peer in row.peers)]:
            set_page_cache(row.inputs, cold)
            turn.append(contender())
        for (name, _, _), theirs in zip(row.peers, turn[1:], strict=True):
            if not row.agree(turn[0].answer, theirs.answer):
                sys.exit(f"{row.work}: our answer differs from that of {name}")
        results.append([Result(it.seconds, None, it.peak_kib, it.status) for it in turn])
    ours, status = [turn[0] for turn in results], results[-1][0].status
    seconds, peak = statistics.median(it.seconds for it in ours), max(it.peak_kib for it in ours) // 1024
    waste = (
        figure(status["source_bytes_read"] / status["bytes_served"])
        if status.get("bytes_served", 0) > 4096
        else ""
    )
    waste += f"; {figure(status['requests'] / row.files_read)} requests a file" if row.files_read else ""
    if not row.peers:
        print(f"| {row.work} | {figure(seconds)} s | | | | {peak} | {waste} |", flush=True)
    for place, (name, target, _) in enumerate(row.peers, 1):
        ratios = sorted(turn[place].seconds / turn[0].seconds for turn in results)
        spread = f"**{figure(statistics.median(ratios))}** ({figure(ratios[0])} to {figure(ratios[-1])})"
        verdict = f"{target}{'' if statistics.median(ratios) >= target else ', missed'}"
        peaks = f"{peak} ({results[-1][place].peak_kib // 1024})" if results[-1][place].status else str(peak)
        print(
            f"| {row.work} | {figure(seconds)} s | {name} | {spread} | {verdict} | {peaks} | {waste} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=ROOT / "target/bench", help="where the workloads are kept"
    )
    parser.add_argument(
        "--bin", type=Path, default=ROOT / "target/release", help="the folder of the two commands"
    )
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument(
        "--cold", action="store_true", help="drop the data from the page cache before each turn"
    )
    parser.add_argument("--only", default="", metavar="REGEX", help="run only the rows whose work matches")
    parser.add_argument("--smoke", action="store_true", help="one turn on a thousandth of the data")
    arguments = parser.parse_args()
    os.environ["PATH"] = f"{arguments.bin.resolve()}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    data = Workloads(arguments.data / "smoke", 0.001) if arguments.smoke else Workloads(arguments.data, 1)
    print(HEAD)
    for row in (row for group in GROUPS for row in group(data) if re.search(arguments.only, row.work)):
        measure(row, 1 if arguments.smoke else arguments.turns, arguments.cold)


if __name__ == "__main__":
    main()
