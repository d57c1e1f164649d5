"""The host lists, the blocklists and the policy's hash. They apply to cache hits and fetches."""

from collections.abc import Iterable
from hashlib import pbkdf2_hmac

from msgspec import json

from unfurld import blocklists
from unfurld.errors import Cause, Failure
from unfurld.settings import Settings
from unfurld.settings.fetch import FetchSettings
from unfurld.urls import host_matches, host_of


def check_url(url: str, settings: FetchSettings) -> None:
    """Raise a failure if a blocklist or a host list forbids the URL."""
    if settings.has_blocklists:
        blocklists.check(url, settings)
    if not (settings.deny_hosts or settings.allow_hosts):
        return
    host = host_of(url)
    if host_matches(host, settings.deny_hosts):
        raise Failure(Cause.REFUSED, f"{host} is refused by the setting fetch.deny_hosts")
    if settings.allow_hosts and not host_matches(host, settings.allow_hosts):
        raise Failure(Cause.REFUSED, f"{host} is not listed in the setting fetch.allow_hosts")


def check_urls(urls: Iterable[str], settings: FetchSettings) -> None:
    for url in urls:
        check_url(url, settings)


def fingerprint(settings: Settings) -> str:
    """Hash the policy for cache keys, so that no box serves what it could not fetch itself."""
    fetch = settings.fetch
    proxy = fetch.proxy, fetch.proxy_is_guard, fetch.proxy_bypass
    policy = sorted(settings.allow_network), fetch.sites, proxy, fetch.obey_robots
    lists = fetch.malware_lists, fetch.phishing_lists
    encoded = json.encode((policy, lists, settings.embeds), order="deterministic")
    # The hash is slow on purpose: it covers passwords, and readers of a shared tier see the keys.
    return pbkdf2_hmac("sha256", encoded, b"unfurld policy", 20_000, 12).hex()
