"""The fields that carry a card, in a reply of `/1/card` and in one of `/1/oembed?card=true`."""

from typing import Any

from unfurld.frontends.render.card.content import card_content
from unfurld.frontends.render.card.template import CardContent, card_height, card_html
from unfurld.frontends.render.view import RecordView
from unfurld.records import Embed


def card_fields(view: RecordView, embed: Embed | None) -> dict[str, Any]:
    card = card_content(view, embed)
    fields = {"url": card.url, "title": card.title, "layout": card.layout}
    return fields | _html_and_size(view, card)


def rich_fields(view: RecordView) -> dict[str, Any]:
    """Return the oEmbed fields that turn a link, which has no embed of its own, into a card."""
    return {"type": "rich"} | _html_and_size(view, card_content(view, None))


def _html_and_size(view: RecordView, card: CardContent) -> dict[str, Any]:
    html = card_html(card, view.options.theme)
    return {"html": html, "width": card.width, "height": card_height(card.large, card.width)}
