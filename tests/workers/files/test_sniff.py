import pytest

from tests.support.site import picture
from tests.workers.files.samples import ATOM, JSON_FEED, RDF, RSS, mp4, pdf
from unfurld.workers.files.sniff import sniff

TELLING = [
    *((picture(16, 16, form), "image") for form in ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "ICO")),
    (b'<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg">', "image"),
    (b"\xef\xbb\xbf\n <!DOCTYPE HTML PUBLIC>", "html"),
    (b'<?xml version="1.0"?><!-- x --><html xmlns="http://www.w3.org/1999/xhtml">', "html"),
    (b"<title>Hello</title>", "html"),
    ("<html lang=en>".encode("utf-16"), "html"),
    (pdf(), "pdf"),
    (mp4(), "video"),
    (b"\x1a\x45\xdf\xa3\x01webm", "video"),
    (b"OggS\0\2....\x80theora", "video"),
    (b"OggS\0\2....\x01vorbis", "audio"),
    (b"ID3\4\0\0", "audio"),
    (b"\xff\xfb\x90\0", "audio"),
    (b"RIFF\0\0\0\0WAVEfmt ", "audio"),
    (b"\0\0\0\x18ftypM4A \0\0\0\0", "audio"),
    (b"\0\0\0\x18ftypheic\0\0\0\0", "link"),
    *((feed.encode(), "xml") for feed in (RSS, RDF, ATOM)),
    (RSS.encode("utf-16"), "xml"),
    (JSON_FEED.encode(), "json"),
]


@pytest.mark.parametrize(
    "declared", ["", "application/octet-stream", "text/plain", "text/html; charset=x", "image/png"]
)
@pytest.mark.parametrize(("start", "form"), TELLING, ids=range(len(TELLING)))
def test_magic_bytes_outrank_the_content_type(declared, start, form):
    assert sniff(declared, start[:1024]) == form


@pytest.mark.parametrize(
    ("declared", "start", "form"),
    [
        ("text/html", b"Warning: deprecated call\n<html>", "html"),
        ("text/html", b"", "html"),
        ("text/html", b"<svg hidden></svg><title>Icons first</title>", "html"),
        ("text/html", b"PK\3\4" + bytes(100), "link"),
        ("application/xhtml+xml", b"<?xml version='1.0'?><!-- a long licence", "html"),
        ("image/svg+xml", b"<?xml version='1.0'?><!-- a long licence", "image"),
        ("", b"<div>Hello</div>", "html"),
        ("text/markdown", b"<p align=center>A readme</p>", "text"),
        ("TEXT/Plain", b"ID3 tags, GIF89 and %PDF are discussed here", "text"),
        ("", b"Just words", "text"),
        ("text/plain", b"[1] A footnote", "text"),
        ("application/json", b"42", "json"),
        ("application/xml", b"<note/>", "xml"),
        ("audio/mp4", mp4(), "audio"),
        ("video/quicktime", b"\0\0\0\x08wide", "video"),
        ("audio/x-mpegurl", b"#EXTM3U", "link"),
        ("application/vnd.ms-powerpoint", b"\xd0\xcf\x11\xe0", "ppt"),
        ("application/zip", b"PK\3\4", "link"),
        ("image/tiff", b"II*\0", "link"),
        ("", b"", "link"),
    ],
)
def test_the_content_type_settles_what_the_bytes_leave_open(declared, start, form):
    assert sniff(declared, start) == form
