"""Finds the element that plays an embed's media, for APIs that give its address and not HTML."""

from unfurld.frontends.render.embed_html import _PLAYER_TAGS, Attributes, _rewrite_tags


def first_player(html: str) -> tuple[str, Attributes] | None:
    tags: list[tuple[str, Attributes]] = []
    _rewrite_tags(html, lambda name, attributes: tags.append((name, attributes)))
    return next((tag for tag in tags if tag[0] in _PLAYER_TAGS), None)
