"""Parses a blocklist: one host or URL on each line, as a plain list, a hosts file or a CSV file."""

import io
import json
import re
from array import array
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ada_url import normalize_url

from unfurld.blocklists import entry_hash, url_entry
from unfurld.urls import host_of, split_target

_COMMENT = re.compile(r"^[#!;].*|\s#.*")
_HOSTS_FILE_LINE = re.compile(r"(?:0\.0\.0\.0|127\.0\.0\.1|::1?)\s+(.+)")
_CSV_FIELD = re.compile(r'\s*(?:"([^"]*)"|([^,;\t]+))')
_URL = re.compile(r"https?://", re.IGNORECASE)
# This also matches "*.host" and an ad blocker's "||host^", but not an IP range such as "IP/24".
_HOST = re.compile(r"(?:\|\||\*?\.)?([\w-]+(?:\.[\w-]+)+)\.?\^?(?::\d+)?(/(?!\d\d?$).*)?")
_MAX_HEADER_LINES = 3


class CompiledList(NamedTuple):
    hashes: array[int]  # They are sorted.
    skipped_lines: int


def compile_list(content: bytes) -> CompiledList:
    """Raise ValueError if the content is not a list, so that it cannot replace a good one."""
    lines = io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content), "replace")
    hashes, skipped = array("Q"), 0
    for line in lines:
        if not (line := _COMMENT.sub("", line.strip()).strip()):
            continue
        if not hashes and line.startswith(("<", "{")):
            raise ValueError("it is a web page or JSON, and not a plain list")
        count = len(hashes)
        with suppress(ValueError):  # The URL is malformed.
            hashes.extend(map(entry_hash, set(_entries(line))))
        skipped += len(hashes) == count
    if skipped > (len(hashes) + _MAX_HEADER_LINES if hashes else 0):
        raise ValueError("most of its lines have no host or URL")
    return CompiledList(array("Q", sorted(hashes)), skipped)


def _entries(line: str) -> Iterator[str]:
    if hosts := _HOSTS_FILE_LINE.match(line):
        yield from (_host_entry(name) for name in hosts[1].split() if "." in name)
        return
    fields = [(quoted or plain).strip() for quoted, plain in _CSV_FIELD.findall(line)] or [""]
    if _URL.match(line):
        # A comma may be a part of the URL or the end of a column, so both readings are listed.
        yield _url_entry(fields[0])
        if len(fields) > 1:
            yield _url_entry(line)
    elif host := _HOST.fullmatch(fields[0]):
        yield _url_entry(f"http://{host[1]}{host[2]}") if host[2] else _host_entry(host[1])
    elif url := next(filter(_URL.match, fields), None):
        yield _url_entry(url)


def _url_entry(url: str) -> str:
    return url_entry(split_target(normalize_url(url)).url)


def _host_entry(name: str) -> str:
    return host_of(normalize_url(f"http://{name}/"))
