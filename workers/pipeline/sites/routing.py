"""Decides, at each redirect, whether a site's definition applies and what to ask for."""

import re
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from unfurld.errors import Cause, Failure
from unfurld.settings import Settings
from unfurld.sites.catalogue import find_item, sites_on
from unfurld.sites.model import SiteItem
from unfurld.targets import configured_target, has_own_provider, is_refused
from unfurld.urls import canonical_target, host_of, link_for
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.providers import Providers
from unfurld.workers.providers.api_calls import rate_limited
from unfurld.workers.queueing.ticket import Ticket

_ACCEPT_PAGES = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
# Some image hosts send a page around the image if the request's Accept header names HTML.
_ACCEPT_IMAGES = "image/*,*/*;q=0.8"
_IMAGE_EXTENSIONS = ".jpg", ".jpeg", ".png", ".gif", ".webp", ".avif"
_LOGIN_PATH = re.compile(r"/(?:login|sign_?in|signup|authwall|checkpoint|challenge)(?:[/._]|$)")


class Rerouted(Exception):
    """The chain is now at a URL to which other rules apply, so the work starts again from there."""


class SiteRouter:
    """Each job has its own, and must give `check` and `headers` to its redirect chain."""

    def __init__(
        self,
        settings: Settings,
        providers: Providers,
        lang: str,
        robots: Callable[[Ticket, str], Awaitable[None]] | None,
        is_offline: bool,
    ) -> None:
        # The chain reads these before each request, so `check` can change them for each URL.
        self.headers = {"accept": _ACCEPT_PAGES} | ({"accept-language": lang} if lang else {})
        self._providers, self._robots, self._is_offline = providers, robots, is_offline
        self._settings = settings
        self._item: SiteItem | None = None
        self._started_at: set[str] = set()

    def start(self, chain: RedirectChain) -> SiteItem | None:
        """Move the chain to its URL's canonical spelling, and return the item there, if any."""
        item = find_item(chain.url)
        if item and self._is_offline:
            # The caller has supplied the page, and nothing else can be fetched.
            form = replace(item.form, page=None, api=None, fallback_api=None)
            item = None if form.leaves_site else replace(item, form=form)
        elif item:
            target = configured_target(chain.url, self._settings)
            if target.url != chain.url and target.url not in self._started_at:
                chain.follow(link_for(target, target.url))
                item = find_item(chain.url)
            # The site's rules would fetch the canonical host, which the settings treat differently.
            if host_of(target.url) != host_of(canonical_target(target.url).url):
                item = None
        self._item = None if item and self._is_overridden(item) else item
        self._started_at.add(chain.url)
        return self._item

    def _is_overridden(self, item: SiteItem) -> bool:
        return self._providers.replaces(item.site) or has_own_provider(item.url, self._settings)

    def use_page(self, chain: RedirectChain, item: SiteItem) -> None:
        """Point the chain at the page that is read for the item."""
        page = item.form.page and item.format(item.form.page)
        if page and item.form.leaves_site:
            chain.follow(page)
        elif page and not is_refused(page, self._settings):
            chain.url = page
            self._started_at.add(page)

    async def check(self, ticket: Ticket, url: str) -> None:
        if url not in self._started_at:
            self._check_redirect(url)
        item = self._item
        if item and not item.form.leaves_site:
            if seconds := self._providers.quotas.seconds_paused(page_quota_key(url)):
                raise rate_limited(url, seconds)
            is_image = item.form.is_image
        else:
            is_image = url.partition("?")[0][-5:].lower().endswith(_IMAGE_EXTENSIONS)
        self.headers["accept"] = _ACCEPT_IMAGES if is_image else _ACCEPT_PAGES
        if self._robots:
            await self._robots(ticket, url)

    def _check_redirect(self, url: str) -> None:
        current, found = self._item, find_item(url)
        stays = current is not None and not current.form.leaves_site
        if current and stays and (found is None or found.form.unwrap):
            _check_item_is_reachable(current, url)
        if current and current.form.api:
            return  # Its API has been asked already, and the page only adds to that answer.
        if found:
            # A site may insist on a spelling that is not the canonical one.
            if configured_target(url, self._settings).url not in self._started_at:
                raise Rerouted
        elif current and stays and not _is_on_site(current, url):
            raise Rerouted


def page_quota_key(url: str) -> str:
    """The key under which requests for a site's pages are paused. Its APIs have other keys."""
    return f"{host_of(url)} pages"


def _is_on_site(item: SiteItem, url: str) -> bool:
    return any(site is item.site for site in sites_on(url.split("/", 3)[2]))


def _check_item_is_reachable(item: SiteItem, url: str) -> None:
    """Raise if a redirect to this URL shows that the item is private, blocked or gone."""
    site, host, place = item.site, host_of(url), url.partition("?")[0]
    if host.startswith("accounts.") or (_is_on_site(item, url) and _LOGIN_PATH.search(place)):
        raise Failure(Cause.PRIVATE, f"{site.name} answered with a login page")
    if host.startswith("consent.") or (site.blocked_url and re.search(site.blocked_url, place)):
        raise Failure(Cause.INTERSTITIAL, f"{site.name} answered with an interstitial")
    is_front_page = url == f"https://{item['host']}/" and item["path"] != "/"
    if is_front_page or (site.gone_url and re.search(site.gone_url, place)):
        raise Failure(Cause.NOT_FOUND, f"{site.name} has no such item")
