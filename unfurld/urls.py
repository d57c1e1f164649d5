"""Parses and normalises URLs as browsers do, so that each page has one URL in the cache."""

import re
from collections.abc import Callable, Sequence
from fnmatch import translate
from functools import lru_cache
from typing import NamedTuple

from ada_url import join_url, normalize_url

from unfurld.errors import Cause, Failure
from unfurld.sites.catalogue import find_item, rewrite
from unfurld.sites.model import SiteItem

WEB_SCHEMES = ("http://", "https://")

# "wiki:8080/x" has a port, not a scheme. "tel:5551" looks the same, so such schemes are listed.
_SCHEME = re.compile(
    r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))|(?:javascript|vbscript|mailto|tel|sms|fax|callto):",
    re.IGNORECASE | re.ASCII,
)
_TLS_PORT = re.compile(r"/*+[^/?#]+:443(?:[/?#]|$)")
_START_TIME = re.compile(
    r"(?:^|&)(?:t|start)=(?:(\d{1,3})h)?(?:(\d{1,5})m)?(?:(\d{1,7})(?:\.\d+)?s?)?(?:&|$)", re.ASCII
)
_MAX_AUTHORITY_CHARS = 253 + len(".:65535")  # DNS allows no longer name.
_MAX_REWRITES = 8  # This limits how deeply link wrappers may be nested.
_HOST = re.compile(r"https?://(?:[^/@]*@)?(\[[^]]*]|[^/:]*)")
_TRACKING = re.compile(
    r"(?:utm_\w+|fbclid|gclid|gclsrc|dclid|gbraid|wbraid|msclkid|twclid|ttclid|yclid|igshid"
    r"|mc_cid|mc_eid|_hsenc|_hsmi|mkt_tok|_ga|_gl|srsltid)(?:=|$)"
)


class Target(NamedTuple):
    """A URL split into the part that identifies the page and the parts that vary by caller."""

    url: str
    tracking: tuple[str, ...] = ()
    fragment: str = ""


def parse_target(text: str) -> Target:
    """Parse a URL as a person might paste it, or raise a failure that says what is wrong.

    A link wrapper gives its target, and a known site's URL gives its canonical spelling.
    """
    return canonical_target(parse_url(text))


def parse_url(text: str) -> str:
    """Normalise a URL as a browser would, with no knowledge of any site."""
    text = text.strip()
    if not text:
        raise Failure(Cause.BAD_URL, "The URL is empty")
    if not _SCHEME.match(text):
        if text.startswith("/") and not text.startswith("//"):
            raise Failure(Cause.BAD_URL, "The URL has no host")
        text = ("https://" if _TLS_PORT.match(text) else "http://") + text
    try:
        url = normalize_url(text)
    except ValueError:
        raise Failure(Cause.BAD_URL, "The URL is malformed: check its host and port") from None
    if not url.startswith(WEB_SCHEMES):
        scheme = url.partition(":")[0][:20]
        raise Failure(Cause.BAD_URL, f"Only http and https URLs are fetched, not {scheme}")
    authority = url.split("/", 3)[2]
    if "@" in authority:
        raise Failure(
            Cause.BAD_URL,
            "A URL may not hold a user name or password: set them in fetch.sites instead",
        )
    if len(authority) > _MAX_AUTHORITY_CHARS:
        raise Failure(Cause.BAD_URL, "The URL's host is too long")
    return url


def canonical_target(url: str, stop: Callable[[SiteItem, str], bool] | None = None) -> Target:
    """Split a normalised URL, and rewrite it by its site's rules until it no longer changes.

    `stop` is given each spelling and the next one, and returns True to keep the first.
    """
    target = split_target(url)
    for _ in range(_MAX_REWRITES):
        item = find_item(target.url)
        if item is None or (rewritten := rewrite(item)) == target.url:
            return target
        if not (normalised := web_url(rewritten, rewritten)):
            raise Failure(Cause.BAD_URL, "The link leads to a URL that cannot be fetched")
        if stop and stop(item, normalised):
            return target
        new = split_target(normalised)
        tracking = new.tracking if item.form.unwrap else target.tracking
        target = Target(new.url, tracking, new.fragment or target.fragment)
    raise Failure(Cause.BAD_URL, "The link is wrapped in too many other links")


def split_target(url: str) -> Target:
    """Take the fragment and tracking arguments off a URL that is already normalised."""
    url, _, fragment = url.partition("#")
    base, _, query = url.partition("?")
    if not query:
        return Target(url, (), fragment)
    arguments = query.split("&")
    tracking = tuple(filter(_TRACKING.match, arguments))
    if tracking:
        kept = [argument for argument in arguments if not _TRACKING.match(argument)]
        url = f"{base}?{'&'.join(kept)}" if kept else base
    return Target(url, tracking, fragment)


def link_for(caller: Target, url: str, hops: Sequence[str] = ()) -> str:
    """Put the caller's fragment and tracking arguments on a URL, unless a redirect set its own."""
    tracking, fragment = caller.tracking, caller.fragment
    for hop in map(split_target, hops):
        tracking, fragment = hop.tracking or tracking, hop.fragment or fragment
    if tracking:
        url += ("&" if "?" in url else "?") + "&".join(tracking)
    return f"{url}#{fragment}" if fragment else url


def start_seconds(arguments: str) -> int:
    """Read a player's start time from a query or a fragment, such as "t=1m30s"."""
    found = _START_TIME.search(arguments)
    hours, minutes, seconds = map(int, found.groups("0")) if found else (0, 0, 0)
    return hours * 3600 + minutes * 60 + seconds


def web_url(base: str, reference: str) -> str | None:
    """Resolve a link found in a document. Blank, broken and non-web links give None."""
    if not reference.strip():
        return None
    try:
        url = join_url(base, reference.strip())
    except ValueError:
        return None
    if not url.startswith(WEB_SCHEMES):
        return None
    authority = url.split("/", 3)[2]
    return url if "@" not in authority and len(authority) <= _MAX_AUTHORITY_CHARS else None


def host_of(url: str) -> str:
    """The host of a normalised URL, with no port and no final dot."""
    found = _HOST.match(url)
    return found[1].rstrip(".") if found else ""


def origin_of(url: str) -> str:
    """The scheme, host and port of a normalised URL, with no final slash."""
    return "/".join(url.split("/", 3)[:3])


@lru_cache(maxsize=256)
def _host_pattern(patterns: tuple[str, ...]) -> re.Pattern[str]:
    hosts = [host_of(parse_url(pattern)) for pattern in patterns]
    hosts += [host[2:] for host in hosts if host.startswith("*.")]
    return re.compile("|".join(translate(host.replace("[", "[[]")) for host in hosts))


def host_matches(host: str, patterns: tuple[str, ...]) -> bool:
    """`*.example.com` covers example.com and everything under it."""
    return bool(patterns and _host_pattern(patterns).match(host))
