"""Ordinary tools on every view, the examples, and a real S3 server."""

import io
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from reference import ROOT, SAMPLE, check_dataset, need, read, same, values


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_rsync_file_jq_and_imagemagick(mount, tmp_path):
    need("rsync", "file", "jq", "identify")
    dataset = mount(SAMPLE / "test")
    run("rsync", "-a", f"{dataset}/", tmp_path / "copy")
    run("diff", "-r", "--no-dereference", dataset, tmp_path / "copy")
    assert run("rsync", "-ai", f"{dataset}/", tmp_path / "copy") == ""
    for pattern, kind in [
        ("*.jpg", "JPEG image"),
        ("*.png", "PNG image"),
        ("*.npy", "NumPy"),
        ("*.json", ""),
    ]:
        files = run("find", dataset, "-type", "f", "-name", pattern).split()
        assert files and all(line.startswith(kind) for line in run("file", "-b", *files).splitlines())
        if kind.endswith("image"):
            run("identify", "-regard-warnings", *files)
            whole = [file for file in files if "/crops/" not in file]
            assert set(run("identify", "-format", "%wx%h\n", *whole).split()) == {"224x160"}
    assert len(run("jq", "-c", "type", *files).split()) == len(files)


def test_a_viewer_steps_through_the_pictures(mount):
    need("xvfb-run", "xauth", "feh")
    for folder in ("image/encoded", "annotated"):
        pictures = mount(SAMPLE / "test") / "files" / folder
        show = [
            "feh",
            "--slideshow-delay",
            "0.1",
            "--on-last-slide",
            "quit",
            "--info",
            "echo %n %wx%h >&2",
            pictures,
        ]
        viewer = subprocess.run(
            ["xvfb-run", "-a", "sh", "-c", '"$@" 2>&1', "sh", *show],
            capture_output=True,
            text=True,
            timeout=120,
            check=True,
        )
        assert set(viewer.stdout.splitlines()) == {f"{name} 224x160" for name in os.listdir(pictures)}


def test_the_examples(mount):
    need("jq")
    root = mount(SAMPLE)
    assert "Test accuracy: 100%" in run(sys.executable, ROOT / "examples/classify.py", root)
    assert run(sys.executable, ROOT / "examples/ragged_labels.py", root / "test").startswith(
        "record 0: circle"
    )
    assert "4 records of class 2" in run(ROOT / "examples/browse.sh", root / "test")


@pytest.fixture
def bucket(tmp_path):
    """rclone's S3 server on loopback with the sample in it, and an environment that knows only it."""
    need("rclone")
    for number, split in enumerate(("train", "valid", "test")):
        (tmp_path / "s3/bucket/shapes").mkdir(parents=True, exist_ok=True)
        shutil.copy(
            SAMPLE / split / "shapes.tfrecord", tmp_path / f"s3/bucket/shapes/all-{number:05}-of-00003"
        )
    shutil.copy(SAMPLE / "test/shapes_label_map.pbtxt", tmp_path / "s3/bucket/shapes")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{address[1]}",
    }
    serve = [
        "rclone",
        "serve",
        "s3",
        tmp_path / "s3",
        "--addr",
        f"127.0.0.1:{address[1]}",
        "--auth-key",
        "made-up-id,made-up-secret",
    ]
    with subprocess.Popen(serve, env=env) as server:
        for _ in range(300):
            with socket.socket() as probe:
                if probe.connect_ex(address) == 0:
                    break
            time.sleep(0.1)
        yield env | {"AWS_ACCESS_KEY_ID": "made-up-id", "AWS_SECRET_ACCESS_KEY": "made-up-secret"}
        server.terminate()


def test_a_real_s3_server(mount, bucket, tmp_path):
    payloads = [
        payload
        for split in ("train", "valid", "test")
        for payload in read(SAMPLE / split / "shapes.tfrecord")
    ]
    dataset = mount("s3://bucket/shapes/", env=bucket)
    check_dataset(dataset, payloads)
    assert "(circle)" in (dataset / "records/0/record.txt").read_text()
    wrong = bucket | {"AWS_SECRET_ACCESS_KEY": "another-secret"}
    refused = subprocess.run(
        ["tfr", "count", "s3://bucket/shapes/"], env=wrong, capture_output=True, text=True, check=False
    )
    assert (refused.returncode, "access denied" in refused.stderr, "secret" in refused.stderr) == (
        2,
        True,
        False,
    )


def run_on_ray(example, *arguments):
    # Ray asks cloud metadata addresses where it is, whatever it is told, so it gets a network of its own.
    need("unshare", "ip")
    isolated = ["unshare", "--net", "--map-root-user", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
    return run(*isolated, sys.executable, ROOT / "examples" / example, "--local", *arguments)


def test_ray_indexes_a_shard_in_each_task(mount, tmp_path):
    run_on_ray("index_with_ray.py", tmp_path / "shared", *SAMPLE.glob("*/shapes.tfrecord"))
    root = mount(SAMPLE, "--index-dir", tmp_path / "shared")
    same(np.load(root / "train/arrays/image/class/label.npy"), [1, 2, 3] * 20)
    assert json.loads(run("tfr", "status", root, "--json"))["source_bytes_read"] < 5000


def test_ray_workers_each_read_a_share():
    output = run_on_ray("read_with_ray.py", "--workers", "3", SAMPLE / "train")
    pictures_by_process = dict(re.findall(r"Process (\d+) read (\d+) pictures", output))
    assert list(pictures_by_process.values()) == ["20", "20", "20"]

    pictures = []
    for payload in read(SAMPLE / "train/shapes.tfrecord"):
        file = values(tf.train.Example.FromString(payload).features.feature["image/encoded"])[0]
        pictures.append(Image.open(io.BytesIO(file)))
    colour = [float(level) for level in re.search("Mean colour: (.*)", output)[1].split()]
    assert colour == pytest.approx(np.stack(pictures).mean(axis=(0, 1, 2)), abs=0.5)
