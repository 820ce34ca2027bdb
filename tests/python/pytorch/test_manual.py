"""The Python in the README's first screen and in docs/python.md runs, and gives what its comments say."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
# An expression on a line of its own, with its value in a comment.
STATED_VALUE = re.compile(r"^(?![ #])([^=\n]+?)  # (.+)$", re.MULTILINE)


@pytest.mark.parametrize(("page", "stated_values"), [("README.md", 0), ("docs/python.md", 8)])
def test_the_examples_of_a_page(page, stated_values, monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    program, count = STATED_VALUE.subn(
        lambda found: f"assert repr({found[1]}) == {found[2]!r}", "".join(blocks)
    )
    assert count == stated_values
    exec(program, {})
