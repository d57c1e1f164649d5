"""Tunes glibc's allocator for work that allocates and frees large buffers again and again."""

import ctypes
from contextlib import suppress

_M_MXFAST, _M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = 1, -1, -3
_MIN_MAPPED_BYTES = 8 << 20  # A larger buffer is returned to the system as soon as it is freed.


def reuse_freed_memory(max_free_bytes: int = 16 << 20) -> None:
    """Keep some freed memory. Otherwise each page's or image's buffers are page-faulted again."""
    with suppress(AttributeError):  # Other C libraries have no such function.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _MIN_MAPPED_BYTES)
        mallopt(_M_TRIM_THRESHOLD, max_free_bytes)
        mallopt(_M_MXFAST, 0)  # Each large allocation would have to merge the fast bins first.
