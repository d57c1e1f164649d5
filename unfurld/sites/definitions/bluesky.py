"""Bluesky. oEmbed has the embed, and the public API has the picture and the labels."""

import re
from typing import Any

from unfurld.sites.model import GONE, PRIVATE, ApiReply, Form, Player, Site, Summary, widget
from unfurld.sites.sources import NOT_FOUND, Combined, JsonApi, OEmbed, dig, quoted_text

_THREAD = (
    "https://public.api.bsky.app/xrpc/app.bsky.feed.getPostThread"
    "?uri=at://{user}/app.bsky.feed.post/{key}&depth=0&parentHeight=0"
)
_HIDDEN_MEDIA = {"porn", "sexual", "nudity", "graphic-media", "gore"}


def _labels(subject: Any) -> set[str]:
    labels = dig(subject, "labels")
    return {str(dig(label, "val")) for label in labels} if isinstance(labels, list) else set()


def _thread(data: Any) -> Summary | None:
    post = dig(data, "thread", "post")
    if not post:
        return GONE if dig(data, "thread", "notFound") else None
    author = dig(post, "author")
    # Unlike oEmbed, the API leaves it to its clients to respect this label.
    if "!no-unauthenticated" in _labels(author) | _labels(post):
        return PRIVATE
    media = dig(post, "embed", "media") or dig(post, "embed")
    picture = dig(media, "images", 0, "thumb") or dig(media, "thumbnail")
    is_hidden = bool(_labels(post) & _HIDDEN_MEDIA)
    return Summary(
        description=dig(post, "record", "text"),
        author=dig(author, "displayName") or dig(author, "handle"),
        author_url=f"https://bsky.app/profile/{dig(author, 'handle')}",
        published=dig(post, "record", "createdAt"),
        thumbnail=None if is_hidden else picture or dig(media, "external", "thumb"),
        player=_player(str(dig(post, "uri"))),
        replaces_page=is_hidden,
    )


def _player(text: str) -> Player | None:
    """The iframe needs the author's DID, which only a reply has."""
    found = re.search(r"at://(did:[\w:.%-]+/app\.bsky\.feed\.post/\w+)", text, re.ASCII)
    return widget(f"https://embed.bsky.app/embed/{found[1]}", 600, 500) if found else None


def _post(reply: dict[str, Any]) -> Summary:
    return Summary(description=quoted_text(reply), player=_player(str(reply.get("html"))))


def _bad_request(reply: ApiReply) -> Summary | None:
    return GONE if reply.error.get("error") == "NotFound" else None


BLUESKY = Site(
    name="Bluesky",
    home="https://bsky.app",
    hosts=("bsky.app",),
    forms=(
        Form(
            r"/profile/(?P<user>[\w.:%-]+)/post/(?P<key>\w+)",
            api=Combined(
                JsonApi(_THREAD, _thread, {400: _bad_request}),
                OEmbed(
                    "https://embed.bsky.app/oembed", errors=NOT_FOUND | {403: PRIVATE}, read=_post
                ),
            ),
        ),
    ),
    example="https://bsky.app/profile/bsky.app/post/3l6oveex3ii2l",
    drop=("ref_src", "ref_url"),
    other_names=("Bluesky Social",),
    embed="rich",
    has_posts=True,
    author_in_title=r"(.+) \(@[\w.-]+\)",
)
