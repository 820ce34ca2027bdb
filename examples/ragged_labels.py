"""Reads a list whose length differs between records: the classes of each picture's boxes.

tfr-mount examples/sample mnt && python examples/ragged_labels.py mnt/test
"""

import json
import sys
from pathlib import Path

import numpy as np

KEY = "image/object/class/label"


def main() -> None:
    dataset = Path(sys.argv[1])
    values = np.load(dataset / f"arrays/{KEY}.values.npy")
    offsets = np.load(dataset / f"arrays/{KEY}.offsets.npy")
    classes = json.loads((dataset / "summary/labels.json").read_bytes())[KEY]["classes"]
    names = {entry["id"]: entry["name"] for entry in classes}
    for record, labels in enumerate(np.split(values, offsets[1:-1])):
        print(f"record {record}:", ", ".join(names[label] for label in labels))


if __name__ == "__main__":
    main()
