"""A dataset as HTML, for a notebook.

Styles are inline, because some notebooks drop style sheets. Text keeps the page's colour, and lines
are a translucent grey, so it suits light and dark themes alike.
"""

import base64
import html
from typing import Any

from ._errors import Error
from ._handle import Handle

MOST_KEYS = 60
MOST_PROBLEMS = 3
NAME_WIDTH = 100
PROBLEM_WIDTH = 600

LINE = "1px solid rgba(128,128,128,.35)"
CELL = f"text-align:left;padding:2px 16px 2px 0;border-bottom:{LINE}"
CODE = "font-family:monospace;white-space:pre-wrap;overflow-wrap:anywhere"
FAINT = "opacity:.7"
PICTURE = "display:block;margin:0;width:96px;height:96px;object-fit:contain;image-rendering:pixelated"


def as_html(handle: Handle) -> str:
    try:
        preview = handle.reader().preview()
    except Error as error:
        parts = [_heading(handle, None), _problems([str(error)])]
    else:
        parts = [
            _heading(handle, preview["rows"]),
            _keys(preview["schema"]),
            _sheets(preview["thumbnails"]),
            _problems(preview["problems"]),
        ]
    # Without these classes, Jupyter would typeset what lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _heading(handle: Handle, rows: int | None) -> str:
    noun = "record" if handle.by_step is None else "step"
    count = f"{noun}s not counted yet" if rows is None else _counted(rows, noun)
    return (
        f'<div style="margin-bottom:6px"><b>{_text(handle.name, NAME_WIDTH)}</b> '
        f'<span style="{FAINT}">tfr_mount.Dataset, {count}</span></div>'
    )


def _keys(schema: dict[str, dict[str, Any]]) -> str:
    if not schema:
        return f'<div style="{FAINT}">No keys</div>'
    titles = "".join(f'<th style="{CELL}">{title}</th>' for title in ("key", "type", "stored shape"))
    rows = [f"<tr>{titles}</tr>"]
    for name, feature in list(schema.items())[:MOST_KEYS]:
        rows.append(
            f'<tr><td style="{CELL};{CODE}">{_text(name, NAME_WIDTH)}</td>'
            f'<td style="{CELL}">{_type(feature)}</td><td style="{CELL}">{_shape(feature)}</td></tr>'
        )
    table = f'<table style="border-collapse:collapse;margin:0;color:inherit">{"".join(rows)}</table>'
    if len(schema) <= MOST_KEYS:
        return table
    rest = _counted(len(schema) - MOST_KEYS, "more key")
    return f'{table}<div style="{FAINT}">and {rest}, which .schema lists</div>'


def _type(feature: dict[str, Any]) -> str:
    if feature["dtype"] is None:
        name = str(feature["content"])
    elif feature["content"] == "picture":
        name = f"picture, {feature['dtype']}"
    else:
        name = str(feature["dtype"])
    return f"{name}, optional" if feature["is_optional"] else name


def _shape(feature: dict[str, Any]) -> str:
    if feature["shape"]:
        return str(tuple(feature["shape"]))
    return "scalar" if feature["is_scalar"] else "list"


def _sheets(thumbnails: list[dict[str, Any]]) -> str:
    figures: dict[str, list[str]] = {}
    for thumbnail in thumbnails:
        figures.setdefault(thumbnail["column"], []).append(_figure(thumbnail["row"], thumbnail["png"]))
    sheets = []
    for name, of_column in figures.items():
        sheets.append(
            f'<div style="margin:10px 0 4px;{CODE}">{_text(name, NAME_WIDTH)}</div>'
            f'<div style="display:flex;flex-wrap:wrap;gap:6px">{"".join(of_column)}</div>'
        )
    return "".join(sheets)


def _figure(row: int, png: bytes) -> str:
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return (
        f'<div><img src="{source}" alt="row {row}" style="{PICTURE};border:{LINE}">'
        f'<div style="text-align:center;font-size:smaller;{FAINT}">{row}</div></div>'
    )


def _problems(problems: list[str]) -> str:
    lines = [_text(problem, PROBLEM_WIDTH) for problem in problems[:MOST_PROBLEMS]]
    if len(problems) > MOST_PROBLEMS:
        lines.append(f"and {_counted(len(problems) - MOST_PROBLEMS, 'more problem')}")
    style = "margin-top:6px;padding-left:8px;border-left:3px solid #d9822b;overflow-wrap:anywhere"
    return "".join(f'<div style="{style}">{line}</div>' for line in lines)


def _counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def _text(text: str, width: int) -> str:
    """Text from the data, which must neither become markup nor hide or reorder anything."""
    shown = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text[:width])
    return html.escape(shown if len(text) <= width else f"{shown}…")
