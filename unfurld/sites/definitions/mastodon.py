"""Mastodon, which runs on any host. Nothing that such a host sends is trusted as HTML."""

import re
from urllib.parse import quote

from msgspec.structs import replace

from unfurld.sites.model import (
    ApiClient,
    Form,
    Markup,
    Quota,
    Site,
    SiteItem,
    Summary,
    widget,
)
from unfurld.sites.sources import Combined, dig


async def _ask_status(item: SiteItem, client: ApiClient) -> Summary | None:
    reply = await client.get(item.format("{origin}/api/v1/statuses/{id}"))
    # Some servers keep their API from visitors, and serve the page all the same.
    status = reply.json if reply.status == 200 else None
    account, warning = dig(status, "account"), dig(status, "spoiler_text")
    if not (dig(account, "acct") or dig(account, "username")):
        return None
    is_hidden = bool(warning or dig(status, "sensitive"))
    attachment = None if is_hidden else dig(status, "media_attachments", 0)
    return Summary(
        description=f"Content warning: {warning}" if warning else Markup(dig(status, "content")),
        author=dig(account, "display_name") or dig(account, "username"),
        author_url=dig(account, "url"),
        published=dig(status, "created_at"),
        thumbnail=dig(attachment, "preview_url") or dig(attachment, "url"),
        spare_thumbnail=dig(account, "avatar"),
        replaces_page=is_hidden,
    )


async def _embed(item: SiteItem, client: ApiClient) -> Summary | None:
    origin = item.format("{origin}/")
    reply = await client.get(f"{origin}api/oembed?url={quote(item.url, safe='')}")
    fields = reply.json if reply.status == 200 else None
    # Before version 4.3, the reply was an iframe and not a blockquote.
    found = re.search(r'(?:data-embed-url|<iframe src)="(https:[^"]*)"', str(dig(fields, "html")))
    if not (found and re.fullmatch(rf"{re.escape(origin)}[\w@./-]+/embed", found[1], re.ASCII)):
        return None
    player = replace(widget(found[1], 400, 400), sandboxed=True)
    return Summary(author=dig(fields, "author_name"), player=player)


MASTODON = Site(
    name="Mastodon",
    home="https://joinmastodon.org/",
    hosts=(),
    forms=(
        Form(
            r"/(?:@[\w.-]+|users/[\w.-]+/statuses)/(?P<id>\d{1,20})",
            api=Combined(_ask_status, _embed),
        ),
    ),
    example="https://mastodon.social/@Gargron/1",
    embed="rich",
    quota=Quota(300, 300),
    has_posts=True,
    oembed_path="/api/oembed",
    author_in_title=r"(.+) \(@[\w.@-]+\)",
)
