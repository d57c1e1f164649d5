"""`/1/oembed`: a flat object made from the card alone. What is unknown is left out."""

from typing import Any

from unfurld.frontends.render.view import RecordView


def oembed(view: RecordView) -> dict[str, Any]:
    card, embed = view.record.card, view.media()
    fields: dict[str, Any] = {
        "type": embed.type if embed else "link",
        "version": "1.0",
        "url": embed.url if embed and embed.type == "photo" else view.url,
        "title": card.title,
        "description": view.shorten(card.description),
        "provider_name": view.provider_name,
        "provider_url": view.provider_url,
        "cache_age": view.record.max_age,
    }
    if card.authors:
        fields["author_name"] = ", ".join([author.name for author in card.authors])
        fields["author_url"] = card.authors[0].url
    if thumbnail := card.thumbnail:
        fields["thumbnail_url"] = view.image_url(thumbnail.url)
        fields["thumbnail_width"] = thumbnail.width
        fields["thumbnail_height"] = thumbnail.height
    if embed:
        fields |= {"html": embed.html, "width": embed.width, "height": embed.height}
    return {name: value for name, value in fields.items() if value is not None}
