"""YouTube. Its page answers 200 for a deleted video, so only oEmbed shows that it is gone."""

import re

from unfurld.sites.model import GONE, PRIVATE, Form, Player, Site, SiteItem, Summary
from unfurld.sites.sources import Errors, OEmbed

_ID, _LIST = r"[\w-]{11}", r"[\w-]{2,64}"
_VIDEO = rf"(?!live_stream|videoseries)(?P<v>{_ID})"
_WATCH = "https://www.youtube.com/watch?v={v}"
_PLAYLIST = "https://www.youtube.com/playlist?list={list}"
_ENDPOINT = "https://www.youtube.com/oembed?maxwidth=800&maxheight=640"  # The default is tiny.
# 400 is an id that never existed, and 401 is a public video whose owner forbids embedding.
_ERRORS: Errors = {400: GONE, 401: Summary(embeddable=False), 403: PRIVATE, 404: GONE}


def _player(item: SiteItem, _settings: object) -> Summary:
    video, playlist = item.parts.get("v"), item.query.get("list", "")
    is_private_host, is_short = "nocookie" in item["host"], item["path"].startswith("/shorts/")
    query = f"?list={playlist}" if re.fullmatch(_LIST, playlist, re.ASCII) else ""
    host = "www.youtube-nocookie.com" if is_private_host else "www.youtube.com"
    player = Player(
        f"https://{host}/embed/{video or 'videoseries'}{query}",
        *((360, 640) if is_short else (800, 450)),
        preferred=bool(video and query) or is_private_host or is_short,
    )
    # Unlike the larger sizes, this one exists for every video.
    still = video and f"https://i.ytimg.com/vi/{video}/hqdefault.jpg"
    return Summary(player=player, spare_thumbnail=still, spare_thumbnail_size=(480, 360))


def _playable(pattern: str, page: str, **arguments: str) -> Form:
    """The other forms' pages are shells, and oEmbed refuses some of them, so `page` is used."""
    api = OEmbed(_ENDPOINT, page, _ERRORS)
    return Form(pattern, arguments, page=page, api=api, from_url=_player, url_is_enough=True)


YOUTUBE = Site(
    name="YouTube",
    home="https://www.youtube.com/",
    hosts=("youtube.com", "m.youtube.com", "music.youtube.com", "youtu.be", "youtube-nocookie.com"),
    forms=(
        Form(rf"youtu\.be/{_VIDEO}", url=_WATCH),
        Form("/redirect", unwrap=("q",)),
        Form(rf"/(?:live|v|watch)/{_VIDEO}", url=_WATCH),
        _playable("/watch", _WATCH, v=_ID),
        _playable(rf"/(?:shorts|embed)/{_VIDEO}", _WATCH),
        _playable("/playlist|/embed/videoseries", _PLAYLIST, list=_LIST),
        Form(r"/(?:@[^/]+|(?:channel|c|user)/[^/]+)(?:/\w+)?"),  # oEmbed has no channels.
    ),
    example="https://www.youtube.com/watch?v=jNQXAC9IVRw",
    canonical_host="www.youtube.com",
    distinct_hosts=("music.youtube.com", "youtube-nocookie.com"),
    drop=("si", "feature", "pp"),
    embed="video",
    schemes=("youtu.be/*", "*.youtube.com/watch*", "*.youtube-nocookie.com/embed/*"),
    controls=dict.fromkeys(
        ("www.youtube.com", "www.youtube-nocookie.com"), ("autoplay=1", "start={}")
    ),
    shell_title="YouTube Music",
    boilerplate="^Enjoy the videos and music you love.*|^Share your videos with friends.*",
)
