"""Real DataLoaders, and the example that trains. Run them with an interpreter that has torch."""

import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader, DistributedSampler

import tfr_mount as tfr

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
TRAIN = EXAMPLES / "sample/train"
PICTURE = "image/encoded"
NAME = "image/filename"
LABEL = "image/class/label"
# Only a hang takes this long.
PATIENCE_SECONDS = 120


def loader(ds, method, **options):
    return DataLoader(ds, num_workers=2, multiprocessing_context=method, timeout=PATIENCE_SECONDS, **options)


def numbers_of(batch):
    """make_sample.py names each picture after its row."""
    return [int(name.removeprefix("train_").removesuffix(".jpg")) for name in batch[NAME]]


def test_a_batch_collates_to_tensors_with_pillows_pixels():
    batch = next(iter(DataLoader(tfr.open(TRAIN, keys=[PICTURE, NAME, LABEL]), batch_size=4)))
    assert batch[LABEL].dtype == torch.int64
    assert batch[LABEL].tolist() == [1, 2, 3, 1]
    assert numbers_of(batch) == [0, 1, 2, 3]

    files = tfr.open(TRAIN, decode=False)[:4][PICTURE]
    expected = np.stack([Image.open(io.BytesIO(file)) for file in files])
    assert (batch[PICTURE].dtype, batch[PICTURE].shape) == (torch.uint8, expected.shape)
    assert np.abs(batch[PICTURE].numpy().astype(int) - expected).mean() <= 1


def test_tensors_are_indices():
    ds = tfr.open(TRAIN)
    assert ds[torch.tensor(7)][NAME] == "train_7.jpg"
    assert numbers_of(ds[torch.tensor([7])]) == [7]
    assert numbers_of(ds[torch.tensor([7, -1], dtype=torch.int32)]) == [7, 59]
    for no_index in (torch.tensor([True, False]), torch.tensor(True), torch.tensor(1.0)):
        with pytest.raises(TypeError):
            ds[no_index]


def test_subsets_and_raw_records_load():
    subset = torch.utils.data.Subset(tfr.open(TRAIN, keys=NAME), torch.tensor([5, 2, 9]))
    assert [numbers_of(batch) for batch in DataLoader(subset, batch_size=2)] == [[5, 2], [9]]
    payloads = next(iter(DataLoader(tfr.open(TRAIN).raw, batch_size=2)))
    assert b"train_1.jpg" in payloads[1]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_give_every_row_in_each_epoch(method):
    ds = tfr.open(TRAIN, keys=[PICTURE, NAME, LABEL], resize=(20, 28))
    # The parent has thus read, and started its threads, before there are workers.
    pictures = torch.from_numpy(ds[PICTURE])
    batches = loader(ds, method, batch_size=8, shuffle=True, persistent_workers=method == "spawn")
    epochs = []
    for _ in range(2):
        order = []
        for batch in batches:
            numbers = numbers_of(batch)
            assert torch.equal(batch[PICTURE], pictures[numbers])
            assert batch[LABEL].tolist() == [number % 3 + 1 for number in numbers]
            order += numbers
        assert sorted(order) == list(range(60))
        epochs.append(order)
    assert epochs[0] != epochs[1]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_distributed_sampler_shares_out_the_rows(method):
    ds = tfr.open(TRAIN, keys=NAME)
    everything = []
    for rank in range(2):
        sampler = DistributedSampler(ds, num_replicas=2, rank=rank, seed=3)
        numbers = []
        for batch in loader(ds, method, batch_size=8, sampler=sampler):
            numbers += numbers_of(batch)
        assert numbers == list(sampler)
        everything += numbers
    assert sorted(everything) == list(range(60))


def test_a_damaged_record_in_a_worker_is_raised_in_the_parent(tmp_path):
    path = Path(shutil.copy(TRAIN / "shapes.tfrecord", tmp_path))
    content = bytearray(path.read_bytes())
    content[-10] ^= 1
    path.write_bytes(content)
    with pytest.raises(tfr.DamagedRecord, match="record 59"):
        list(loader(tfr.open(path, keys=NAME), "fork", batch_size=8))


def test_the_example_learns():
    command = [sys.executable, EXAMPLES / "train.py"]
    output = subprocess.check_output(command, text=True, timeout=PATIENCE_SECONDS)
    losses = [float(loss) for loss in re.findall(r"loss ([\d.]+)", output)]
    assert losses[-1] < losses[0] / 4
    # Guessing gets a third.
    assert int(re.search(r"Accuracy on valid: (\d+)%", output)[1]) >= 90
