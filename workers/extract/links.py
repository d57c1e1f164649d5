"""Finds oEmbed discovery links and meta refresh redirects, which lead to a further fetch."""

import re
from urllib.parse import unquote

from unfurld.urls import WEB_SCHEMES, host_of, web_url
from unfurld.workers.extract.page import Page

_HEADER_LINK = re.compile(r'<([^<>]*+)>((?:[^<"]++|"[^"]*+")*)')
_TYPE_PARAMETER = re.compile(r';\s*+type\s*+=\s*+"?([\w/+]++)', re.IGNORECASE)
# These are WordPress's API, the same API without pretty permalinks, and WordPress.com's.
_WORDPRESS = re.compile(r"/wp-json/oembed/|[?&]rest_route=/oembed/|[?&]for=wpcom-auto-discovery")
# These are in order of preference.
_OEMBED_TYPES = ("application/json+oembed", "text/xml+oembed", "application/xml+oembed")
_REFRESH = re.compile(
    r"""\s*+(\d{0,6}+)[\d.]*+\s*+[;,]?+\s*+(?:url\s*+=\s*+|(?!url\s*+=))"""
    r"""(?:"([^"]*)|'([^']*)|(.+))""",
    re.IGNORECASE | re.DOTALL,
)
# These arguments say where the visitor came from, and not where to go.
REFERRER_ARGUMENT = re.compile(r"ref(?:err?er)?|(?:utm_)?source|from|via|origin", re.IGNORECASE)
MAX_DELAY_SECONDS = 10  # A later redirect leaves time to read the page, so it is not followed.


def oembed_url(page: Page) -> str | None:
    if not page.link_tags:
        return None
    links = [
        ((link.attr("type") or "").partition(";")[0].strip().lower(), link.attr("href"))
        for link in page.link_tags
    ]
    urls = (page.resolve(href) for each in _OEMBED_TYPES for kind, href in links if kind == each)
    return next(filter(None, urls), None)


def meta_refresh(page: Page) -> tuple[int, str] | None:
    """Return the delay and the URL of a meta refresh that soon leads to another page."""
    content = page.first_meta("refresh") or _noscript_refresh(page)
    if not content or not (found := parse_refresh(content)):
        return None
    url = page.resolve(found[1])
    return (found[0], url) if url and url.partition("#")[0] != page.url else None


def parse_refresh(content: str) -> tuple[int, str] | None:
    """Return the delay and the target in a refresh tag or header, unless the delay is long."""
    match = _REFRESH.match(content)
    if not match or (delay := int(match[1] or 0)) > MAX_DELAY_SECONDS:
        return None
    return delay, match[2] or match[3] or match[4] or ""


def _noscript_refresh(page: Page) -> str:
    """Some URL shorteners put the refresh in `noscript`, and repeat its target as the title."""
    is_stub = page.title_tag.startswith(WEB_SCHEMES) and b"refresh" in page.document.body[:1000]
    return f"0;{page.title_tag}" if is_stub else ""


def query_arguments(url: str) -> list[tuple[str, str]]:
    """Return the decoded names and values. A "+" stays as it is, since a value may be a URL."""
    pairs = (pair.partition("=") for pair in url.partition("?")[2].split("&")[:50] if pair)
    return [(unquote(name), unquote(value)) for name, _, value in pairs]


def is_same_site(one: str, other: str) -> bool:
    """Tell whether the hosts are equal, or are a domain and its subdomain, or share a parent."""
    return not _domains(one).isdisjoint(_domains(other))


def _domains(url: str) -> set[str]:
    host = host_of(url)
    return {host, host.partition(".")[2]} if host.count(".") > 1 else {host}


def from_link_header(header: str, base: str) -> str | None:
    """Return the endpoint in a `Link` header, or in several that are joined by commas."""
    if "oembed" not in header.lower():
        return None
    targets: dict[str, str] = {}
    for target, parameters in _HEADER_LINK.findall(header):
        if (kind := _TYPE_PARAMETER.search(parameters)) and (url := web_url(base, target)):
            targets.setdefault(kind[1].lower(), url)
    return next((targets[kind] for kind in _OEMBED_TYPES if kind in targets), None)


def is_usable_endpoint(endpoint: str) -> bool:
    """Skip WordPress, whose embed of a post says less than the post's own meta tags."""
    return not (_WORDPRESS.search(endpoint) or _WORDPRESS.search(unquote(endpoint)))
