"""Telegram. A post's tags have its text, and only its embed has its photo."""

import re

from unfurld.sites.model import (
    GONE,
    PRIVATE,
    PROBABLY_PRIVATE,
    ApiClient,
    Form,
    Site,
    SiteItem,
    Summary,
    widget,
)
from unfurld.sites.sources import PlayerFromUrl, attribute_of, markup_of, text_of

_NAME = r"(?!c/)(?P<name>\w{4,32})"
_EMBED = "https://t.me/{name}/{id}?embed=1"


async def _read_embed(item: SiteItem, client: ApiClient) -> Summary | None:
    page = (await client.get(item.format(_EMBED), "text/html")).html
    if error := text_of(page, ".tgme_widget_message_error"):
        return GONE if "not found" in error.lower() else PROBABLY_PRIVATE
    if not page.select_one(".tgme_widget_message"):
        return None
    media = ".tgme_widget_message_photo_wrap, .tgme_widget_message_video_thumb"
    photo = re.search(r"url\('([^']+)'\)", attribute_of(page, media, "style"))
    channel = text_of(page, ".tgme_widget_message_owner_name")
    return Summary(
        title=channel,
        # A reply quotes the earlier post in an element that has the same class.
        description=markup_of(page, ".tgme_widget_message_text:not(.js-message_reply_text)"),
        author=channel,
        published=attribute_of(page, "time[datetime]", "datetime"),
        thumbnail=photo and photo[1],
    )


async def _private(_item: SiteItem, _client: ApiClient) -> Summary:
    return PRIVATE


TELEGRAM = Site(
    name="Telegram",
    home="https://t.me/",
    hosts=("t.me", "telegram.me", "telegram.dog"),
    forms=(
        Form(r"/c/\d+(?:/\d+)*", api=_private, api_is_enough=True),
        Form(rf"/s/(?P<rest>{_NAME}(?:/\d+)?)", url="https://t.me/{rest}"),
        Form(
            rf"/{_NAME}/(?P<id>\d{{1,12}})",
            api=_read_embed,
            from_url=PlayerFromUrl(widget(_EMBED, 500, 500)),
        ),
        Form(
            f"/{_NAME}",
            from_url=lambda item, _: Summary(title=f"@{item['name']}"),
            url_is_enough=True,
        ),
    ),
    example="https://t.me/telegram/83",
    canonical_host="t.me",
    embed="rich",
    schemes=("t.me/*/*", "telegram.me/*/*"),
    has_posts=True,
    shell_title="(?:Telegram: )?(?:Contact|View) @.*|Telegram (?:Messenger|. a new era.*)",
    boilerplate=r"^You can (?:contact|view and join) @\w+ right away\.$",
)
