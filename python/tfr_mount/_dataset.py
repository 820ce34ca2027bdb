"""A dataset: rows by number, and features by name."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

from ._batches import Batches
from ._errors import InputError
from ._handle import Handle
from ._indices import is_one_row, row_number, row_numbers
from ._notebook import as_html
from ._recipe import whole_number
from ._viewer import Viewer

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True)
class Feature:
    """A feature as the first records have it, before any resizing.

    Attributes:
        content: "numbers", "text", "picture", "array", "file", "strings", "bytes" or "mixed".
        dtype: The type of its numbers or pixels.
        shape: Its shape in one row, with None for a dimension that varies.
        is_scalar: A row has one number, text, bytes value, picture or tensor, and not a list of them.
        is_optional: Some rows lack it, and have None.
    """

    content: str
    dtype: np.dtype[Any] | None
    shape: tuple[int | None, ...] | None
    is_scalar: bool
    is_optional: bool


class Dataset:
    """The records of a TFRecord dataset. `tfr_mount.open` makes one.

    It works as a map-style dataset of PyTorch and as a source of Grain. It may be read from many
    threads, and may be pickled or inherited by a fork. Every record's checksums are verified.
    """

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    @property
    def name(self) -> str:
        """Its name among the datasets of its source, such as "train"."""
        return self._handle.name

    def __len__(self) -> int:
        """The number of rows. The first call indexes the files, and saves the index for later runs."""
        length = self._handle.reader().length()
        self._handle.warn()
        return length

    @overload
    def __getitem__(self, index: str) -> Any: ...

    @overload
    def __getitem__(self, index: SupportsIndex | slice | Iterable[SupportsIndex]) -> dict[str, Any]: ...

    def __getitem__(self, index: Any) -> Any:
        """One row, some rows, or one feature of all rows.

        `ds[7]` is a dict of that row's values. `ds[[3, 9, 4]]` and `ds[10:20]` are a dict of columns,
        and `ds["label"]` is one column of all rows. A column is one array where its rows agree in
        shape, and otherwise a list.
        """
        # For small records, the general way below would be a tenth of the time.
        reader = self._handle.open_reader
        if reader is not None and type(index) is int:
            try:
                return reader[index]
            except OverflowError:
                pass  # It counts from the end, or is far too large.

        reader = self._handle.reader()
        if is_one_row(index):
            return reader[row_number(index, reader)]
        if isinstance(index, str):
            return reader.whole_column(index)
        return reader.columns(row_numbers(index, reader))

    def __getitems__(self, indices: Iterable[SupportsIndex]) -> list[dict[str, Any]]:
        """Some rows, as a dict each. PyTorch's DataLoader calls this for a batch."""
        reader = self._handle.reader().sharing_cores(_data_loader_workers())
        return reader.rows(row_numbers(indices, reader))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each row in order. `batches` is many times faster."""
        for row in range(len(self)):
            yield self[row]

    def __contains__(self, name: object) -> bool:
        """Whether the schema has a feature of this name."""
        return name in self.schema

    @property
    def raw(self) -> RawRecords:
        """The records as they are stored: `ds.raw[7]` is the serialized message, as bytes."""
        if self._handle.by_step is not None:
            raise InputError("a step is no record; take raw of the episodes, and locate(row) to find one")
        return RawRecords(self._handle)

    @property
    def source_rows(self) -> np.ndarray[Any, np.dtype[np.int64]]:
        """For each row, the number that it has without `where`, `rows` and `sample`."""
        if self._handle.by_step is not None:
            raise InputError("a step is no record; take source_rows of the episodes, and locate(row)")
        import numpy as np

        return np.array(self._handle.reader().source_rows(), np.int64)

    @property
    def schema(self) -> dict[str, Feature]:
        """The features by name, as the first records have them."""
        schema = {}
        for name, fields in self._handle.reader().schema().items():
            shape = fields.pop("shape")
            schema[name] = Feature(shape=None if shape is None else tuple(shape), **fields)
        return schema

    def class_names(self, key: str) -> dict[int, str]:
        """The names of a feature's classes, by their ids. It is empty if nothing names them.

        They come from a label map or from TFDS's metadata. Failing those they come from the class
        text in the records, all of which are then read once.
        """
        return self._handle.reader().class_names(key)

    def steps(self, prefix: str | None = None) -> Dataset:
        """A dataset whose rows are the steps of all episodes, in order.

        Counting them reads every record once, and is saved for later runs. Each process verifies an
        episode whole at its first use; after that a step reads about its own bytes.

        Args:
            prefix: The steps are the feature lists under it or, if there are none, the features
                under it, as RLDS stores them. Keys with a number after it, as in "0/action", lose
                the number. None is all feature lists, or else "steps", or else such numbered keys.
        """
        if prefix is not None and not isinstance(prefix, str):
            raise InputError(f"the prefix must be a str, as in steps('steps'), not {prefix!r}")
        if self._handle.by_step is not None:
            raise InputError("the rows are steps already")
        handle = self._handle.steps(prefix)
        # Counts them, so that a mistake shows here and no worker has to scan.
        handle.reader().schema()
        handle.warn()
        return Dataset(handle)

    def locate(self, row: SupportsIndex) -> tuple[int, int]:
        """Where a row of `steps` comes from: the row of its episode, and its step in that episode."""
        reader = self._handle.reader()
        return reader.locate(row_number(row, reader))

    def batches(
        self,
        size: int,
        *,
        shuffle: int | bool | None = None,
        shard: tuple[int, int] = (0, 1),
        start: int = 0,
        drop_last: bool = False,
        prefetch: int = 2,
    ) -> Batches:
        """One pass over the rows, as dicts of columns that other threads make ahead.

        Args:
            size: The rows in a batch. The last batch may have fewer.
            shuffle: A seed, which fixes the order; give the number of the epoch. None keeps the rows
                in order, and True draws a seed.
            shard: (rank, world). The ranks of a world get every row exactly once between them.
            start: The number of batches to skip, to resume a pass at its `position`. They are not read.
            drop_last: Gives only full batches, and as many of them to every rank.
            prefetch: How many batches are made ahead.
        """
        # These may take long the first time, and only the caller's own thread can say how far they are.
        len(self)
        self._handle.reader().schema()
        return Batches(self._handle, size, shuffle, shard, start, drop_last, prefetch)

    def show(self, *, height: int = 640, port: int = 0, host: str = "127.0.0.1") -> Viewer:
        """Starts the viewer of `tfr serve`. As the last line of a notebook's cell, it shows in a frame.

        Elsewhere, open the result's `url` in a browser. It shows whole records with all their keys,
        so of `steps` it shows the episodes.

        Args:
            height: That of the frame, in pixels.
            port: The port to listen on. The default is a free one.
            host: The address to listen on. With "0.0.0.0", other machines can connect.
        """
        height = whole_number("height", height, least=1)
        port = whole_number("port", port, least=0, most=65535)
        return Viewer(self._handle.reader().serve(self._handle.recipe, host, port), height)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """All rows as a table: `pyarrow.table(ds)`, `polars.DataFrame(ds)`, `duckdb.sql("from ds")`.

        The first column, `_record`, is the row number; a key of that name becomes `_record~2`. An
        absent key is null, and a tensor is nested lists. Pictures are the bytes of their files
        whatever `decode` and `resize` say, and `ds[row]` has their pixels. A feature with no one type
        or number of axes, and a tensor of strings, is given as it is stored. float16 becomes float32,
        and a complex number a pair.

        The first records fix the types. A later record with another key or type ends the reading
        with an error, which `infer=None` avoids. Readers do not say which columns they want, so
        choose them with `keys`. `requested_schema` is ignored, as the protocol allows.
        """
        stream = self._handle.reader().arrow_stream()
        self._handle.warn()
        return stream

    def _repr_html_(self) -> str:
        """The keys and the first pictures, for a notebook. It reads a few megabytes of the first records."""
        return as_html(self._handle)

    def __repr__(self) -> str:
        """It reads nothing and is the same in every run, because Grain's checkpoints compare it."""
        records = f"tfr_mount.Dataset({self.name!r}, {self._handle.recipe.describe()})"
        return records if self._handle.by_step is None else records + self._handle.by_step.describe()


def _data_loader_workers() -> int:
    """How many workers the DataLoader has that this process works for, or else 1."""
    torch_data = sys.modules.get("torch.utils.data")
    worker = None if torch_data is None else torch_data.get_worker_info()
    return 1 if worker is None else int(worker.num_workers)


class RawRecords:
    """The serialized messages of a dataset, with their checksums verified. `Dataset.raw` gives them."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def __len__(self) -> int:
        return self._handle.reader().length()

    @overload
    def __getitem__(self, index: SupportsIndex) -> bytes: ...

    @overload
    def __getitem__(self, index: slice | Iterable[SupportsIndex]) -> list[bytes]: ...

    def __getitem__(self, index: Any) -> Any:
        """One record, or a list of some."""
        reader = self._handle.reader()
        if type(index) is int:
            try:
                return reader.payload(index)
            except OverflowError:
                pass  # It counts from the end, or is far too large.

        if is_one_row(index):
            return reader.payload(row_number(index, reader))
        return self.__getitems__(index)

    def __getitems__(self, indices: Iterable[SupportsIndex]) -> list[bytes]:
        """Some records."""
        reader = self._handle.reader()
        return reader.payloads(row_numbers(indices, reader))

    def __iter__(self) -> Iterator[bytes]:
        for row in range(len(self)):
            yield self[row]

    def __repr__(self) -> str:
        return f"{Dataset(self._handle)!r}.raw"
