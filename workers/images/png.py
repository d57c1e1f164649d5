"""A Pillow plugin that decompresses a PNG with ISA-L.

Pillow's Linux wheels use the system's zlib, which takes up to twenty times as long.
"""

from isal import isal_zlib
from PIL.PngImagePlugin import PngImageFile
from zlib_ng import zlib_ng

# Pillow stops reading when it has every pixel, so a decompression bomb costs one piece at most.
_PIECE_BYTES = 1 << 17


class FastPngFile(PngImageFile):
    """Pillow's decoder accepts only a zlib stream, so it gets one whose blocks are uncompressed."""

    def load_prepare(self) -> None:
        super().load_prepare()  # This runs for each frame, and each frame is a stream of its own.
        self._decompressor = isal_zlib.decompressobj()
        # ISA-L inflates a photograph almost twice as fast as zlib-ng, but it cannot merely store.
        self._compressor = zlib_ng.compressobj(zlib_ng.Z_NO_COMPRESSION)

    def load_read(self, read_bytes: int) -> bytes:
        decompressor = self._decompressor
        piece = decompressor.decompress(decompressor.unconsumed_tail, _PIECE_BYTES)
        while not piece:
            if decompressor.eof or not (compressed := super().load_read(read_bytes)):
                return b""  # Pillow then reports that the file is truncated.
            piece = decompressor.decompress(compressed, _PIECE_BYTES)
        return self._compressor.compress(piece) + self._compressor.flush(zlib_ng.Z_SYNC_FLUSH)
