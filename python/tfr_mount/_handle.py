"""A dataset's native reader, which each process has to open for itself.

A forked child inherits the parent's locks but none of its threads, so it must not touch the
parent's reader at all. A spawned child gets only a pickle. Both open the sources anew, which loads
the index that the parent saved, and check that they have found the same data.
"""

import os
import sys
import warnings
import weakref
from dataclasses import dataclass
from typing import Any

from . import _native
from ._errors import DataWarning, ReadError
from ._recipe import Recipe


@dataclass(frozen=True)
class ByStep:
    """Says that the rows are steps, and of which keys."""

    prefix: str | None

    def describe(self) -> str:
        return ".steps()" if self.prefix is None else f".steps({self.prefix!r})"


class Handle:
    def __init__(self, recipe: Recipe, name: str, identity: str, by_step: ByStep | None = None) -> None:
        self.by_step = by_step
        self.recipe = recipe
        self.name = name
        self._identity = identity
        self._warned: set[str] = set()
        # None until this process has opened it.
        self.open_reader: _native.Reader | None = None
        _all_handles.add(self)

    @classmethod
    def opened(cls, recipe: Recipe, reader: _native.Reader, warned: set[str]) -> "Handle":
        handle = cls(recipe, reader.name, reader.identity)
        handle._warned = warned
        handle.open_reader = reader
        return handle

    def steps(self, prefix: str | None) -> "Handle":
        """It shares this reader's files and cache."""
        handle = Handle(self.recipe, self.name, self._identity, ByStep(prefix))
        handle._warned = self._warned
        handle.open_reader = self.reader().steps(prefix)
        return handle

    def reader(self) -> _native.Reader:
        # With no lock, which a child could inherit. Threads that race here each open it, and one wins.
        if self.open_reader is None:
            self.open_reader = self._reopen()
        return self.open_reader

    def warn(self) -> None:
        """Gives the warnings that are new, as coming from the first caller outside this package."""
        for warning in self.reader().warnings():
            if warning not in self._warned:
                self._warned.add(warning)
                warnings.warn(warning, DataWarning, stacklevel=_frames_in_this_package())

    def __reduce__(self) -> tuple[Any, ...]:
        # That saves the index, so that no worker has to build it.
        self.reader().length()
        return Handle, (self.recipe, self.name, self._identity, self.by_step)

    def _reopen(self) -> _native.Reader:
        for reader in _native.open_readers(self.recipe):
            if reader.name == self.name and reader.identity == self._identity:
                return reader if self.by_step is None else reader.steps(self.by_step.prefix)
        raise ReadError(f"{self.name}: its files have changed since it was opened; open it again")


def _forget_inherited_readers() -> None:
    for handle in list(_all_handles):
        handle.open_reader = None


_all_handles: weakref.WeakSet[Handle] = weakref.WeakSet()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_inherited_readers)


def _frames_in_this_package() -> int:
    frames = 1
    frame = sys._getframe(1)
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        frames += 1
        frame = frame.f_back
    return frames
