"""The manual's examples for PyTorch run, and give what their comments say."""

import pytest
from manual import ROOT, programs

PROGRAMS = programs(with_torch=True)


@pytest.mark.parametrize("page", PROGRAMS)
def test_the_examples_of_a_page(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    exec(PROGRAMS[page], {})
