"""Linux's parent-death signal. A hung child would not notice by itself that its parent is gone."""

import ctypes
import signal
from contextlib import suppress

_PR_SET_PDEATHSIG = 1


def die_with_parent() -> None:
    with suppress(AttributeError):  # Other systems have no prctl.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
