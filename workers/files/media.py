"""A player for a video or audio file, from its first bytes alone."""

import struct
from typing import Literal

from unfurld.records import Card
from unfurld.workers.extract.extraction import Document, Extraction
from unfurld.workers.providers.markup import media_embed

# The end of an MP4 track header: the first cell of its rotation matrix, its width and its height.
_TRACK_END = struct.Struct(">i32xH2xH2x")


def read_media(kind: Literal["video", "audio"], document: Document) -> Extraction:
    size = _mp4_size(document.body) if kind == "video" else (None, None)
    return Extraction(card=Card(embed=media_embed(document.url, kind, *size)))


def _mp4_size(start: bytes) -> tuple[int | None, int | None]:
    """Known only if the file was written for streaming, with its index first."""
    name = start.find(b"tkhd")
    length = int.from_bytes(start[name - 4 : name]) if name >= 4 else 0
    end = name - 4 + length
    if length not in (92, 104) or end > len(start):
        return None, None
    upright, width, height = _TRACK_END.unpack(start[end - _TRACK_END.size : end])
    return (width, height) if upright else (height, width)
