"""Read TFRecord datasets as numpy arrays, with no TensorFlow and no schema.

    import tfr_mount as tfr

    ds = tfr.open("train.tfrecord")
    ds[7]                                    # one record, as a dict
    ds["label"]                              # one feature of all records
    for batch in ds.batches(256, shuffle=0): # shuffled batches, made ahead
        ...
    polars.DataFrame(ds)                     # a table; pyarrow and DuckDB read it too

numpy is imported when the first array is made, so that the commands start without it.
"""

from ._batches import Batches
from ._dataset import Dataset, Feature, RawRecords
from ._errors import DamagedRecord, DataWarning, Error, InputError, NoSuchKey, NoSuchRow, ReadError
from ._native import VERSION as __version__
from ._opening import open, open_all
from ._viewer import Viewer

__all__ = [
    "Batches",
    "DamagedRecord",
    "DataWarning",
    "Dataset",
    "Error",
    "Feature",
    "InputError",
    "NoSuchKey",
    "NoSuchRow",
    "RawRecords",
    "ReadError",
    "Viewer",
    "__version__",
    "open",
    "open_all",
]
