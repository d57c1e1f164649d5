"""Players whose iframe follows from the URL alone, so that they embed when their API is down."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple
from urllib.parse import parse_qsl, quote

from unfurld.records import Card, Embed
from unfurld.registry import PLAYERS
from unfurld.settings.embeds import EmbedSettings
from unfurld.urls import host_of, start_seconds
from unfurld.workers.extract.extraction import Extraction, ImageCandidate
from unfurld.workers.providers.markup import WIDESCREEN, controls_of, iframe_embed

_UPRIGHT = (360, 640)


class Link(NamedTuple):
    host: str  # Without `www.` or `m.`.
    path: str  # Without the slash at either end.
    query: dict[str, str]
    settings: EmbedSettings

    def match(self, pattern: str) -> re.Match[str] | None:
        return re.fullmatch(pattern, self.path, re.ASCII)

    def argument(self, name: str, pattern: str) -> str | None:
        value = self.query.get(name, "")
        return value if re.fullmatch(pattern, value, re.ASCII) else None


class Player(NamedTuple):
    src: str
    size: tuple[int, int] = WIDESCREEN
    type: Literal["video", "rich"] = "video"
    thumbnail: ImageCandidate | None = None


def _youtube(link: Link) -> Player | None:
    host = "youtube-nocookie.com" if "nocookie" in link.host else "youtube.com"
    base = f"https://www.{host}/embed"
    if link.match("playlist|embed/videoseries"):
        playlist = link.argument("list", r"[\w-]{2,64}")
        return Player(f"{base}/videoseries?list={playlist}") if playlist else None
    prefix = "" if link.host == "youtu.be" else "(?:shorts|live|embed|v)/"
    found = link.match(prefix + r"(?!live_stream)([\w-]{11})")
    video = link.argument("v", r"[\w-]{11}") if link.path == "watch" else found and found[1]
    if not video:
        return None
    still = ImageCandidate(f"https://i.ytimg.com/vi/{video}/hqdefault.jpg", "player", 480, 360)
    size = _UPRIGHT if link.path.startswith("shorts/") else WIDESCREEN
    return Player(f"{base}/{video}", size, thumbnail=still)


def _vimeo(link: Link) -> Player | None:
    place = r"(?:video/|channels/[\w-]+/|groups/[\w-]+/videos/|(?:album|showcase)/\d+/video/)?"
    if not (found := link.match(place + r"(\d{1,12})(?:/([0-9a-f]{6,20}))?")):
        return None
    unlisted = found[2] or link.argument("h", "[0-9a-f]{6,20}")
    return Player(
        f"https://player.vimeo.com/video/{found[1]}{f'?h={unlisted}' if unlisted else ''}"
    )


def _spotify(link: Link) -> Player | None:
    kinds = "track|album|playlist|artist|episode|show"
    if not (found := link.match(rf"(?:intl-[\w-]+/|embed/)?({kinds})/([0-9A-Za-z]{{22}})")):
        return None
    height = 152 if found[1] in ("track", "episode") else 352
    return Player(f"https://open.spotify.com/embed/{found[1]}/{found[2]}", (600, height), "rich")


def _dailymotion(link: Link) -> Player | None:
    prefix = "" if link.host == "dai.ly" else "(?:embed/)?video/"
    found = link.match(prefix + r"([xk][0-9A-Za-z]{2,30})(?:_[^/]*)?")
    player = link.settings.dailymotion_player
    if not (found and player):
        return None
    return Player(f"https://geo.dailymotion.com/player/{player}.html?video={found[1]}")


def _loom(link: Link) -> Player | None:
    found = link.match(r"(?:share|embed)/(?:[\w-]*-)?([0-9a-f]{32})")
    return found and Player(f"https://www.loom.com/embed/{found[1]}")


def _codepen(link: Link) -> Player | None:
    found = link.match(r"((?:team/)?[\w-]+)/(?:pen|full|details)/([0-9A-Za-z]{5,32})")
    return found and Player(
        f"https://codepen.io/{found[1]}/embed/{found[2]}?default-tab=result", (800, 300), "rich"
    )


def _wistia(link: Link) -> Player | None:
    found = link.match("(?:medias|embed/iframe)/([0-9a-z]{10})")
    return found and Player(f"https://fast.wistia.net/embed/iframe/{found[1]}")


def _twitch(link: Link) -> Player | None:
    pages = "directory|downloads|drops|friends|inventory|jobs|login|prime|search|settings|signup"
    pages += "|store|subscriptions|turbo|videos|wallet"
    clips = "" if link.host == "clips.twitch.tv" else r"\w+/clip/"
    if found := link.match(clips + r"(?!embed$)([\w-]{4,100})"):
        src = f"https://clips.twitch.tv/embed?clip={found[1]}"
    elif link.host != "twitch.tv":
        return None
    elif found := link.match(r"videos/(\d{1,12})"):
        src = f"https://player.twitch.tv/?video={found[1]}"
    elif found := link.match(rf"(?!(?:{pages})$)\w{{3,25}}"):
        src = f"https://player.twitch.tv/?channel={found[0]}"
    else:
        return None
    parents = "".join(f"&parent={host}" for host in link.settings.twitch_parents)
    return Player(f"{src}{parents}&autoplay=false") if parents else None


def _tiktok(link: Link) -> Player | None:
    found = link.match(r"@[\w.-]*/video/(\d{1,24})")
    return found and Player(f"https://www.tiktok.com/player/v1/{found[1]}", _UPRIGHT)


def _soundcloud(link: Link) -> Player | None:
    pages = "charts|discover|pages|people|search|settings|stations|tags|you"
    tabs = "albums|comments|followers|following|likes|popular-tracks|reposts|sets|tracks"
    if not link.match(rf"(?!(?:{pages})/)[\w-]+/(?:sets/)?(?!(?:{tabs})$)[\w-]+(?:/s-\w+)?"):
        return None
    track = quote(f"https://soundcloud.com/{link.path}", safe="")
    return Player(f"https://w.soundcloud.com/player/?url={track}", (600, 166), "rich")


def _streamable(link: Link) -> Player | None:
    pages = "about|blog|careers|login|pricing|privacy|recover|settings|signup|support|terms|upload"
    found = link.match(rf"(?:[eo]/)?(?!(?:{pages}|videos)$)([0-9a-z]{{3,8}})")
    return found and Player(f"https://streamable.com/e/{found[1]}")


def _jsfiddle(link: Link) -> Player | None:
    pages = "about|api|boilerplate|extra|settings|user"
    found = link.match(
        rf"(?!(?:{pages})\b)((?:[\w-]+/)??[0-9A-Za-z]{{5,10}}(?:/\d+)?)(?:/embed|/show)?"
    )
    return found and Player(f"https://jsfiddle.net/{found[1]}/embed/", (800, 400), "rich")


# A host, to its provider's name in the registry and the rule for its links.
_RULES: dict[str, tuple[str, Callable[[Link], Player | None]]] = {
    "youtube.com": ("YouTube", _youtube),
    "music.youtube.com": ("YouTube", _youtube),
    "youtube-nocookie.com": ("YouTube", _youtube),
    "youtu.be": ("YouTube", _youtube),
    "vimeo.com": ("Vimeo", _vimeo),
    "player.vimeo.com": ("Vimeo", _vimeo),
    "open.spotify.com": ("Spotify", _spotify),
    "dailymotion.com": ("Dailymotion", _dailymotion),
    "dai.ly": ("Dailymotion", _dailymotion),
    "loom.com": ("Loom", _loom),
    "codepen.io": ("CodePen", _codepen),
    "wistia.com": ("Wistia, Inc.", _wistia),
    "twitch.tv": ("Twitch", _twitch),
    "clips.twitch.tv": ("Twitch", _twitch),
    "tiktok.com": ("TikTok", _tiktok),
    "soundcloud.com": ("SoundCloud", _soundcloud),
    "streamable.com": ("Streamable", _streamable),
    "jsfiddle.net": ("JSFiddle", _jsfiddle),
}


def find_player(url: str, settings: EmbedSettings, like: Embed | None = None) -> Extraction | None:
    """`like` is the provider's own embed, which knows the real shape and duration."""
    host = host_of(url).removeprefix("www.").removeprefix("m.")
    if host.endswith(".wistia.com"):  # Each account has a host of its own.
        host = "wistia.com"
    if host not in _RULES:
        return None
    name, rule = _RULES[host]
    path, _, query = url.partition("://")[2].partition("/")[2].partition("?")
    link = Link(host, path.rstrip("/"), dict(parse_qsl(query)), settings)
    if not (player := rule(link)):
        return None
    src = _starting_at(player.src, start_seconds(query))
    size = (like.width, like.height) if like and like.width and like.height else player.size
    embed = iframe_embed(src, player.type, *size, sandboxed=False)
    embed.duration = like.duration if like else None
    card = Card(
        site_name=name,
        site_url=PLAYERS[name].url,
        embed=embed,
        rules={"embed": "player", "site_name": "player"},
    )
    return Extraction(card=card, candidates=[player.thumbnail] if player.thumbnail else [])


def _starting_at(src: str, start: int) -> str:
    _, seek = controls_of(src)
    if not (seek and start):
        return src
    joint = "" if seek.startswith("#") else "&" if "?" in src else "?"
    return src + joint + seek.format(start)
