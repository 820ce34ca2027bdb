"""The examples in the README and the manual. tests/suite/manual.rs runs their transcripts."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = ["README.md", *sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md"))]
# An expression on a line of its own, with its value in a comment.
STATED_VALUE = re.compile(r"^(?![ #])(.+?)  # (.+)$", re.MULTILINE)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def programs(with_torch):
    """For each page, its Python blocks that use torch or those that do not, asserting their comments."""
    by_page = {}
    for page in PAGES:
        program = "".join(block for block in blocks(page, "python") if ("torch" in block) == with_torch)
        if program:
            by_page[page] = STATED_VALUE.sub(
                lambda found: f"assert repr({found[1]}) == {found[2]!r}", program
            )
    assert by_page
    return by_page
