"""Looks URLs up in the operator's blocklists of malware and phishing.

A list is compiled into a sorted array of 64-bit hashes. A farm's processes map one file of it, so
a million entries take 8 MB on the whole box, and a lookup is a binary search.
"""

from bisect import bisect_left
from collections.abc import Sequence
from hashlib import blake2b
from urllib.parse import unquote

from unfurld.errors import Cause, Failure
from unfurld.settings.fetch import FetchSettings
from unfurld.urls import host_of

_MAX_HOST_LABELS = 8

# The compiled lists of this process, by the file or URL that the settings give for each.
indexes: dict[str, Sequence[int]] = {}


def sources_of(settings: FetchSettings) -> dict[str, Cause]:
    phishing = dict.fromkeys(settings.phishing_lists, Cause.PHISHING)
    return dict.fromkeys(settings.malware_lists, Cause.MALWARE) | phishing


def entry_hash(entry: str) -> int:
    return int.from_bytes(blake2b(entry.encode(), digest_size=8).digest())


def url_entry(url: str) -> str:
    """Reduce a normalised URL to the form that is listed. Its scheme and port do not count."""
    path = "".join(url.partition("#")[0].split("/", 3)[3:])
    return f"{host_of(url)}/{unquote(path).removesuffix('?')}"


def check(url: str, settings: FetchSettings) -> None:
    """A listed host covers its subdomains, and a URL listed with no query covers every query."""
    entry, labels = url_entry(url), host_of(url).split(".")
    hosts = (".".join(labels[-count:]) for count in (*range(2, _MAX_HOST_LABELS), len(labels)))
    hashes = [entry_hash(each) for each in {entry, entry.partition("?")[0], *hosts}]
    for source, cause in sources_of(settings).items():
        if (index := indexes.get(source)) is None:
            raise Failure(Cause.UNAVAILABLE, "A blocklist has not been loaded yet", 1)
        for wanted in hashes:
            at = bisect_left(index, wanted)
            if at < len(index) and index[at] == wanted:
                raise Failure(cause, f"This URL is on a list of {cause.value} sites")
