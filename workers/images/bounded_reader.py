"""Limits reads of an image, because Pillow loops in Python over however many chunks it has."""

import io


class BoundedReader(io.BytesIO):
    """Reports the end of the file after `max_reads` reads."""

    def __init__(self, data: bytes, max_reads: int) -> None:
        super().__init__(data)
        self._reads_left = max_reads

    def read(self, size: int | None = -1, /) -> bytes:
        self._reads_left -= 1
        return super().read(size) if self._reads_left >= 0 else b""
