"""One pass over a dataset, in batches that other threads make ahead."""

import os
from typing import Any

from ._batch_maker import BatchMaker
from ._errors import InputError
from ._handle import Handle
from ._recipe import whole_number


class Batches:
    """An iterator of dicts of columns. `Dataset.batches` makes one.

    Attributes:
        position: The number of batches given so far, those skipped by `start` included. To resume,
            give it as `start`, with the same size, seed and shard.
        seed: The seed of the order, or None if the rows are in order.
    """

    def __init__(
        self,
        handle: Handle,
        size: int,
        shuffle: int | bool | None,
        shard: tuple[int, int],
        start: int,
        drop_last: bool,
        prefetch: int,
    ) -> None:
        if not isinstance(shard, tuple | list) or len(shard) != 2:
            raise InputError(f"shard must be (rank, world), as in shard=(0, 4), not {shard!r}")
        self._handle = handle
        self._size = whole_number("the size of a batch", size, least=1)
        self._world = whole_number("the world of shard", shard[1], least=1)
        self._rank = whole_number("the rank of shard", shard[0], least=0, most=self._world - 1)
        self._prefetch = whole_number("prefetch", prefetch, least=0)
        self.position = whole_number("start", start, least=0)
        self.seed = _seed_of(shuffle, must_be_repeatable=self._world > 1 or self.position > 0)

        self._maker = self._new_maker()
        if drop_last:
            self._count = handle.reader().length() // self._world // self._size
        else:
            self._count = (self._maker.rows + self._size - 1) // self._size
        if self.position > self._count:
            raise InputError(f"start is {self.position}, but this pass has {self._count} batches")

    def __len__(self) -> int:
        """The number of batches in the whole pass."""
        return self._count

    def __iter__(self) -> "Batches":
        return self

    def __next__(self) -> dict[str, Any]:
        """A batch that fails is passed over if the iterator is asked again."""
        if self.position >= self._count:
            self.close()
            raise StopIteration
        if not self._maker.is_usable():
            self._maker = self._new_maker()
        batch = self._maker.wait_for(
            self.position, until=min(self.position + 1 + self._prefetch, self._count)
        )
        self.position += 1
        return batch.result()

    def close(self) -> None:
        """Stops the work ahead. Dropping the iterator does so too."""
        self._maker.stop()

    def _new_maker(self) -> BatchMaker:
        reader = self._handle.reader()
        order = reader.order(self.seed, self._rank, self._world)
        return BatchMaker(reader, order, self._size, self._prefetch)


def _seed_of(shuffle: int | bool | None, must_be_repeatable: bool) -> int | None:
    if shuffle is None or shuffle is False:
        return None
    if shuffle is not True:
        return whole_number("the seed of shuffle", shuffle, least=0, most=2**64 - 1)
    if must_be_repeatable:
        raise InputError("ranks and resumed passes must agree on the order; give a seed, as in shuffle=epoch")
    return int.from_bytes(os.urandom(8), "little")
