"""Turns what a site's sources report into card fields, and removes its slogans from its page."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from unfurld.records import Article, Card, Embed
from unfurld.sites.catalogue import player_controls
from unfurld.sites.model import Markup, Player, Site, SiteItem, Summary
from unfurld.urls import start_seconds
from unfurld.workers.extract.data_types import Extraction, ImageCandidate
from unfurld.workers.extract.embed_html import iframe_embed
from unfurld.workers.files.fields import as_authors, as_text, as_url, html_to_text, record_rule
from unfurld.workers.files.parsing import to_utf8
from unfurld.workers.pipeline.provider_client import overlay
from unfurld.workers.providers.replies import read_fields

_TITLE_EDGES = " -–—|·•/:\u200e"


def read_summary(summary: Summary, base: str, rule: str) -> Extraction:
    """`rule` is what `/1/explain` names as the source. The player is left to `choose_embed`."""
    card = Card(
        title=_text(summary.title),
        description=_text(summary.description),
        site_name=_text(summary.site_name),
        authors=as_authors(base, _text(summary.author), summary.author_url),
        published=_milliseconds(summary.published),
        source_files={name: to_utf8(text).decode() for name, text in summary.source_files.items()},
    )
    record_rule(card, rule)
    found = Extraction(card=card, candidates=image(base, summary.thumbnail, rule))
    if reply := read_fields(summary.oembed, base, trusted=True):
        if card.authors and reply.card.authors and not card.authors[0].url:
            card.authors[0].url = reply.card.authors[0].url
        return replace(overlay(found, reply), max_age=reply.max_age)
    return found


def image(base: str, value: object, rule: str) -> list[ImageCandidate]:
    url = as_url(base, value)
    return [ImageCandidate(url, rule)] if url else []


def _text(value: object) -> str | None:
    return html_to_text(value.html) if isinstance(value, Markup) else as_text(value)


def _milliseconds(value: object) -> int | None:
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, str):
            return int(datetime.fromisoformat(value).timestamp() * 1000)
        if isinstance(value, int):
            return int(datetime.fromtimestamp(value, UTC).timestamp() * 1000)
    return None


def is_shell(site: Site, page: Extraction) -> bool:
    """Whether the page is the same for every item of the site."""
    title = (page.card.title or "").strip(_TITLE_EDGES)
    names = {name.casefold() for name in (site.name, *site.other_names, *site.hosts, "")}
    if title.casefold() in names or (page.is_shell and not page.declares_title):
        return True
    return bool(site.shell_title and re.fullmatch(site.shell_title, title, re.IGNORECASE))


def remove_boilerplate(site: Site, fields: Card | Article) -> None:
    for name in "title", "description":
        if site.boilerplate and (text := getattr(fields, name)):
            text = re.sub(site.boilerplate, "", text).strip()
            setattr(fields, name, text or None)
            if not text:
                fields.rules.pop(name, None)


def choose_embed(item: SiteItem, provided: Embed | None, player: Player | None) -> Embed | None:
    """The provider's embed is passed through, unless ours keeps more of what the URL says."""
    if player is None and provided and provided.type == "rich":
        return replace(provided, fixed_height=True)  # A post or an article has no aspect ratio.
    if player is None or (provided and provided.type == "photo"):
        return provided
    start = start_seconds(item.url.partition("?")[2])
    _, seek = player_controls(player.src)
    src = player.src
    if seek and start:
        src += ("" if seek.startswith("#") else "&" if "?" in src else "?") + seek.format(start)
    width, height = player.width, player.height
    # A provider that was asked about another form of the URL may not know that it is upright.
    is_upright = player.type == "video" and height > width
    if provided and provided.height and not is_upright:
        if player.fixed_height:
            height = height if player.preferred else provided.height
        elif provided.width:
            width, height = provided.width, provided.height
    ours = iframe_embed(src, player.type, width, height, sandboxed=player.sandboxed)
    ours.fixed_height = player.fixed_height
    ours.duration = provided.duration if provided else None
    if provided is None or player.preferred or src != player.src:
        return ours
    if provided.type == "video" and not (provided.width or provided.height):
        provided = replace(provided, width=width, height=height)  # oEmbed requires a size.
    without_script = ours if provided.needs_script else None
    return replace(provided, fixed_height=player.fixed_height, without_script=without_script)
