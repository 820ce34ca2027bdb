"""The commands `tfr` and `tfr-mount`, as the wheel installs them."""

import signal
import sys

from . import _native


def tfr() -> int:
    _let_ctrl_c_end_the_process()
    return _native.run_tfr(["tfr", *sys.argv[1:]])


def tfr_mount() -> int:
    _let_ctrl_c_end_the_process()
    return _native.run_tfr_mount(["tfr-mount", *sys.argv[1:]])


def _let_ctrl_c_end_the_process() -> None:
    """Python's own handler would only take note, for an interpreter that does not run again."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
