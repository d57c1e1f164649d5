"""Parses query strings, including the non-standard encodings that Embedly's clients send."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import unquote_to_bytes

from unfurld.errors import Cause, Failure

Arguments = Mapping[str, str]

MAX_INT = 999_999_999

_UTF16_ESCAPES = re.compile(r"((?:%u[0-9a-fA-F]{4})+)")
_BOOLEANS = {"0": False, "false": False, "1": True, "true": True}


def split_query(query: str) -> tuple[list[str], bool, str]:
    """Return the URLs, whether they are a batch, and the other arguments, without decoding."""
    single: list[str] = []
    alias: list[str] = []
    batch: list[str] = []
    others = []
    for part in query.split("&"):
        name, _, value = part.partition("=")
        if name == "url":
            single = [value]
        elif name == "urls":
            batch += value.split(",")
        elif name == "uri":  # This is Iframely's name for `url`.
            alias = [value]
        else:
            others.append(part)
    return batch or single or alias, bool(batch), "&".join(others)


def decode(text: str) -> str:
    """Percent-decode, also accepting the Latin-1 and `%uXXXX` of JavaScript's `escape()`."""
    if "%u" not in text:
        return _decode_bytes(text)
    parts = _UTF16_ESCAPES.split(text)
    parts[::2] = map(_decode_bytes, parts[::2])
    parts[1::2] = [
        bytes.fromhex(part.replace("%u", "")).decode("utf-16-be", "replace") for part in parts[1::2]
    ]
    return "".join(parts)


def _decode_bytes(text: str) -> str:
    raw = unquote_to_bytes(text.replace("+", " ").encode("latin-1", "replace"))
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")


def memoised[T](parse: Callable[..., T]) -> Callable[..., T]:
    """Add an LRU cache. Long texts bypass it, so that callers cannot fill memory with them."""
    cached = lru_cache(maxsize=512)(parse)

    def wrapper(text: str, *args: Any) -> T:
        return cached(text, *args) if len(text) < 1024 else parse(text, *args)

    return wrapper


@memoised
def parse_arguments(text: str) -> Arguments:
    pairs = (part.partition("=") for part in text.split("&") if part)
    return {name: decode(value) for name, _, value in pairs}


def parse_bool(arguments: Arguments, name: str, default: bool = False) -> bool:
    text = arguments.get(name)
    value = _BOOLEANS.get(text.lower()) if text else default
    if value is None:
        raise Failure(Cause.BAD_REQUEST, f"{name} must be true or false")
    return value


def parse_seconds(arguments: Arguments, name: str, maximum: int) -> float | None:
    if not (text := arguments.get(name, "").strip()):
        return None
    if not (re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})?", text) and float(text) <= maximum):
        raise Failure(Cause.BAD_REQUEST, f"{name} must be a number of seconds from 0 to {maximum}")
    return float(text)


def parse_int(arguments: Arguments, name: str, maximum: int = MAX_INT) -> int | None:
    """Return None for an empty value or 0, both of which mean that the argument is not set."""
    text = arguments.get(name, "").strip() or "0"
    if not (text.isascii() and text.isdigit() and len(text) < 20 and int(text) <= maximum):
        raise Failure(Cause.BAD_REQUEST, f"{name} must be a whole number from 0 to {maximum}")
    return int(text) or None
