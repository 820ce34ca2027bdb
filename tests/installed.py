"""Tries the package and the two commands that pip has installed for this interpreter.

Run it as `python tests/installed.py`. It uses unittest, so that the environment needs to hold
nothing but the package, and a missing dependency shows.
"""

import importlib.metadata
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import unittest
from pathlib import Path

import tfr_mount

SAMPLE = Path(__file__).resolve().parents[1] / "examples/sample/test"
SCRIPTS = Path(sysconfig.get_path("scripts"))
TIMEOUT = 60
# Over a megabyte, so the command is still writing when a pipe is full.
LONG_OUTPUT = ["cat", "data", "-p", "arrays/image/encoded.npy"]
FIRST_CLASS = "mnt/records/00000000/image/object/class/text.txt"


def run(command, *arguments):
    return subprocess.run([SCRIPTS / command, *arguments], capture_output=True, text=True, timeout=TIMEOUT)


class InScratchFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, folder, ignore_errors=True)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder)
        os.environ["XDG_CACHE_HOME"] = os.path.join(folder, "cache")
        shutil.copytree(SAMPLE, "data")

    def start(self, command, *arguments):
        """Starts a command, and waits for the first byte of its output."""
        process = subprocess.Popen(
            [SCRIPTS / command, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        self.assertTrue(process.stdout.read(1))
        return process


class Package(InScratchFolder):
    def test_is_the_installed_one(self):
        self.assertEqual(Path(tfr_mount.__file__).parents[1], Path(sysconfig.get_path("platlib")))

    def test_reads_records(self):
        dataset = tfr_mount.open("data")
        self.assertEqual(len(dataset), 12)
        self.assertEqual(dataset[0]["image/filename"], "test_0.jpg")
        self.assertEqual(dataset[0]["image/encoded"].shape, (160, 224, 3))

    def test_has_one_extension_its_types_and_the_licence(self):
        files = importlib.metadata.files("tfr-mount")
        self.assertLessEqual({"py.typed", "_native.pyi", "LICENSE"}, {file.name for file in files})
        self.assertEqual(len([file for file in files if file.suffix in (".so", ".pyd")]), 1)

    def test_needs_only_numpy(self):
        self.assertEqual(importlib.metadata.requires("tfr-mount"), ["numpy"])

    def test_has_the_version_of_the_library(self):
        version = importlib.metadata.version("tfr-mount")
        self.assertEqual(tfr_mount.__version__, version)
        self.assertEqual(run("tfr", "--version").stdout, f"tfr {version}\n")


class Tfr(InScratchFolder):
    def test_counts(self):
        result = run("tfr", "count", "data")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "12\n", ""))

    def test_writes_out_an_unfinished_line(self):
        process = self.start("tfr", "cat", "data", "-p", "records/00000000/image/width.npy")
        self.assertTrue(process.stdout.read().endswith(b"\n" + (224).to_bytes(8, "little")))

    def test_damage_is_status_1(self):
        shard = Path("data/shapes.tfrecord")
        shard.write_bytes(shard.read_bytes()[:-100])
        self.assertEqual(run("tfr", "check", "data").returncode, 1)

    def test_a_wrong_source_or_option_is_status_2(self):
        for wrong in ["missing.tfrecord", "--no-such-option"]:
            result = run("tfr", "count", wrong)
            self.assertEqual(result.returncode, 2)
            self.assertIn(wrong, result.stderr)
            self.assertNotIn("Traceback", result.stderr)

    def test_a_closed_pipe_is_no_failure(self):
        process = self.start("tfr", *LONG_OUTPUT)
        process.stdout.close()
        self.assertEqual(process.wait(TIMEOUT), 0)
        self.assertEqual(process.stderr.read(), b"")

    @unittest.skipIf(sys.platform == "win32", "Ctrl-C would reach the whole console")
    def test_ctrl_c_ends_it(self):
        process = self.start("tfr", *LONG_OUTPUT)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(TIMEOUT), -signal.SIGINT)
        self.assertEqual(process.stderr.read(), b"")

    @unittest.skipIf(sys.platform == "linux", "Linux can mount")
    def test_mounting_names_what_to_use_instead(self):
        result = run("tfr-mount", "data", "mnt")
        self.assertEqual(result.returncode, 2)
        self.assertIn("tfr extract", result.stderr)


@unittest.skipUnless(sys.platform == "linux", "mounting needs Linux")
class TfrMount(InScratchFolder):
    def setUp(self):
        super().setUp()
        self.addCleanup(run, "tfr-mount", "-u", "mnt")

    def first_class(self):
        # Another process reads, because only that can be given a timeout.
        return subprocess.run(["cat", FIRST_CLASS], capture_output=True, text=True, timeout=TIMEOUT).stdout

    def is_mounted(self):
        return f" {os.getcwd()}/mnt " in Path("/proc/self/mounts").read_text()

    def test_serves_in_the_background_until_unmounted(self):
        # This returns only once the daemon has let go of the output.
        result = run("tfr-mount", "data", "mnt")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertTrue(self.is_mounted())
        self.assertEqual(self.first_class(), "circle\n")
        self.assertEqual(run("tfr-mount", "-u", "mnt").returncode, 0)
        self.assertFalse(self.is_mounted())

    def test_ctrl_c_unmounts(self):
        process = self.start("tfr-mount", "--foreground", "data", "mnt")
        self.assertEqual(self.first_class(), "circle\n")
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(TIMEOUT), 0)
        self.assertFalse(self.is_mounted())

    def test_a_failure_of_the_daemon_is_status_2(self):
        result = run("tfr-mount", "missing.tfrecord", "mnt")
        self.assertEqual(result.returncode, 2)
        self.assertEqual(result.stderr.count("\n"), 1)
        self.assertIn("missing.tfrecord", result.stderr)


if __name__ == "__main__":
    # A shell starts background jobs with Ctrl-C ignored, and the commands would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    unittest.main()
