"""Parses a blocklist: one host or URL on each line, as a plain list, a hosts file or a CSV file."""

import io
import json
import re
from array import array
from collections.abc import Iterator
from contextlib import suppress

from ada_url import normalize_url

from unfurld.blocklists import entry_hash, url_entry
from unfurld.urls import host_of, split_target

_COMMENT_MARKS = "#", "!", ";"
# A CSV file has other columns too, and its first URL is the listed one.
_CSV_URL = re.compile(r'(?:^|[,;\t])\s*(?:"(https?://[^"]+)"|(https?://[^\s,;"]+))', re.IGNORECASE)
_HOSTS_FILE_LINE = re.compile(r"(?:0\.0\.0\.0|127\.0\.0\.1|::1?)\s+([^#]+)")
_HOST = re.compile(r'"?(?:\*?\.)?([\w-]+(?:\.[\w-]+)+)\.?(:\d+)?(/[^\s"]*)?"?(?:[\s,;]|$)')


def compile_list(content: bytes) -> "array[int]":
    """Return the sorted hashes of the entries. Raise ValueError if this is no list at all."""
    lines = io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content), "replace")
    hashes, unreadable = array("Q"), 0
    for line in map(str.strip, lines):
        if not hashes and line.startswith(("<", "{")):
            raise ValueError("it is a web page or JSON, and not a plain list")
        if line and not line.startswith(_COMMENT_MARKS):
            count = len(hashes)
            hashes.extend(map(entry_hash, _entries(line)))
            unreadable += len(hashes) == count
    # An error message must not replace a good list. A header row does no harm.
    if unreadable > len(hashes):
        raise ValueError("most of its lines have no host or URL")
    return array("Q", sorted(hashes))


def _entries(line: str) -> Iterator[str]:
    with suppress(ValueError):  # The URL is malformed.
        if line[:8].lower().startswith(("http://", "https://")):
            yield _url_entry(line.split()[0])
        elif hosts := _HOSTS_FILE_LINE.match(line):
            yield from (_host_entry(name) for name in hosts[1].split() if "." in name)
        elif url := _CSV_URL.search(line):
            yield _url_entry(url[1] or url[2])
        elif host := _HOST.match(line):
            yield _url_entry(f"http://{host[1]}{host[3]}") if host[3] else _host_entry(host[1])


def _url_entry(url: str) -> str:
    return url_entry(split_target(normalize_url(url)).url)


def _host_entry(name: str) -> str:
    return host_of(normalize_url(f"http://{name}/"))
