"""Python's ways of naming rows, as row numbers."""

import operator
from collections.abc import Iterable
from typing import Any

from . import _native
from ._errors import NoSuchRow

# The native code takes any number below this, and no dataset has as many rows.
MOST_ROWS = 2**63


def is_one_row(index: Any) -> bool:
    # An array of numpy or torch has __index__ whatever its shape.
    return hasattr(index, "__index__") and getattr(index, "ndim", 0) == 0


def row_number(index: Any, reader: _native.Reader) -> int:
    """Only an index from the end needs the length."""
    # A tensor of torch that holds True would pass for 1.
    if getattr(index, "ndim", None) == 0:
        index = index.item()
    if isinstance(index, bool):
        raise TypeError("True and False are no indices; for a mask, give numpy.flatnonzero(mask)")
    row = operator.index(index)
    if 0 <= row < MOST_ROWS:
        return row
    length = reader.length()
    if -length <= row < 0:
        return row + length
    # The rows may be records or steps.
    raise NoSuchRow(f"there is no row {row}: the data has {length:,}, numbered from 0")


def row_numbers(indices: Any, reader: _native.Reader) -> list[int]:
    """For a slice, or for indices in a list, an array or any other iterable."""
    if isinstance(indices, slice):
        return list(range(reader.length())[indices])
    if not isinstance(indices, Iterable) or isinstance(indices, str | bytes):
        kind = type(indices).__name__
        raise TypeError(f"an index is a number, a slice, a list of numbers or a feature's name, not {kind}")
    listed = indices.tolist() if hasattr(indices, "tolist") else indices
    return [row_number(index, reader) for index in listed]
