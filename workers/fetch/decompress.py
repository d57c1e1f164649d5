"""Streaming decompression. libcurl would decompress a whole page, but a card needs a tenth."""

import re
from compression import zstd
from typing import Any, Protocol

import brotli  # type: ignore[import-untyped]
from zlib_ng import zlib_ng

from unfurld.errors import Cause, Failure

ACCEPT_ENCODING = "gzip, br"
DECOMPRESSION_ERRORS: tuple[Any, ...] = (zlib_ng.error, brotli.error, zstd.ZstdError)
# RFC 9659 limits the window to 8 MB, which bounds the memory that a reply can demand.
_ZSTD_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 23}
_CODINGS = re.compile(r"\b(?:gzip|deflate|br|zstd|compress)\b")


class Decompressor(Protocol):
    def decompress(self, data: bytes, limit: int) -> tuple[bytes, bytes]:
        """Return about `limit` bytes or fewer, and the input that has not been used yet."""


class _Plain:
    def decompress(self, data: bytes, limit: int) -> tuple[bytes, bytes]:
        return data, b""


class _Zlib:
    def __init__(self, window_bits: int) -> None:
        self._window_bits = window_bits
        self._stream = zlib_ng.decompressobj(window_bits)

    def decompress(self, data: bytes, limit: int) -> tuple[bytes, bytes]:
        if self._stream.eof:
            if not data.startswith(b"\x1f"):  # Padding, and not a further gzip member.
                return b"", b""
            self._stream = zlib_ng.decompressobj(self._window_bits)
        out = self._stream.decompress(data, limit)
        return out, self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail


class _Brotli:
    def __init__(self) -> None:
        self._stream = brotli.Decompressor()

    def decompress(self, data: bytes, limit: int) -> tuple[bytes, bytes]:
        if self._stream.is_finished():
            return b"", b""
        if self._stream.can_accept_more_data():
            return self._stream.process(data, output_buffer_limit=limit), b""
        return self._stream.process(b"", output_buffer_limit=limit), data


class _Zstandard:
    """We do not ask for it, but a caching proxy may pass on what it stored for a browser."""

    def __init__(self) -> None:
        self._stream = zstd.ZstdDecompressor(options=_ZSTD_OPTIONS)

    def decompress(self, data: bytes, limit: int) -> tuple[bytes, bytes]:
        if self._stream.eof:  # A further frame may follow.
            self._stream = zstd.ZstdDecompressor(options=_ZSTD_OPTIONS)
        if self._stream.needs_input:
            out, rest = self._stream.decompress(data, limit), b""
        else:
            out, rest = self._stream.decompress(b"", limit), data
        return out, self._stream.unused_data + rest if self._stream.eof else rest


def decompressor_for(content_encoding: str, start: bytes) -> Decompressor:
    """Like browsers, ignore the charsets and such that servers put in this header."""
    match _CODINGS.findall(content_encoding.lower()):
        case []:
            return _Plain()
        case ["deflate"] if start and start[0] & 0x0F != 8:  # Sent without its zlib header.
            return _Zlib(-15)
        case ["gzip" | "deflate"]:
            return _Zlib(47)
        case ["br"]:
            return _Brotli()
        case ["zstd"]:
            return _Zstandard()
        case _:
            raise Failure(Cause.ORIGIN, "The reply is compressed in a way that was not offered")
