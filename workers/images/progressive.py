"""Progressive JPEGs, which are decoded in several scans, each of the whole image."""

import re
from collections.abc import Collection

_MAX_SCANS = 64  # Encoders write about ten. Thousands fit in a small file, and take minutes.
_MAX_SEGMENTS = 1000
_MARKER = re.compile(rb"\xff[^\0\x01\xd0-\xd8\xff]")
_START_OF_SCAN, _END_OF_IMAGE = 0xDA, 0xD9


def without_detail(data: bytes, components: Collection[int]) -> bytes:
    """Empty the scans that give these components their detail within each block of 8 by 8.

    At an eighth of the size a block is one pixel, so the result is the same, and most of the file
    goes undecoded. The scans' headers stay: without them libjpeg would blur the image.
    """
    kept, kept_to, at, scans, emptying = [], 0, 2, 0, False
    for _ in range(_MAX_SEGMENTS):
        marker = _MARKER.search(data, at)
        if marker is None:
            raise ValueError("no end marker")
        if emptying:
            kept.append(data[kept_to:at])
            kept_to = marker.start()
        kind, start = marker[0][1], marker.end()
        if kind == _END_OF_IMAGE:
            return b"".join([*kept, data[kept_to:start]])
        at, emptying = start + int.from_bytes(data[start : start + 2]), False
        if kind == _START_OF_SCAN:
            if (scans := scans + 1) > _MAX_SCANS:
                break
            component, first_coefficient = data[start + 3], data[at - 3]
            emptying = first_coefficient > 0 and component in components
    raise ValueError("too many scans")
