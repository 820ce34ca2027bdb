"""The exceptions. Each says in one line which file is meant, the cause, and what to do."""


class Error(Exception):
    """The base of all errors of this package."""

    __module__ = "tfr_mount"


class DamagedRecord(Error):
    """A record fails its checksum, or a value in it does not decode. Other records can still be read."""

    __module__ = "tfr_mount"


class InputError(Error, ValueError):
    """The sources or the arguments cannot be used, or a record contradicts the first records."""

    __module__ = "tfr_mount"


class ReadError(Error, OSError):
    """Reading failed, or a file changed while it was open."""

    __module__ = "tfr_mount"


class NoSuchRow(Error, IndexError):
    """An index lies outside the dataset."""

    __module__ = "tfr_mount"


class NoSuchKey(Error, KeyError):
    """No feature has this name. The message offers the nearest."""

    __module__ = "tfr_mount"

    def __str__(self) -> str:
        # KeyError would show the sentence in quotes, as if it were the key.
        return Exception.__str__(self)


class DataWarning(UserWarning):
    """Something is amiss that does not stop the reading, such as a missing shard."""

    __module__ = "tfr_mount"
