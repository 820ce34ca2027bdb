"""A dataset as a source of Grain."""

import json

import grain
import numpy as np
from interpreters import SAMPLE, output_of
from record_files import write_numbered

import tfr_mount as tfr


def test_a_map_dataset_shuffles_and_batches_on_many_threads():
    ds = tfr.open(SAMPLE / "train", keys=["image/encoded", "image/filename", "image/class/label"])
    shuffled = grain.MapDataset.source(ds).shuffle(seed=1)
    batches = list(shuffled.to_iter_dataset(grain.ReadOptions(num_threads=8)).batch(20))
    assert [batch["image/encoded"].shape for batch in batches] == [(20, 160, 224, 3)] * 3

    names = np.concatenate([batch["image/filename"] for batch in batches])
    numbers = [int(name.removeprefix("train_").removesuffix(".jpg")) for name in names]
    assert numbers != sorted(numbers) == list(range(60))
    labels = np.concatenate([batch["image/class/label"] for batch in batches])
    assert labels.tolist() == [number % 3 + 1 for number in numbers]


def test_checkpoints_are_restored_in_another_process(tmp_path):
    """That of a DataLoader holds the source's repr, and is refused if it differs."""
    program = """
        import json, pickle, sys
        from pathlib import Path
        import grain, tfr_mount as tfr

        ds = tfr.open(sys.argv[1], keys=["id"])
        sampler = grain.samplers.IndexSampler(len(ds), shuffle=True, num_epochs=1, seed=1)
        iterators = [
            iter(grain.MapDataset.source(ds).shuffle(seed=1).to_iter_dataset()),
            iter(grain.DataLoader(data_source=ds, sampler=sampler)),
        ]
        checkpoint = Path(sys.argv[2])
        if checkpoint.exists():
            for iterator, state in zip(iterators, pickle.loads(checkpoint.read_bytes())):
                iterator.set_state(state)
        print(json.dumps([[next(iterator)["id"] for _ in range(25)] for iterator in iterators]))
        checkpoint.write_bytes(pickle.dumps([iterator.get_state() for iterator in iterators]))
    """
    path = write_numbered(tmp_path / "rows.tfrecord", 50)
    first_run = json.loads(output_of(program, path, tmp_path / "checkpoint"))
    second_run = json.loads(output_of(program, path, tmp_path / "checkpoint"))
    for before, after in zip(first_run, second_run, strict=True):
        assert sorted(before + after) == list(range(50))
