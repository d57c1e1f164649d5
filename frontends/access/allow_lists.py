"""Matches addresses and referrers against a key's allow-lists. Only `*` is special in a glob."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network

from unfurld.frontends.web.query import memoised
from unfurld.urls import host_of, origin_of, web_url

_FIRST_SLASH_OF_PATH = re.compile(r"(?<![:/])/(?!/)")


def _matches(text: str, glob: str) -> bool:
    return fnmatchcase(text.lower(), re.sub(r"[\[?]", r"[\g<0>]", glob.lower()))


@memoised
def allows_address(address: str, entries: tuple[str, ...]) -> bool:
    with suppress(ValueError):
        parsed = ip_address(address)
        return any(
            _matches(address, entry) if "*" in entry else parsed in ip_network(entry, strict=False)
            for entry in entries
        )
    return False


@memoised
def allows_referrer(referrer: str, globs: tuple[str, ...]) -> bool:
    """Host and path are matched separately, since any site can put another's name in a path."""
    url = web_url(referrer, referrer)
    if url is None:
        return "*" in globs
    origin = origin_of(url)
    site_forms = host_of(url), origin.partition("//")[2], origin
    for glob in globs:
        site, *path = _FIRST_SLASH_OF_PATH.split(glob, maxsplit=1)
        site_matches = any(_matches(form, site) for form in site_forms)
        if site_matches and _matches(url[len(origin) + 1 :], "".join(path) or "*"):
            return True
    return False
