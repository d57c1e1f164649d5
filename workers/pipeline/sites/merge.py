"""Decides from all of an item's sources whether it exists, and merges them. It does no I/O."""

import re

from msgspec import Struct
from msgspec.structs import replace

from unfurld.errors import Cause, Failure
from unfurld.records import Card
from unfurld.sites.model import SiteItem, Summary
from unfurld.workers.extract.data_types import Extraction
from unfurld.workers.files.fields import as_authors
from unfurld.workers.pipeline.provider_client import overlay
from unfurld.workers.pipeline.sites.summaries import (
    choose_embed,
    image,
    read_summary,
    remove_boilerplate,
)

_MESSAGES = {
    Cause.NOT_FOUND: "{} has no such item",
    Cause.PRIVATE: "{} does not show this item to the public",
    Cause.INTERSTITIAL: "{} answered with an interstitial or an empty page, not the item",
}


class SourceResults(Struct):
    """All that was learnt about one item."""

    item: SiteItem
    from_url: Summary
    from_api: Summary | None = None
    from_page: Summary | None = None
    page: Extraction | None = None  # It is None unless the page showed the item.
    page_failure: Failure | None = None  # An empty shell gives neither a page nor a failure.
    api_failure: Failure | None = None


def site_failure(item: SiteItem, cause: Cause) -> Failure:
    return Failure(cause, _MESSAGES[cause].format(item.site.name))


def find_failure(sources: SourceResults) -> Failure | None:
    """Return why the item gets no record, or None if it gets one."""
    item, api, failure = sources.item, sources.from_api, sources.page_failure
    if api and api.error:
        return site_failure(item, api.error)
    if (
        failure
        and (failure.cause is Cause.REFUSED or failure.cause.is_ours)
        and not _confirms_item(api)
    ):
        return failure
    if sources.page or _confirms_item(api):
        return None
    if api and api.error_without_page:
        # The API's error counts only if the page is missing too, and an outage does not show that.
        is_down = failure and (failure.cause.is_transient or failure.cause is Cause.ROBOTS)
        return failure if is_down else site_failure(item, api.error_without_page)
    if failure and failure.cause is Cause.NOT_FOUND:
        return failure
    if item.form.url_is_enough and _may_answer_from_url(sources):
        return None
    if failure and failure.cause is Cause.PRIVATE and sources.api_failure:
        # Sites also refuse to send public pages to servers, so only an API can show that an item
        # is private.
        return Failure(Cause.INTERSTITIAL, f"{failure}. {sources.api_failure}")
    if failure is None and sources.api_failure and item.site.shell_means is Cause.INTERSTITIAL:
        return sources.api_failure
    return failure or site_failure(item, item.site.shell_means)


def _confirms_item(api: Summary | None) -> bool:
    """Whether the API confirmed that the item exists."""
    return api is not None and api.error_without_page is None


def _may_answer_from_url(sources: SourceResults) -> bool:
    """Whether a record may be built from the URL alone.

    A player works in the reader's browser even if our fetch failed. A title alone is enough only
    if the site refused us, so that an outage is still reported as an error.
    """
    failure, known = sources.page_failure, sources.from_url
    if failure is None or known.player:
        return True
    return bool(known.title) and failure.cause in (Cause.INTERSTITIAL, Cause.PRIVATE)


def merge(sources: SourceResults) -> tuple[Extraction, Extraction]:
    """Return the page, and the fields that take precedence over the page's."""
    item, site = sources.item, sources.item.site
    api, scraped = sources.from_api or Summary(), sources.from_page or Summary()
    page = None if api.replaces_page else sources.page
    page = page or Extraction(card=Card(sensitive=api.replaces_page))
    remove_boilerplate(site, page.card)
    if page.article:
        remove_boilerplate(site, page.article)
    found = overlay(read_summary(api, item.url, "api"), read_summary(scraped, item.url, "site"))
    card = found.card

    player = api.player or scraped.player or sources.from_url.player
    card.embed = choose_embed(item, card.embed, player) if api.embeddable else None
    if card.embed:
        card.rules.setdefault("embed", "player")
    else:
        card.rules.pop("embed", None)
    # The player in the page's tags may not work for our callers, so the known one replaces it.
    if not api.embeddable or (site.embed == "video" and item.form.from_url):
        page.card.declared_player = card.embed

    page.candidates = page.candidates + image(item.url, api.spare_thumbnail, "api")
    size = sources.from_url.spare_thumbnail_size
    for still in image(item.url, sources.from_url.spare_thumbnail, "player"):
        if size:
            still = replace(
                still, width=size[0], height=size[1], measured=_confirms_item(sources.from_api)
            )
        page.candidates.append(still)
    if pattern := site.placeholder_image:
        for source in found, page:
            source.candidates = [c for c in source.candidates if not re.search(pattern, c.url)]
    _fill_gaps(sources, card, page.card)
    return replace(page, is_shell=False), found


def _fill_gaps(sources: SourceResults, card: Card, page: Card) -> None:
    item, site = sources.item, sources.item.site
    if not (card.site_name or page.site_name):
        is_own = site.hosts and not item.form.leaves_site
        card.site_name = site.name if is_own else None
    if site.hosts and sources.page is None:
        page.favicon_url = item.format("{origin}/favicon.ico")
    if site.hosts and site.embed:
        card.site_url = card.site_url or site.home
    named = site.author_in_title and re.match(site.author_in_title, page.title or "")
    if named and not (card.authors or page.authors):
        card.authors = as_authors(item.url, named[named.lastindex or 0])
        card.rules["authors"] = "site"
    if not (card.title or page.title):
        if site.has_posts and card.authors:
            card.title = f"{card.authors[0].name} on {site.name if site.hosts else item['host']}"
            card.rules["title"] = card.rules.get("authors", "api")
        elif title := read_summary(sources.from_url, item.url, "url").card.title:
            card.title, card.rules["title"] = title, "url"
