"""Decides which spelling of a link is looked up, given the operator's settings.

A link normally takes its site's canonical spelling. It keeps its own if a setting treats the two
differently, so that a rule about `twitter.com` is not evaded, or lost, by a rewrite to `x.com`.
"""

from functools import lru_cache, partial

from unfurld.errors import Cause, Failure
from unfurld.fetch_policy import check_url
from unfurld.registry.schemes import SchemeIndex
from unfurld.settings import Settings
from unfurld.sites.model import SiteItem
from unfurld.urls import Target, canonical_target, host_matches, host_of, parse_url


def checked_target(url: str, settings: Settings) -> Target:
    """Check the URL that a caller asks about, for every endpoint and for the library."""
    limit = settings.api.max_url_bytes
    if len(url.encode()) > limit:
        raise Failure(Cause.BAD_URL, f"The URL is longer than {limit} bytes")
    return configured_target(parse_url(url), settings)


def configured_target(url: str, settings: Settings) -> Target:
    """`url` is normalised. A refused spelling is returned as it is, for the caller to refuse."""
    return canonical_target(url, partial(_keeps_spelling, settings))


def has_own_provider(url: str, settings: Settings) -> bool:
    """Whether the schemes of one of the operator's providers match the URL."""
    schemes = tuple(scheme for each in settings.embeds.providers for scheme in each.schemes)
    return bool(schemes and _index(schemes).find(url))


def is_refused(url: str, settings: Settings) -> bool:
    try:
        check_url(url, settings.fetch)
    except Failure:
        return True
    return False


@lru_cache(maxsize=8)
def _index(schemes: tuple[str, ...]) -> SchemeIndex[bool]:
    return SchemeIndex((scheme, True) for scheme in schemes)


def _keeps_spelling(settings: Settings, item: SiteItem, rewritten: str) -> bool:
    fetch = settings.fetch
    if is_refused(item.url, settings) or has_own_provider(item.url, settings):
        return True
    old, new = host_of(item.url), host_of(rewritten)
    if item.form.unwrap or old == new:  # A wrapper's target is checked like any other URL.
        return False
    would_be_denied = host_matches(new, fetch.deny_hosts)
    granted = fetch.allow_hosts, fetch.proxy_bypass, *((site.host,) for site in fetch.sites)
    return would_be_denied or any(
        host_matches(old, hosts) and not host_matches(new, hosts) for hosts in granted
    )
