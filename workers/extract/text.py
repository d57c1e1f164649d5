"""Text from strangers, made fit to store and show."""

import re
import unicodedata
from html import unescape

from w3lib.encoding import html_to_unicode

MAX_LINE = 2000

# Controls, lone surrogates, invisible marks, and overrides that make text read backwards.
# The joiners U+200C and U+200D stay: emoji and Persian need them.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u202a-\u202e\u2060\u2066-\u2069"
    r"\ud800-\udfff\ufeff\ufffe\uffff]"
)
_ENTITY = re.compile(r"&#?\w{2,8};")
_WORD = re.compile(r"[^\W_]+")


def decoded(content_type: str, body: bytes, url: str | None = None) -> str:
    """`url` hints at the language of a document that names no encoding."""
    if body[-5:].lower() == b"<meta":  # On this ending frostwork 0.2.2 panics, past every handler.
        body += b" "
    return html_to_unicode(content_type, body, url=url)[1]


def one_line(text: str | None, limit: int = MAX_LINE) -> str | None:
    """Tidy white space, drop what cannot be shown, and cut at a word. Blank gives None."""
    if not text:
        return None
    text = printable(text.lstrip()[: limit * 8])
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    if len(text) > limit:
        last_space = text.rfind(" ", limit // 2, limit)
        text = text[: last_space if last_space > 0 else limit - 1] + "…"
    return text or None


def printable(text: str) -> str:
    return text if text.isprintable() else _UNPRINTABLE.sub("", text)


def decode_entities(text: str, but: str = "") -> str:
    """Decode character references, other than those found in `but`. "?a&copy=1" holds none."""
    return _ENTITY.sub(lambda found: found[0] if found[0] in but else unescape(found[0]), text)


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def letters(text: str) -> str:
    """A key under which "The Rail-Digest" and "theraildigest" are the same."""
    return "".join(words(text))


def pixels(text: str | None) -> int | None:
    """Read a size such as "640" or "640px". "100%" and "auto" are not sizes."""
    number = (text or "").strip().removesuffix("px").removesuffix(".0")
    return int(number) or None if number.isdecimal() and len(number) <= 5 else None
