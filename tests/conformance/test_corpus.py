"""Real files. They are not ours to ship, so these tests run only where TFR_CORPUS holds them."""

import csv
import json
import os
import wave

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image, ImageSequence
from reference import CORPUS, check_dataset, check_values, read, same, values, without_spec

pytestmark = pytest.mark.skipif(not CORPUS.exists(), reason=f"THERE IS NO CORPUS of real files at {CORPUS}")
ROWS = list(csv.DictReader((CORPUS / "SOURCES.tsv").open(), delimiter="\t")) if CORPUS.exists() else []
FILES = {row["file"]: row for row in ROWS if row["records"]}


def first_example(file):
    return tf.train.Example.FromString(read(CORPUS / file)[0]).features.feature


@pytest.mark.parametrize("file", FILES)
def test_file(mount, file, tmp_path):
    row = FILES[file]
    payloads = read(CORPUS / file, row["compression"].replace("none", ""))
    assert len(payloads) == int(row["records"])
    dataset = mount(without_spec(CORPUS / file, tmp_path))
    check_dataset(dataset, payloads, row["message_type"] in ("Example", "SequenceExample"))


@pytest.mark.parametrize("folder", sorted({file.split("/")[0] for file in FILES}))
def test_folder_mounts_with_no_flag(mount, folder):
    def count(path):
        if (path / "records").exists():
            return len(os.listdir(path / "records"))
        return sum(count(child) for child in path.iterdir() if child.is_dir())

    data = [
        row
        for file, row in FILES.items()
        if file.startswith(f"{folder}/") and not file.endswith((".pb", ".spec"))
    ]
    assert count(mount(CORPUS / folder)) == sum(int(row["records"]) for row in data)


def test_deepvariant_pileups_have_their_shape(mount):
    file = "deepvariant/golden.training_examples.tfrecord-00002-of-00003"
    stored = np.frombuffer(values(first_example(file)["image/encoded"])[0], np.uint8)
    same(
        np.load(mount(CORPUS / file) / "arrays/image/encoded.npy", mmap_mode="r")[0],
        stored.reshape(100, 221, 6),
    )


def test_a_spec_gives_tf_agents_values_their_types(mount):
    file = "tf-agents-spec/antmaze-medium-play-v0_0.tfrecord"
    stored = [tf.train.Example.FromString(payload).features.feature for payload in read(CORPUS / file)]
    step_types = [tf.io.decode_raw(values(it["time_step/step_type"])[0], tf.int32)[0] for it in stored]
    same(np.load(mount(CORPUS / file) / "arrays/time_step/step_type.npy"), step_types)


def test_bair_frames_stack_as_a_guess_and_play(mount):
    file = "bair-robot/traj_0_to_255.tfrecords"
    stored = first_example(file)
    steps = [values(stored[f"{step}/image_main/encoded"])[0] for step in range(30)]
    frames = np.frombuffer(b"".join(steps), np.uint8).reshape(30, 64, 64, 3)
    folder = mount(CORPUS / file) / "records/0/image_main"
    same(np.load(folder / "encoded.guess.npy"), frames)
    with Image.open(folder / "encoded.guess.gif") as movie:
        same(np.stack([frame.convert("RGB") for frame in ImageSequence.Iterator(movie)]), frames)


def test_nsynth_plays(mount):
    file = "nsynth/nsynth-test.tfrecord"
    ours = mount(CORPUS / file) / "records/0/audio.wav"
    assert (
        ours.read_bytes() == tf.audio.encode_wav(values(first_example(file)["audio"])[:, None], 16000).numpy()
    )
    with wave.open(str(ours)) as sound:
        assert (sound.getframerate(), sound.getnframes()) == (16000, 64000)


def test_events_by_name(mount):
    file = "tensorboard-agents/events.out.tfevents.1599310762"
    events, dataset = [tf.compat.v1.Event.FromString(it) for it in read(CORPUS / file)], mount(CORPUS / file)
    same(np.load(dataset / "arrays/step.npy"), [event.step for event in events])
    same(
        np.load(dataset / "records/9/summary/value/0/tensor.npy"),
        tf.make_ndarray(events[9].summary.value[0].tensor),
    )


def test_ranking_lists_by_name(mount):
    file = "ranking-elwc/train_elwc.tfrecord"
    items = tf.train.BytesList.FromString(read(CORPUS / file)[0]).value
    folder = mount(CORPUS / file) / "records/0"
    shown = json.loads((folder / "record.json").read_bytes())["features"]
    for index, item in enumerate(items):
        for key, stored in tf.train.Example.FromString(item).features.feature.items():
            check_values(folder, shown[f"examples/{index}/{key}"], values(stored))
