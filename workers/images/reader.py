"""Bytes for Pillow, which walks a file's parts in Python however many there are."""

import io


class BoundedReader(io.BytesIO):
    """Seems to end after so many reads, so that countless tiny parts cannot hold up a process."""

    def __init__(self, data: bytes, reads: int) -> None:
        super().__init__(data)
        self._reads_left = reads

    def read(self, size: int | None = -1, /) -> bytes:
        self._reads_left -= 1
        return super().read(size) if self._reads_left >= 0 else b""
