"""The manual's examples run, and give what their comments say."""

import os
import re
import shlex
import subprocess
import sys

import pytest
from manual import PAGES, ROOT, blocks, programs
from reference import SAMPLE, need

PROGRAMS = programs(with_torch=False)


@pytest.mark.parametrize("page", PROGRAMS)
def test_the_python_of_a_page(page, mount, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "mnt").symlink_to(mount(SAMPLE))
    subprocess.run([sys.executable, "-c", PROGRAMS[page]], cwd=tmp_path, check=True, timeout=600)


def test_the_commands_of_the_viewer():
    need("curl")
    serve, curl = blocks("docs/viewing.md", "sh")
    with subprocess.Popen(shlex.split(serve), cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = server.stdout.readline()
            port, token = re.fullmatch(r"http://127.0.0.1:(\d+)/\?token=(\w+)\n", link).groups()
            command = shlex.split(curl.replace("PORT", port).replace("TOKEN", token))
            reply = subprocess.check_output(command, env={"PATH": os.environ["PATH"]}, timeout=60)
        finally:
            server.kill()
    assert reply == b"train_7.jpg\n"


def test_no_other_page_has_commands_that_nothing_runs():
    """CI itself builds, installs and runs the benchmark."""
    pages = {page for page in PAGES if blocks(page, "sh")}
    assert pages == {"README.md", "docs/installing.md", "docs/performance.md", "docs/viewing.md"}
