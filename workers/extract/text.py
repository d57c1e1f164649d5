"""Decodes and normalises text from untrusted documents, so that it is safe to store and show."""

import re
import unicodedata
from codecs import BOM_UTF8
from html import unescape

from w3lib.encoding import html_encoding, html_to_unicode

MAX_LINE_CHARS = 2000
MAX_URL_LENGTH = 4096

# These are control characters, lone surrogates, invisible marks and bidirectional overrides.
# The joiners U+200C and U+200D are kept, because emoji and Persian need them.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u202a-\u202e\u2060\u2066-\u2069"
    r"\ud800-\udfff\ufeff\ufffe\uffff]"
)
_ENTITY = re.compile(r"&#?\w{2,8};")
_WORD = re.compile(r"[^\W_]+")


def decode_body(content_type: str, body: bytes, url: str | None = None) -> str:
    """`url` hints at the language of a document that names no encoding."""
    return html_to_unicode(content_type, _safe_ending(body), url=url)[1]


def to_utf8(content_type: str, body: bytes, url: str) -> bytes:
    """Transcode a page. Most are UTF-8 already, and their invalid bytes are left to the parser."""
    if html_encoding(content_type, _safe_ending(body), url=url) == "utf-8":
        return body.removeprefix(BOM_UTF8)
    return decode_body(content_type, body, url).encode()


def _safe_ending(body: bytes) -> bytes:
    """frostwork 0.2.2, which w3lib uses, panics uncatchably on a body that ends in "<meta"."""
    return body + b" " if body[-5:].lower() == b"<meta" else body


def one_line(text: str | None, limit: int = MAX_LINE_CHARS) -> str | None:
    """Collapse white space, drop unprintable characters and truncate. Blank text gives None."""
    if not text:
        return None
    text = text.strip()[: limit * 8]
    if "  " in text or not text.isprintable():  # The only printable white space is " ".
        text = " ".join(text.split())
        if not text.isprintable():
            text = " ".join(_UNPRINTABLE.sub("", text).split())
    text = unicodedata.normalize("NFC", text)
    if len(text) > limit:
        last_space = text.rfind(" ", limit // 2, limit)
        text = text[: last_space if last_space > 0 else limit - 1] + "…"
    return text or None


def strip_unprintable(text: str) -> str:
    return text if text.isprintable() else _UNPRINTABLE.sub("", text)


def decode_entities(text: str, keep: str = "") -> str:
    """Decode entities, except those in `keep`. They need a semicolon, so "?a&copy=1" is safe."""
    if "&" not in text:
        return text
    return _ENTITY.sub(lambda match: match[0] if match[0] in keep else unescape(match[0]), text)


def words(text: str) -> list[str]:
    found = []
    for chunk in text.lower().split():  # This is faster than the pattern alone.
        if chunk.isalnum():
            found.append(chunk)
        else:
            found += _WORD.findall(chunk)
    return found


def comparison_key(text: str) -> str:
    """Keep only letters and digits, so that "The Rail-Digest" equals "theraildigest"."""
    key = text.lower().replace(" ", "")
    return key if key.isalnum() else "".join(_WORD.findall(key))


def parse_pixels(text: str | None) -> int | None:
    """Read a size such as "640" or "640px". "100%" and "auto" are not sizes."""
    if not text:
        return None
    number = text.strip().removesuffix("px").removesuffix(".0")
    return int(number) or None if number.isdecimal() and len(number) <= 5 else None
