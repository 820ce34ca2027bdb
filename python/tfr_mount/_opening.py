"""`open` and `open_all`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import SupportsIndex

from . import _native
from ._dataset import Dataset
from ._errors import InputError
from ._handle import Handle
from ._recipe import (
    Path,
    Recipe,
    absolute,
    conditions_of,
    hints_file_of,
    hints_of,
    is_path,
    keys_of,
    rows_of,
    sample_of,
    size_of,
    sources_of,
    whole_number,
)


def open(
    source: Path | Iterable[Path],
    *,
    where: str | Iterable[str] | None = None,
    rows: Iterable[SupportsIndex] | Path | None = None,
    sample: int | float | None = None,
    seed: int | None = None,
    keys: str | Iterable[str] | None = None,
    decode: bool = True,
    resize: tuple[int, int] | None = None,
    hints: Mapping[str, str | Iterable[str]] | Path | None = None,
    guess: bool = False,
    infer: int | None = 1000,
    label_map: Path | None = None,
    image_key: str | None = None,
    class_key: str | None = None,
    proto: Path | None = None,
    message: str | None = None,
    merge: bool | None = None,
    skip_damaged: bool = False,
    cache_size: int | str | None = None,
    index_dir: Path | None = None,
    anonymous: bool = False,
) -> Dataset:
    """Opens the one dataset that a source holds. If it holds several, the error names them.

    Args:
        source: A file, a folder, a glob, `name@10`, a gs://, s3:// or https:// URL, or a list of them.
        where: Only the records for which a condition holds, or all of several, as in "label=cat" or
            ["width>=64", "caption~dog"]. They are those of `--where`, and need the scan.
        rows: Only these records, in this order: their numbers, a mask of bools, or the path of a
            file with a number or a range on each line.
        sample: Only a random share of the records, such as 0.1, or so many of them, such as 500.
        seed: Which sample is drawn. The default is 0.
        keys: Only these features, by name or glob. The others are not decoded.
        decode: False gives pictures as the bytes of their files.
        resize: Stretches pictures to (height, width).
        hints: What raw bytes or flat lists are, such as `{"feats": "float64[100,100]"}`. A path
            names a file of hints to read in place of the tfr.toml beside the data.
        guess: Takes every guess at raw bytes and flat lists as stated. `tfr guess` prints them.
        infer: How many of the first records (at most 64 MiB of them) decide which features are
            scalars. None reads all of them, once.
        label_map: Class names (.pbtxt, CSV, or a name on each line), in place of those beside the data.
        image_key: The key of the main picture.
        class_key: The key of the class of each record, or of each box.
        proto: A .proto file or a descriptor set, for records that are not Examples, or for a hint
            such as `message:NAME`.
        message: The message of `proto` that each record is.
        merge: True makes one dataset of all files, and False one of each. By default their names decide.
        skip_damaged: Leaves damaged records out and renumbers the rest. It reads everything once.
        cache_size: Memory for what is read, in bytes or as text such as "2G". The default is 256 MiB.
        index_dir: Where indexes are saved. The default is ~/.cache/tfr-mount.
        anonymous: Reads a public bucket without credentials.
    """
    datasets = open_all(
        source,
        where=where,
        rows=rows,
        sample=sample,
        seed=seed,
        keys=keys,
        decode=decode,
        resize=resize,
        hints=hints,
        guess=guess,
        infer=infer,
        label_map=label_map,
        image_key=image_key,
        class_key=class_key,
        proto=proto,
        message=message,
        merge=merge,
        skip_damaged=skip_damaged,
        cache_size=cache_size,
        index_dir=index_dir,
        anonymous=anonymous,
    )
    if len(datasets) > 1:
        names = ", ".join(repr(name) for name in datasets)
        raise InputError(
            f"the source holds {len(datasets)} datasets ({names}); open one of them, "
            "use open_all for a dict of them, or give merge=True"
        )
    return next(iter(datasets.values()))


def open_all(
    source: Path | Iterable[Path],
    *,
    where: str | Iterable[str] | None = None,
    rows: Iterable[SupportsIndex] | Path | None = None,
    sample: int | float | None = None,
    seed: int | None = None,
    keys: str | Iterable[str] | None = None,
    decode: bool = True,
    resize: tuple[int, int] | None = None,
    hints: Mapping[str, str | Iterable[str]] | Path | None = None,
    guess: bool = False,
    infer: int | None = 1000,
    label_map: Path | None = None,
    image_key: str | None = None,
    class_key: str | None = None,
    proto: Path | None = None,
    message: str | None = None,
    merge: bool | None = None,
    skip_damaged: bool = False,
    cache_size: int | str | None = None,
    index_dir: Path | None = None,
    anonymous: bool = False,
) -> dict[str, Dataset]:
    """Opens every dataset that a source holds, by name, such as `{"train": ..., "valid": ...}`.

    The arguments are those of `open`.
    """
    chosen = None if rows is None or is_path(rows) else rows_of(rows)
    recipe = Recipe(
        sources=sources_of(source),
        where=() if where is None else conditions_of(where),
        rows=None if chosen is None else chosen.packed,
        rows_file=absolute(rows) if is_path(rows) else None,
        sample=None if sample is None else sample_of(sample),
        seed=None if seed is None else whole_number("seed", seed, least=0),
        keys=None if keys is None else keys_of(keys),
        decode=bool(decode),
        resize=None if resize is None else size_of(resize),
        hints=hints_of(hints),
        hints_file=hints_file_of(hints),
        guess=bool(guess),
        infer=None if infer is None else whole_number("infer", infer, least=1),
        label_map=None if label_map is None else absolute(label_map),
        image_key=image_key,
        class_key=class_key,
        proto=None if proto is None else absolute(proto),
        message=message,
        merge=None if merge is None else bool(merge),
        skip_damaged=bool(skip_damaged),
        cache_size=None if cache_size is None else str(cache_size),
        index_dir=None if index_dir is None else absolute(index_dir),
        anonymous=bool(anonymous),
    )
    if chosen is not None and chosen.mask_length is not None:
        _require_length(recipe, chosen.mask_length)
    datasets = {}
    # The datasets share their warnings, and each is given once.
    warned: set[str] = set()
    for reader in _native.open_readers(recipe):
        if recipe.keys is not None:
            # A mistyped key should fail here, and not in a worker.
            reader.schema()
        handle = Handle.opened(recipe, reader, warned)
        handle.warn()
        datasets[reader.name] = Dataset(handle)
    return datasets


def _require_length(recipe: Recipe, mask_length: int) -> None:
    """A mask that was made for other data would pick wrong records without a word."""
    whole = replace(recipe, rows=None, where=(), sample=None, seed=None)
    for reader in _native.open_readers(whole):
        length = reader.length()
        if length != mask_length:
            raise InputError(f"rows is a mask of {mask_length:,} bools, but the data has {length:,} records")
