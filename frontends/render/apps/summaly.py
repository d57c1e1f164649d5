"""The reply of a summaly proxy, which Misskey and its forks read. Every key is always present."""

import re

from unfurld.frontends.render.embed_html import web_iframe
from unfurld.frontends.render.embeds import main_embed
from unfurld.frontends.render.reply_fields import Fields
from unfurld.frontends.render.view import RecordView
from unfurld.records import Embed, Image

# Misskey grants its iframe whatever is listed, so only the features that summaly allows may pass.
_SAFE_FEATURES = (
    "autoplay clipboard-write encrypted-media fullscreen picture-in-picture web-share".split()
)
_MIN_LARGE_WIDTH = 600


def summaly(view: RecordView) -> Fields:
    card = view.record.card
    return {
        "url": view.url,
        "title": card.title,
        "description": view.shorten(card.description),
        "sitename": view.provider_name,
        "icon": view.favicon_url,
        "thumbnail": card.thumbnail and view.image_url(card.thumbnail.url),
        "thumbnailStyle": card.thumbnail and _thumbnail_style(card.thumbnail),
        "player": _player(main_embed(view)),
        "sensitive": card.sensitive,
        # Workers do not extract these two fields.
        "activityPub": None,
        "fediverseCreator": None,
    }


def _thumbnail_style(image: Image) -> str:
    is_large = image.width >= _MIN_LARGE_WIDTH and image.width > image.height
    return "summary_large_image" if is_large else "summary"


def _player(embed: Embed | None) -> Fields:
    """Misskey builds its own iframe from an address, so other kinds of embed give no player."""
    if not (embed and (iframe := web_iframe(embed))):
        return {"url": None, "width": None, "height": None, "allow": []}
    requested = re.findall(r"[a-z-]+", iframe.get("allow") or "")
    if "allowfullscreen" in iframe:
        requested.append("fullscreen")
    allow = [feature for feature in _SAFE_FEATURES if feature in requested]
    return {"url": iframe["src"], "width": embed.width, "height": embed.height, "allow": allow}
