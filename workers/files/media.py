"""Builds a player for a video or audio file from its first bytes, to avoid downloading it."""

import struct
from typing import Literal

from unfurld.records import Card
from unfurld.workers.extract.data_types import Document, Extraction
from unfurld.workers.extract.embed_html import media_embed

# An MP4 track header ends with a rotation matrix (we read its first cell), a width and a height.
_TRACK_END = struct.Struct(">i32xH2xH2x")


def read_media(kind: Literal["video", "audio"], document: Document) -> Extraction:
    size = _mp4_size(document.body) if kind == "video" else (None, None)
    return Extraction(card=Card(embed=media_embed(document.url, kind, *size)))


def _mp4_size(start: bytes) -> tuple[int | None, int | None]:
    """The size is known only for a "fast start" file, which has its `moov` box first."""
    type_offset = start.find(b"tkhd")
    length = int.from_bytes(start[type_offset - 4 : type_offset]) if type_offset >= 4 else 0
    end = type_offset - 4 + length
    if length not in (92, 104) or end > len(start):
        return None, None
    upright, width, height = _TRACK_END.unpack(start[end - _TRACK_END.size : end])
    return (width, height) if upright else (height, width)
