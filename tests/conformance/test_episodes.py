"""The steps of episodes against TFDS's, TensorFlow's and the mount's."""

import numpy as np
import pytest
import tensorflow as tf
from reference import CORPUS, example, parsed_values, read, same, same_values, values, write
from tensorflow_datasets.core import features as f
from test_corpus import FILES
from test_package import check_against_tfds, check_list, needs_corpus, strings_in
from test_tfds import RNG, floats, pixels

import tfr_mount as tfr

pytestmark = pytest.mark.filterwarnings("ignore::tfr_mount.DataWarning")
SEQUENCE_FILES = [file for file, row in FILES.items() if row["message_type"] == "SequenceExample"]

# Each has its feature, and a maker of the value of step `s` in an episode of `n`.
STEP = {
    "action": (f.Tensor(shape=(7,), dtype=np.float32), lambda s, n: floats(7)),
    "gripper": (f.Tensor(shape=(1,), dtype=np.float32), lambda s, n: floats(1)),
    "pose": (f.Tensor(shape=(4, 4), dtype=np.float16), lambda s, n: floats(4, 4, dtype=np.float16)),
    "embedding": (f.Tensor(shape=(512,), dtype=np.float32), lambda s, n: floats(512)),
    "tokens": (f.Tensor(shape=(200,), dtype=np.int32), lambda s, n: pixels(200, dtype=np.int32)),
    "reward": (f.Scalar(np.float32), lambda s, n: s / 2),
    "is_last": (np.bool_, lambda s, n: s == n - 1),
    "skill": (f.ClassLabel(names=["pick", "place"]), lambda s, n: s % 2),
    "instruction": (f.Text(), lambda s, n: f"step {s}"),
    "words": (f.Tensor(shape=(2,), dtype=np.str_), lambda s, n: ["a", str(s)]),
    "observation": (
        {"camera": f.Image(shape=(16, 12, 3)), "depth": f.Image(shape=(4, 3, 1), dtype=np.float32)},
        lambda s, n: {"camera": pixels(16, 12, 3), "depth": floats(4, 3, 1)},
    ),
    "crop": (f.Image(), lambda s, n: pixels(5 + s, 5, 3)),
    "packed": (f.Tensor(shape=(20, 20), dtype=np.float32, encoding="zlib"), lambda s, n: floats(20, 20)),
    "any": (f.Tensor(shape=(None,), dtype=np.float32, encoding="bytes"), lambda s, n: floats(s + 1)),
    "contacts": (f.Sequence(f.Tensor(shape=(2,), dtype=np.int32)), lambda s, n: [[s, n]] * (s % 3)),
}


@pytest.mark.parametrize("lengths", [(3, 1, 0, 5), (1, 1), (4, 4)], ids=str)
def test_an_rlds_dataset(tmp_path, lengths):
    of_a_step = {key: feature for key, (feature, _) in STEP.items()}
    features = f.FeaturesDict({"id": np.int64, "steps": f.Dataset(of_a_step)})
    payloads = []
    for length in lengths:
        written = [{key: make(s, length) for key, (_, make) in STEP.items()} for s in range(length)]
        payloads.append(features.serialize_example({"id": length, "steps": written}))
    write(tmp_path / "robot/robot-train.tfrecord-00000-of-00001", payloads)
    features.save_config(tmp_path / "robot")
    expected = [step for payload in payloads for step in features.deserialize_example(payload)["steps"]]

    steps = tfr.open(tmp_path / "robot").steps("steps")
    assert len(steps) == sum(lengths)
    for ours, theirs in zip(steps, expected, strict=True):
        same(ours["steps/contacts/ragged_flat_values"], theirs.pop("contacts").numpy())
        check_against_tfds(ours, "steps", theirs)
        check_schema(steps.schema, ours)
    for key in ("action", "gripper", "pose", "tokens", "reward", "is_last", "packed"):
        same(steps[f"steps/{key}"], np.stack([step[key] for step in expected]))
    assert steps.class_names("steps/skill") == {0: "pick", 1: "place"}


def check_schema(schema, step):
    for key, feature in schema.items():
        if step[key] is None:
            assert feature.is_optional, key
        elif feature.shape is not None:
            array = np.asarray(step[key])
            assert array.dtype == feature.dtype, key
            assert all(a in (b, None) for a, b in zip(feature.shape, array.shape, strict=True)), key


def test_sequence_examples(tmp_path):
    def lists(length):
        return {
            "vector": [floats(100) for _ in range(length)],
            "label": [RNG.integers(-(2**62), 2**62, 1) for _ in range(length)],
            "boxes": [floats(step % 3) for step in range(length)],
            "words": [[b"word"] * (step % 2) for step in range(length)],
        }

    payloads = [example({"id": np.array([length])}, lists(length)) for length in (4, 0, 1, 7)]
    spec = {
        "vector": tf.io.FixedLenSequenceFeature([100], tf.float32),
        "label": tf.io.FixedLenSequenceFeature([], tf.int64),
        "boxes": tf.io.VarLenFeature(tf.float32),
        "words": tf.io.VarLenFeature(tf.string),
    }
    _, parsed, lengths = tf.io.parse_sequence_example(payloads, sequence_features=spec)
    places = [(episode, step) for episode, n in enumerate(lengths["label"].numpy()) for step in range(n)]

    steps = tfr.open(write(tmp_path / "clips.tfrecord.gz", payloads, "GZIP")).steps()
    assert [steps.locate(row) for row in range(len(steps))] == places
    for step, place in zip(steps, places, strict=True):
        same(step["vector"], parsed["vector"][place])
        same(np.asarray(step["label"]), parsed["label"][place])
        same(step["boxes"], parsed_values(parsed["boxes"], place))
        same_values(parsed_values(parsed["words"], place), strings_in(step["words"]))


def test_serialized_tensors_of_whole_episodes(tmp_path):
    episodes = [{"frames": pixels(n, 8, 8, 3), "state": floats(n, 5, dtype=np.float64)} for n in (3, 1, 4)]
    payloads = [
        example({f"steps/{key}": [tf.io.serialize_tensor(array).numpy()] for key, array in episode.items()})
        for episode in episodes
    ]
    steps = tfr.open(write(tmp_path / "tensors.tfrecord", payloads)).steps()
    for key in ("frames", "state"):
        same(steps[f"steps/{key}"], np.concatenate([episode[key] for episode in episodes]))


@needs_corpus
@pytest.mark.parametrize("file", SEQUENCE_FILES)
def test_real_sequence_examples(mount, file):
    expected = []
    for payload in read(CORPUS / file, FILES[file]["compression"].replace("none", "")):
        lists = tf.train.SequenceExample.FromString(payload).feature_lists.feature_list
        length = max((len(steps.feature) for steps in lists.values()), default=0)
        expected += [{key: values(lists[key].feature[s]) for key in lists} for s in range(length)]
    if not expected:
        with pytest.raises(KeyError, match="no feature lists"):
            tfr.open(CORPUS / file).steps()
        return

    steps = tfr.open(CORPUS / file).steps()
    schema = steps.schema
    for ours, theirs in zip(steps, expected, strict=True):
        assert set(ours) == set(theirs)
        check_schema(schema, ours)
        for key in ours:
            check_list(ours[key], theirs[key], schema[key].is_scalar)

    tree = mount(CORPUS / file)
    for key in schema:
        column = steps[key]
        if schema[key].content != "text":
            flat = [np.frombuffer(v, np.uint8) if isinstance(v, bytes) else np.ravel(v) for v in column]
            same(np.concatenate(flat), np.load(tree / f"arrays/{key}.values.npy").ravel())


@needs_corpus
def test_real_robot_episodes(mount):
    path = CORPUS / "bair-robot/traj_0_to_255.tfrecords"
    [payload] = read(path)
    steps = tfr.open(path, hints={"*/encoded": "uint8[64,64,3]"}).steps()
    folder = mount(path, "--as", "*/encoded=uint8[64,64,3]") / "records/0"
    spec = {
        "action": tf.io.FixedLenFeature([4], tf.float32),
        "endeffector_pos": tf.io.FixedLenFeature([3], tf.float32),
        "image_aux1/encoded": tf.io.FixedLenFeature([], tf.string),
        "image_main/encoded": tf.io.FixedLenFeature([], tf.string),
    }
    assert (len(steps), list(steps.schema)) == (30, list(spec))
    for number, step in enumerate(steps):
        check_schema(steps.schema, step)
        for key, feature in spec.items():
            [parsed] = tf.io.parse_single_example(payload, {f"{number}/{key}": feature}).values()
            if feature.dtype == tf.string:
                parsed = tf.reshape(tf.io.decode_raw(parsed, tf.uint8), (64, 64, 3))
            same(step[key], parsed)
            same(step[key], np.load(folder / f"{number}/{key}.npy"))
