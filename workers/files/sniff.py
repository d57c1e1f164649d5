"""What a body is, judged by its first bytes. The content type decides only what they leave open."""

import re
from typing import Literal

# Feeds are "xml" and "json": the part that tells them apart may lie beyond the first bytes.
BodyFormat = Literal["html", "text", "image", "video", "audio", "pdf", "xml", "json", "ppt", "link"]

_IMAGES = {
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBPVP8",
    "avif": rb"\0\0\0.ftyp(?:avi[fs]|m[is]f1(?:....){1,8}?avi[fs])",
    "ico": rb"\0\0\x01\0[^\0]\0...[\0\xff]",
}
_MEDIA = {
    "link": rb"....ftyp(?:hei|hev|m[is]f1|crx )",  # Still images that browsers do not show.
    "audio": rb"ID3[\x02-\x04]\0|fLaC[\0\x80]|RIFF....WAVE|....ftypM4[AB] |OggS\0(?!.*theora)"
    rb"|\xff[\xe2\xe3\xf0-\xf3\xf8-\xfb]",
    "video": rb"\0...ftyp|\x1a\x45\xdf\xa3|OggS\0",
    "pdf": rb"(?:\xef\xbb\xbf)?\s*+%PDF-\d",
}


def _any_of(signatures: dict[str, bytes]) -> re.Pattern[bytes]:
    groups = (b"(?P<%b>%b)" % (name.encode(), start) for name, start in signatures.items())
    return re.compile(b"|".join(groups), re.DOTALL)


_IMAGE_SIGNATURE = _any_of(_IMAGES)
_MEDIA_SIGNATURE = _any_of(_MEDIA)
_HTML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*+<(?:!doctype\s++)?html[\s>]", re.IGNORECASE)
ROOT_ELEMENT = re.compile(
    rb"(?:\xef\xbb\xbf|\s|<\?.*?\?>|<!--.*?-->|<!doctype(?:[^>[]++|\[[^]]*+])*+>)*+"
    rb"<(?:[\w.-]++:)?([a-z_][\w.-]*+)[\s>/]",
    re.DOTALL | re.IGNORECASE,
)
_HTML_ROOTS = (b"html", b"head", b"body", b"title", b"meta")
_FRAGMENT_ROOTS = (b"script", b"style", b"link", b"div", b"p", b"h1", b"table", b"iframe", b"a")
_BINARY = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")
_JSON_START = re.compile(rb'\{\s*+["}]|\[\s*+(?:[]"{[]|-?\d[\d.]*+\s*+,)')
_NOT_PLAYABLE = ("mpegurl", "scpls", "mp2t", "ms-asf")  # Playlists, and TypeScript by mistake.


def image_format(start: bytes) -> str | None:
    """One of the image formats that we read: jpeg, png, gif, webp, avif, ico or svg."""
    if found := _IMAGE_SIGNATURE.match(start):
        return found.lastgroup
    return "svg" if _root_of(start) == b"svg" else None


def sniff(content_type: str, start: bytes) -> BodyFormat:
    if _HTML_START.match(start):
        return "html"
    declared = content_type.partition(";")[0].strip().lower()
    if _IMAGE_SIGNATURE.match(start):
        return "image"
    if found := _MEDIA_SIGNATURE.match(start):
        if found["pdf"]:
            return "pdf"
        if found["link"]:
            return "link"
        # MP4 and WebM hold sound alone as readily as pictures.
        return "audio" if found["audio"] or declared.startswith("audio/") else "video"
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        start = start.decode("utf-16", "ignore").encode()
    start = start.removeprefix(b"\xef\xbb\xbf").lstrip()
    return _by_markup(declared, start) or _by_type(declared, start)


def _root_of(start: bytes) -> bytes | None:
    found = ROOT_ELEMENT.match(start)
    return found[1].lower() if found else None


def _by_markup(declared: str, start: bytes) -> BodyFormat | None:
    root = _root_of(start)
    if root in (b"rss", b"feed", b"rdf"):
        return "xml"
    # A page may open with its icons.
    if root == b"svg" and (declared != "text/html" or start.startswith(b"<?xml")):
        return "image"
    if root in _HTML_ROOTS or (root in _FRAGMENT_ROOTS and not declared.startswith("text/")):
        return "xml" if declared.endswith("/xml") and root != b"html" else "html"
    if _JSON_START.match(start) and (declared != "text/html" or b"jsonfeed.org" in start):
        return "json"
    return None


def _by_type(declared: str, start: bytes) -> BodyFormat:
    family = declared.partition("/")[0]
    if "html" in declared:
        # A stray control character is usual in a page; dozens of them mean another kind of file.
        is_binary = b"<" not in start[:16] and len(_BINARY.findall(start)) > 16
        return "link" if is_binary else "html"
    if "svg" in declared:
        return "image"
    if "pdf" in declared:
        return "pdf"
    if "powerpoint" in declared or "presentation" in declared:
        return "ppt"
    if family in ("video", "audio") and not declared.endswith(_NOT_PLAYABLE):
        return "video" if family == "video" else "audio"
    if declared.endswith(("/xml", "+xml")) or start.startswith(b"<?xml"):
        return "xml"
    if declared.endswith("json"):
        return "json"
    if family == "text" and len(_BINARY.findall(start)) <= 16:
        return "text"
    if not start or _BINARY.search(start):
        return "link"
    if start.startswith(b"<") and not declared:
        return "html"
    return "text" if "/" not in declared or declared.endswith("octet-stream") else "link"
