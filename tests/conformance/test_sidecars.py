"""Metadata that TensorFlow itself serializes, and the sounds of TFDS's sequences."""

import collections
import io
import subprocess
import wave

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from reference import example, same, same_pixels, write
from tensorflow.python.framework.tensor import BoundedTensorSpec
from tensorflow.python.saved_model.nested_structure_coder import encode_structure
from tensorflow.python.util.nest import flatten_with_joined_string_paths
from tensorflow_datasets import features as f

Step = collections.namedtuple("Step", "observation action info")
RANDOM = np.random.default_rng(0)


def test_the_spec_of_tf_agents(mount, tmp_path):
    types = ["float16", "float32", "float64", "uint8", "int8", "uint16", "int16", "int32", "int64"]
    observation = {name: RANDOM.integers(0, 100, (2, 3)).astype(name) for name in types}
    observation["camera"] = RANDOM.integers(0, 256, (8, 16, 3), dtype=np.uint8)
    step = Step(observation, [np.array(3, np.int32), (np.array(0.5, np.float32),)], ())
    spec = tf.nest.map_structure(lambda value: BoundedTensorSpec(value.shape, value.dtype, 0, 100), step)
    spec.observation["int8"] = tf.TensorSpec((2, 3), tf.int8)

    arrays = dict(flatten_with_joined_string_paths(step))
    is_listed = {key: value.dtype in (np.float32, np.int64) for key, value in arrays.items()}
    stored = {key: value.ravel() if is_listed[key] else [value.tobytes()] for key, value in arrays.items()}
    jpeg = io.BytesIO()
    Image.fromarray(arrays.pop("observation/camera")).save(jpeg, "JPEG")
    write(tmp_path / "run/a.tfrecord", [example(stored | {"observation/camera": [jpeg.getvalue()]})] * 2)
    write(tmp_path / "run/a.tfrecord.spec", [encode_structure(spec).SerializeToString()])

    dataset = mount(tmp_path / "run")
    for key, value in arrays.items():
        shown = np.load(dataset / f"records/1/{key}.npy")
        assert (shown.dtype, shown.shape) == (value.dtype, value.shape)
        same(np.load(dataset / f"arrays/{key}.npy"), np.stack([value, value]))
    same_pixels(np.load(dataset / "records/0/observation/camera.npy"), jpeg.getvalue())
    subprocess.run(["tfr", "check", tmp_path / "run"], check=True)


def samples_of(path):
    with wave.open(io.BytesIO(path.read_bytes())) as file:
        assert file.getframerate() == 8000
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2")
        return samples.reshape(-1, file.getnchannels()).squeeze()


@pytest.mark.parametrize("declared, shape", [((16,), (16,)), ((4,), (4,)), ((5, 2), (5, 2)), ((None,), (9,))])
def test_each_sound_of_a_sequence_is_a_wav(mount, tmp_path, declared, shape):
    clips = RANDOM.integers(-9000, 9000, (3, *shape), dtype=np.int16)
    audio = f.Audio(shape=declared, dtype=np.int16, sample_rate=8000)
    features = f.FeaturesDict({"turns": f.Sequence({"audio": audio, "speaker": np.int64})})
    payload = features.serialize_example({"turns": [{"audio": clip, "speaker": 1} for clip in clips]})
    write(tmp_path / "toy/toy-train.tfrecord-00000-of-00001", [payload])
    features.save_config(tmp_path / "toy")

    dataset = mount(tmp_path / "toy")
    same(np.load(dataset / "records/0/turns/audio.npy"), clips)
    for folder in ("records/0/turns/audio", "files/turns/audio/00000000"):
        files = sorted((dataset / folder).iterdir())
        assert [file.name for file in files] == ["0000.wav", "0001.wav", "0002.wav"]
        same(np.stack([samples_of(file) for file in files]), clips)
