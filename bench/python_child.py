"""Work of the Python package and of its peers in Python, each in a fresh process without TensorFlow.

Usage: python_child.py WORK SOURCE STATE_FOLDER. It prints its seconds, answer and peak memory as JSON.
Imports are not timed, except by the work `importing`.
"""

import importlib
import io
import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

Work = Callable[[], Any]
# A key of each workload whose first number is summed, to show that both sides read the same rows.
SUMMED_KEY = {"tiny": "tokens", "vectors": "labels", "photos": "image/class/label"}


def opener(source: Path, state: str) -> Callable[..., Any]:
    import tfr_mount

    return lambda **options: tfr_mount.open(source, index_dir=state, **options)


def importing(source: Path, state: str) -> Work:
    return lambda: importlib.import_module("tfr_mount").__name__


def indexing(source: Path, state: str) -> Work:
    open_source = opener(source, state)
    return lambda: len(open_source())


def our_rows(source: Path, state: str) -> Work:
    open_source = opener(source, state)
    key = SUMMED_KEY[source.stem]
    order = np.random.default_rng(1).permutation(len(open_source()))

    def work() -> int:
        dataset = open_source(decode=False)
        if dataset.schema[key].is_scalar:
            return sum(dataset[row][key] for row in order.data)
        return sum(dataset[row][key].item(0) for row in order.data)

    return work


def their_rows(source: Path, state: str) -> Work:
    from tfrecord.reader import tfrecord_loader

    key = SUMMED_KEY[source.stem]
    return lambda: sum(row[key].item(0) for row in tfrecord_loader(str(source), None))


def vector_batches(source: Path, state: str) -> Work:
    open_source = opener(source, state)

    def work() -> float:
        batches = open_source().batches(1024, shuffle=1)
        return float(sum(batch["mean_rgb"][:, 0].sum(dtype=np.float64) for batch in batches))

    return work


def picture_batches(source: Path, state: str) -> Work:
    open_source = opener(source, state)

    def work() -> list[float]:
        dataset = open_source(keys=["image/encoded", "image/class/label"], resize=(224, 224))
        batches = dataset.batches(64, shuffle=1)
        return picture_sums((batch["image/encoded"], batch["image/class/label"]) for batch in batches)

    return work


def whole_column(source: Path, state: str) -> Work:
    open_source = opener(source, state)
    return lambda: float(open_source()["mean_rgb"][:, -1].sum(dtype=np.float64))


def our_payloads(source: Path, state: str) -> Work:
    open_source = opener(source, state)

    def work() -> int:
        raw = open_source().raw
        return sum(len(raw[row]) for row in shuffled(len(raw)))

    return work


def their_payloads(source: Path, state: str) -> Work:
    from array_record.python.array_record_module import ArrayRecordReader

    def work() -> int:
        # These are the options with which Grain's data source reads at random.
        reader = ArrayRecordReader(str(source), "readahead_buffer_size:0,max_parallelism:0")
        return sum(len(reader.read([row])[0]) for row in shuffled(reader.num_records()))

    return work


def shuffled(rows: int) -> list[int]:
    order: list[int] = np.random.default_rng(1).permutation(rows).tolist()
    return order


def counts_by_duckdb(source: Path, state: str) -> Work:
    """`source` is a Parquet file."""
    import duckdb

    query = f"select count(*) from '{source}' group by label order by label"
    return lambda: [count for (count,) in duckdb.execute(query).fetchall()]


def counts_by_pandas(source: Path, state: str) -> Work:
    import pandas as pd
    from tfrecord.reader import tfrecord_loader

    def work() -> Any:
        labels = [row["label"][0] for row in tfrecord_loader(str(source), None, {"label": "int"})]
        return pd.DataFrame({"label": labels}).groupby("label").size().tolist()

    return work


def our_data_loader(source: Path, state: str) -> Work:
    from torch.utils.data import DataLoader

    open_source = opener(source, state)

    def work() -> list[float]:
        dataset = open_source(keys=["image/encoded", "image/class/label"], resize=(224, 224))
        return drain(DataLoader(dataset, batch_size=64, shuffle=True, num_workers=2))

    return work


def their_data_loader(source: Path, state: str) -> Work:
    from PIL import Image
    from tfrecord.tools.tfrecord2idx import create_index
    from tfrecord.torch.dataset import TFRecordDataset
    from torch.utils.data import DataLoader

    def decode(record: dict[str, Any]) -> dict[str, Any]:
        picture = Image.open(io.BytesIO(record["image/encoded"])).convert("RGB")
        pixels = np.array(picture.resize((224, 224), Image.Resampling.BILINEAR))
        return {"image/encoded": pixels, "image/class/label": int(record["image/class/label"][0])}

    # Without an index each worker would read every record.
    index = f"{state}/peer.index"
    create_index(str(source), index)
    keys = {"image/encoded": "byte", "image/class/label": "int"}

    def work() -> list[float]:
        dataset = TFRecordDataset(str(source), index, keys, shuffle_queue_size=1000, transform=decode)
        return drain(DataLoader(dataset, batch_size=64, num_workers=2))

    return work


def drain(loader: Any) -> list[float]:
    return picture_sums(
        (batch["image/encoded"].numpy(), batch["image/class/label"].numpy()) for batch in loader
    )


def picture_sums(batches: Iterator[tuple[Any, Any]]) -> list[float]:
    """The sum of the labels, and of a few pixels of each picture, which costs little beside making them."""
    labels_sum = 0
    pixels_sum = 0
    for pixels, labels in batches:
        assert pixels.shape[1:] == (224, 224, 3) and pixels.dtype == np.uint8
        labels_sum += int(labels.sum())
        pixels_sum += int(pixels[:, 100, 96:128].sum())
    return [labels_sum, pixels_sum]


def peak_kib() -> int:
    """Unlike getrusage, this does not count the peak of the process that started this one."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def main() -> None:
    name, source, state = sys.argv[1:]
    work = globals()[name](Path(source), state)
    peak_before = peak_kib()
    start = time.monotonic()
    answer = work()
    seconds = time.monotonic() - start
    print(json.dumps({"seconds": seconds, "answer": answer, "peak_kib": peak_kib() - peak_before}))


if __name__ == "__main__":
    main()
