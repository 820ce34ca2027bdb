"""The arguments of `open`, checked, in a form that means the same in another process."""

import glob
import numbers
import operator
import os
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, SupportsIndex, TypeGuard

from . import _native
from ._errors import InputError

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]

LONGEST_SIDE = 1 << 16
# These change no value, so they are no part of what a dataset is.
_RESOURCES = ("cache_size", "index_dir", "anonymous")


@dataclass(frozen=True)
class Recipe:
    """The native code reads these fields by name."""

    sources: tuple[str, ...]
    where: tuple[str, ...] = ()
    # Eight bytes for each, which keeps a million of them quick to pickle.
    rows: bytes | None = None
    rows_file: str | None = None
    sample: str | None = None
    seed: int | None = None
    keys: tuple[str, ...] | None = None
    decode: bool = True
    resize: tuple[int, int] | None = None
    hints: tuple[str, ...] = ()
    hints_file: str | None = None
    guess: bool = False
    infer: int | None = 1000
    label_map: str | None = None
    image_key: str | None = None
    class_key: str | None = None
    proto: str | None = None
    message: str | None = None
    merge: bool | None = None
    skip_damaged: bool = False
    cache_size: str | None = None
    index_dir: str | None = None
    anonymous: bool = False

    def __post_init__(self) -> None:
        if self.resize is not None and not self.decode:
            raise InputError("resize needs the pixels, so it cannot go with decode=False")
        for name in ("image_key", "class_key", "message"):
            if not isinstance(getattr(self, name), str | None):
                raise InputError(f"{name} must be a str, not {getattr(self, name)!r}")

    def describe(self) -> str:
        """The arguments that are not the defaults. It is the same in every run, and holds no secret."""
        parts = [repr([_without_secrets(source) for source in self.sources])]
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name in ("hints_file", "label_map", "proto") and value is not None:
                value = _without_secrets(value)
            if field.name == "rows" and value is not None:
                value = f"{len(value) // 8} with the CRC {zlib.crc32(value):08x}"
            if field.name not in ("sources", *_RESOURCES) and value != field.default:
                parts.append(f"{field.name}={value!r}")
        return ", ".join(parts)


def sources_of(source: Path | Iterable[Path]) -> tuple[str, ...]:
    if isinstance(source, str | bytes | os.PathLike):
        return (absolute(source),)
    if not isinstance(source, Iterable):
        raise InputError(f"the source must be a path, a URL or a list of them, not {type(source).__name__}")
    return tuple(absolute(each) for each in source)


def absolute(path: Path) -> str:
    """A worker may have another working folder."""
    if not isinstance(path, str | bytes | os.PathLike):
        raise InputError(f"a path or a URL was expected, not {type(path).__name__}")
    text = os.fsdecode(path)
    if not text:
        raise InputError("a path is empty")
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        raise InputError(f"{text!a} holds a character that no path can") from None
    if "://" in text:
        return text
    text = os.path.expanduser(text)
    if os.path.isabs(text):
        return text
    is_glob = glob.escape(text) != text and not os.path.exists(text)
    return os.path.join(glob.escape(os.getcwd()) if is_glob else os.getcwd(), text)


def is_path(value: object) -> TypeGuard[Path]:
    return isinstance(value, str | bytes | os.PathLike)


def conditions_of(where: str | Iterable[str]) -> tuple[str, ...]:
    refusal = "where must be a condition or a list of them, as in where='label=cat'"
    if isinstance(where, Mapping):
        raise InputError(refusal)
    return _one_or_more_texts(where, refusal)


@dataclass(frozen=True)
class ChosenRows:
    packed: bytes
    # None if they were given as numbers.
    mask_length: int | None


def rows_of(rows: Any) -> ChosenRows:
    # The commands import this module too, and must start without numpy and its threads.
    import numpy as np

    refusal = "rows must be record numbers from 0, a mask of bools, or the path of a file"
    if not isinstance(rows, Iterable):
        raise InputError(refusal)
    try:
        array = np.asarray(rows if hasattr(rows, "__array__") else list(rows))
    except ValueError:
        raise InputError(refusal) from None
    mask_length = None
    if array.ndim == 1 and array.dtype == bool:
        mask_length = len(array)
        array = np.flatnonzero(array)
    if array.ndim != 1 or (array.size > 0 and (array.dtype.kind not in "iu" or array.min() < 0)):
        raise InputError(refusal)
    return ChosenRows(array.astype("<u8").tobytes(), mask_length)


def sample_of(sample: object) -> str:
    """As the commands take it, where 1 is one record and 1.0 is all."""
    if isinstance(sample, bool) or not isinstance(sample, numbers.Real):
        raise InputError(f"sample must be a share such as 0.1 or a count such as 500, not {sample!r}")
    return str(int(sample)) if isinstance(sample, numbers.Integral) else repr(float(sample))


def keys_of(keys: str | Iterable[str]) -> tuple[str, ...]:
    return _one_or_more_texts(keys, "keys must be names or globs, as in keys=['label', 'image/*']")


def hints_file_of(hints: Mapping[str, str | Iterable[str]] | Path | None) -> str | None:
    """A text such as "feats=float64[100,100]" is a mistaken hint, and no path."""
    if not isinstance(hints, str | bytes | os.PathLike):
        return None
    path = absolute(hints)
    is_a_hint = "=" in os.path.basename(path) and "://" not in path and not os.path.exists(path)
    return None if is_a_hint else path


def hints_of(hints: Mapping[str, str | Iterable[str]] | Path | None) -> tuple[str, ...]:
    if hints is None or hints_file_of(hints) is not None:
        return ()
    refusal = "hints must be a dict of texts, as in hints={'feats': 'float64[100,100]'}, or a file's path"
    if not isinstance(hints, Mapping):
        raise InputError(refusal)
    pairs = []
    for key, specs in hints.items():
        for spec in _one_or_more_texts(specs, refusal):
            pairs.append(f"{key}={spec}")
    return tuple(pairs)


def _one_or_more_texts(texts: str | Iterable[str], refusal: str) -> tuple[str, ...]:
    is_one = isinstance(texts, str) or not isinstance(texts, Iterable)
    listed: tuple[Any, ...] = (texts,) if is_one else tuple(texts)
    if not all(isinstance(text, str) for text in listed):
        raise InputError(refusal)
    return listed


def size_of(resize: Iterable[SupportsIndex]) -> tuple[int, int]:
    sides = list(resize) if isinstance(resize, Iterable) else []
    if len(sides) != 2:
        raise InputError(f"resize must be (height, width), as in resize=(224, 224), not {resize!r}")
    height = whole_number("the height of resize", sides[0], least=1, most=LONGEST_SIDE)
    width = whole_number("the width of resize", sides[1], least=1, most=LONGEST_SIDE)
    return height, width


def whole_number(what: str, value: SupportsIndex, least: int, most: int = 2**63 - 1) -> int:
    if not isinstance(value, SupportsIndex):
        raise InputError(f"{what} must be a whole number, not {value!r}")
    number = operator.index(value)
    if number < least:
        raise InputError(f"{what} must be at least {least}, not {number}")
    if number > most:
        raise InputError(f"{what} must be at most {most}, not {number}")
    return number


def _without_secrets(source: str) -> str:
    # A local path may hold bytes that are no text.
    return _native.without_secrets(source) if "://" in source else source
