"""Measures how often `tfr guess` is right, on seeded datasets made from real pictures, sounds and numbers.

It needs: pip install crc32c matplotlib mlxtend pygame PyWavelets scikit-image scikit-learn soundfile
"""

import argparse
import re
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import guess_sources
import numpy as np
import tomllib
from guess_cases import Case, Maker

ROOT = Path(__file__).resolve().parents[1]
PARTS = {"tuning": guess_sources.tuning, "held-out": guess_sources.held_out}
SPEC = re.compile(r"(?:(\w+):)?(\w+)\[(.*)\]")
TYPE = "Type right, of bytes that hold numbers"
SHAPE = {
    "picture": "Full shape right, of pictures",
    "table": "Full shape right, of tables, points, stereo and video",
    "flat": "Shape claimed, of values that have none",
    "opaque": "Shape claimed, of values that have none",
}


def guessed_spec(tfr: Path, file: Path) -> str:
    """Empty if there is no guess."""
    printed = subprocess.run([tfr, "guess", file], check=True, capture_output=True, text=True).stdout
    return str(tomllib.loads(printed).get("as", {}).get("x", ""))


def is_type_right(case: Case, spec: str) -> bool:
    """Types that read the same numbers, as int16 and uint16 may, cannot be told apart and count as one."""
    match = SPEC.fullmatch(spec)
    if not match or (match[1] or "raw") != case.storage:
        return False
    dtype = np.dtype(match[2])
    if dtype.itemsize != case.values[0].itemsize:
        return False
    return all(
        np.array_equal(value.ravel().view(dtype), value.ravel(), equal_nan=True) for value in case.values
    )


def dims_of(spec: str) -> list[str]:
    match = SPEC.fullmatch(spec)
    return match[3].split(",") if match else []


def is_shape_right(case: Case, spec: str) -> bool:
    for value, siblings in zip(case.values, case.siblings, strict=True):
        dims = [int(siblings.get(dim, dim or 1)) for dim in dims_of(spec)]
        if len(dims) != value.ndim:
            return False
        if any(dim not in (-1, size) for dim, size in zip(dims, value.shape, strict=True)):
            return False
    return case.storage == "list" or is_type_right(case, spec)


def outcomes(case: Case, spec: str) -> dict[str, bool]:
    """What happened, for each measure that applies."""
    found = {}
    if case.group != "opaque" and case.storage != "list":
        found[TYPE] = is_type_right(case, spec)
    has_shape = case.group in ("picture", "table")
    found[SHAPE[case.group]] = is_shape_right(case, spec) if has_shape else len(dims_of(spec)) > 1
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, default="held-out")
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--tfr", type=Path, default=ROOT / "target/release/tfr")
    parser.add_argument("--by-kind", action="store_true", help="also give each kind of data its own rows")
    options = parser.parse_args()

    sources = PARTS[options.part]()
    results = defaultdict(list)
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        for number in range(options.cases):
            case = Maker(sources, [list(PARTS).index(options.part), number]).case()
            file = Path(folder, f"{number}.tfrecord")
            file.write_bytes(case.records())
            start = time.perf_counter()
            spec = guessed_spec(options.tfr, file)
            seconds.append(time.perf_counter() - start)
            file.unlink()
            for measure, outcome in outcomes(case, spec).items():
                results[measure].append(outcome)
                if options.by_kind:
                    results[f"{measure}: {case.kind}"].append(outcome)

    print("| Measure | Share | Cases |\n|---|---|---|")
    for measure, found in sorted(results.items()):
        print(f"| {measure} | {100 * np.mean(found):.1f} % | {sum(found)} of {len(found)} |")
    median, nearly_all, longest = np.quantile(seconds, [0.5, 0.99, 1])
    print(
        f"\nThe whole command took {median:.3f} s at the median, {nearly_all:.3f} s at the 99th percentile,"
    )
    print(f"and {longest:.3f} s at most.")


if __name__ == "__main__":
    main()
