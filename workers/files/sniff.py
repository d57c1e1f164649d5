"""Content sniffing: a body's first bytes decide its format, as Content-Type is often wrong."""

import re
from typing import Literal

from unfurld.workers.files.server_warnings import without_warnings

# Feeds count as "xml" or "json", because what marks them as feeds may come after the first bytes.
BodyFormat = Literal["html", "text", "image", "video", "audio", "pdf", "xml", "json", "ppt", "link"]

_IMAGES = {
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBPVP8",
    "avif": rb"\0\0\0.ftyp(?:avi[fs]|m[is]f1(?:....){1,8}?avi[fs])",
    "ico": rb"\0\0\x01\0[^\0]\0...[\0\xff]",
    "bmp": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
}
# Browsers cannot show these, so a link to one is no photo. `/1/display` converts them.
_CONVERTIBLE_IMAGES = {
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "heif": rb"....ftyp(?:hei|hev|m[is]f1)",
}
_MEDIA = {
    "link": b"|".join([*_CONVERTIBLE_IMAGES.values(), rb"....ftypcrx "]),
    "audio": rb"ID3[\x02-\x04]\0|fLaC[\0\x80]|RIFF....WAVE|....ftypM4[AB] |OggS\0(?!.*theora)"
    rb"|\xff[\xe2\xe3\xf0-\xf3\xf8-\xfb]",
    "video": rb"\0...ftyp|\x1a\x45\xdf\xa3|OggS\0",
    "pdf": rb"(?:\xef\xbb\xbf)?\s*+%PDF-\d",
}


def _any_of(signatures: dict[str, bytes]) -> re.Pattern[bytes]:
    groups = (b"(?P<%b>%b)" % (name.encode(), start) for name, start in signatures.items())
    return re.compile(b"|".join(groups), re.DOTALL)


_IMAGE_SIGNATURE = _any_of(_IMAGES)
_CONVERTIBLE_SIGNATURE = _any_of(_CONVERTIBLE_IMAGES)
_MEDIA_SIGNATURE = _any_of(_MEDIA)
_HTML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*+<(?:!doctype\s++)?html[\s>]", re.IGNORECASE)
ROOT_ELEMENT = re.compile(
    rb"(?:\xef\xbb\xbf|\s++|(?><\?.*?\?>)|(?><!--.*?-->)|<!doctype(?:[^>[]++|\[[^]]*+])*>){0,1000}"
    rb"<(?:[\w.-]++:)?([a-z_][\w.-]*+)[\s>/]",
    re.DOTALL | re.IGNORECASE,
)
_HTML_ROOTS = (b"html", b"head", b"body", b"title", b"meta")
_FRAGMENT_ROOTS = (b"script", b"style", b"link", b"div", b"p", b"h1", b"table", b"iframe", b"a")
_BINARY = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")
_JSON_START = re.compile(rb'\{\s*+["}]|\[\s*+(?:[]"{[]|-?\d[\d.]*+\s*+,)')
# These are playlists, or mislabelled TypeScript.
_NOT_PLAYABLE = ("mpegurl", "scpls", "mp2t", "ms-asf")


def image_format(start: bytes) -> str | None:
    """Name the format of an image that browsers can show, such as "jpeg" or "svg"."""
    if match := _IMAGE_SIGNATURE.match(start):
        return match.lastgroup
    return "svg" if root_tag(start) == b"svg" else None


def convertible_format(start: bytes) -> str | None:
    """Return "tiff" or "heif", or None for anything else."""
    match = _CONVERTIBLE_SIGNATURE.match(start)
    return match.lastgroup if match and not _IMAGE_SIGNATURE.match(start) else None


def sniff(content_type: str, start: bytes) -> BodyFormat:
    if _HTML_START.match(start):
        return "html"
    declared = content_type.partition(";")[0].strip().lower()
    if _IMAGE_SIGNATURE.match(start):
        return "image"
    if match := _MEDIA_SIGNATURE.match(start):
        if match["pdf"]:
            return "pdf"
        if match["link"]:
            return "link"
        # MP4 and WebM files may contain only audio.
        return "audio" if match["audio"] or declared.startswith("audio/") else "video"
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        start = start.decode("utf-16", "ignore").encode()
    start = without_warnings(declared, start).removeprefix(b"\xef\xbb\xbf").lstrip()
    return _by_markup(declared, start) or _by_content_type(declared, start)


def root_tag(start: bytes) -> bytes | None:
    match = ROOT_ELEMENT.match(start)
    return match[1].lower() if match else None


def _by_markup(declared: str, start: bytes) -> BodyFormat | None:
    root = root_tag(start)
    if root in (b"rss", b"feed", b"rdf"):
        return "xml"
    # An HTML page may begin with inline SVG icons.
    if root == b"svg" and (declared != "text/html" or start.startswith(b"<?xml")):
        return "image"
    if root in _HTML_ROOTS or (root in _FRAGMENT_ROOTS and not declared.startswith("text/")):
        return "xml" if declared.endswith("/xml") and root != b"html" else "html"
    if _JSON_START.match(start) and (declared != "text/html" or b"jsonfeed.org" in start):
        return "json"
    return None


def _by_content_type(declared: str, start: bytes) -> BodyFormat:
    main_type = declared.partition("/")[0]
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
    if main_type in ("video", "audio") and not declared.endswith(_NOT_PLAYABLE):
        return "video" if main_type == "video" else "audio"
    if declared.endswith(("/xml", "+xml")) or start.startswith(b"<?xml"):
        return "xml"
    if declared.endswith("json"):
        return "json"
    if main_type == "text" and len(_BINARY.findall(start)) <= 16:
        return "text"
    if not start or _BINARY.search(start):
        return "link"
    if start.startswith(b"<") and not declared:
        return "html"
    return "text" if "/" not in declared or declared.endswith("octet-stream") else "link"
