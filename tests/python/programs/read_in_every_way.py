"""Reads each file of a folder in every way, and prints each outcome. Only our own errors may occur."""

import sys
from pathlib import Path

import tfr_mount as tfr


def attempt(read, *arguments, **options):
    try:
        result = read(*arguments, **options)
    except tfr.Error as error:
        # The bare base class stands for a fault of ours, such as a panic that was caught.
        if type(error) is tfr.Error:
            raise
        print(type(error).__name__)
        return None
    print("read")
    return result


def read_everything(ds):
    for row in range(len(ds)):
        attempt(ds.__getitem__, row)
        attempt(ds.raw.__getitem__, row)
    for key in ds.schema:
        attempt(ds.__getitem__, key)
    attempt(list, ds.batches(2, shuffle=0))


for path in Path(sys.argv[1]).iterdir():
    print(path, file=sys.stderr)
    for options in ({"infer": 1}, {"resize": (3, 5), "skip_damaged": True}):
        ds = attempt(tfr.open, path, **options)
        if ds is not None:
            attempt(read_everything, ds)
