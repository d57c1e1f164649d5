"""Builds a player's iframe from the URL alone, so that it embeds while the provider is down."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple
from urllib.parse import parse_qsl, quote

from unfurld.records import Card, Embed
from unfurld.registry.players import PLAYERS, player_controls
from unfurld.settings.embeds import EmbedSettings
from unfurld.urls import host_of, start_seconds
from unfurld.workers.extract.embed_html import WIDESCREEN, iframe_embed
from unfurld.workers.extract.extraction import Extraction, ImageCandidate

_PORTRAIT = (360, 640)


class ParsedUrl(NamedTuple):
    host: str  # Any `www.` or `m.` is removed.
    path: str  # The slash at each end is removed.
    query: dict[str, str]
    settings: EmbedSettings

    def match(self, pattern: str) -> re.Match[str] | None:
        return re.fullmatch(pattern, self.path, re.ASCII)

    def argument(self, name: str, pattern: str) -> str | None:
        value = self.query.get(name, "")
        return value if re.fullmatch(pattern, value, re.ASCII) else None


class Iframe(NamedTuple):
    src: str
    size: tuple[int, int] = WIDESCREEN
    type: Literal["video", "rich"] = "video"
    thumbnail: ImageCandidate | None = None


def _youtube(url: ParsedUrl) -> Iframe | None:
    host = "youtube-nocookie.com" if "nocookie" in url.host else "youtube.com"
    base = f"https://www.{host}/embed"
    if url.match("playlist|embed/videoseries"):
        playlist = url.argument("list", r"[\w-]{2,64}")
        return Iframe(f"{base}/videoseries?list={playlist}") if playlist else None
    prefix = "" if url.host == "youtu.be" else "(?:shorts|live|embed|v)/"
    match = url.match(prefix + r"(?!live_stream)([\w-]{11})")
    video = url.argument("v", r"[\w-]{11}") if url.path == "watch" else match and match[1]
    if not video:
        return None
    thumbnail = ImageCandidate(f"https://i.ytimg.com/vi/{video}/hqdefault.jpg", "player", 480, 360)
    size = _PORTRAIT if url.path.startswith("shorts/") else WIDESCREEN
    return Iframe(f"{base}/{video}", size, thumbnail=thumbnail)


def _vimeo(url: ParsedUrl) -> Iframe | None:
    prefix = r"(?:video/|channels/[\w-]+/|groups/[\w-]+/videos/|(?:album|showcase)/\d+/video/)?"
    if not (match := url.match(prefix + r"(\d{1,12})(?:/([0-9a-f]{6,20}))?")):
        return None
    privacy_hash = match[2] or url.argument("h", "[0-9a-f]{6,20}")
    query = f"?h={privacy_hash}" if privacy_hash else ""
    return Iframe(f"https://player.vimeo.com/video/{match[1]}{query}")


def _spotify(url: ParsedUrl) -> Iframe | None:
    kinds = "track|album|playlist|artist|episode|show"
    if not (match := url.match(rf"(?:intl-[\w-]+/|embed/)?({kinds})/([0-9A-Za-z]{{22}})")):
        return None
    height = 152 if match[1] in ("track", "episode") else 352
    return Iframe(f"https://open.spotify.com/embed/{match[1]}/{match[2]}", (600, height), "rich")


def _dailymotion(url: ParsedUrl) -> Iframe | None:
    prefix = "" if url.host == "dai.ly" else "(?:embed/)?video/"
    match = url.match(prefix + r"([xk][0-9A-Za-z]{2,30})(?:_[^/]*)?")
    player = url.settings.dailymotion_player
    if not (match and player):
        return None
    return Iframe(f"https://geo.dailymotion.com/player/{player}.html?video={match[1]}")


def _loom(url: ParsedUrl) -> Iframe | None:
    match = url.match(r"(?:share|embed)/(?:[\w-]*-)?([0-9a-f]{32})")
    return match and Iframe(f"https://www.loom.com/embed/{match[1]}")


def _codepen(url: ParsedUrl) -> Iframe | None:
    match = url.match(r"((?:team/)?[\w-]+)/(?:pen|full|details)/([0-9A-Za-z]{5,32})")
    return match and Iframe(
        f"https://codepen.io/{match[1]}/embed/{match[2]}?default-tab=result", (800, 300), "rich"
    )


def _wistia(url: ParsedUrl) -> Iframe | None:
    match = url.match("(?:medias|embed/iframe)/([0-9a-z]{10})")
    return match and Iframe(f"https://fast.wistia.net/embed/iframe/{match[1]}")


def _twitch(url: ParsedUrl) -> Iframe | None:
    reserved = "directory|downloads|drops|friends|inventory|jobs|login|prime|search|settings|signup"
    reserved += "|store|subscriptions|turbo|videos|wallet"
    clips = "" if url.host == "clips.twitch.tv" else r"\w+/clip/"
    if match := url.match(clips + r"(?!embed$)([\w-]{4,100})"):
        src = f"https://clips.twitch.tv/embed?clip={match[1]}"
    elif url.host != "twitch.tv":
        return None
    elif match := url.match(r"videos/(\d{1,12})"):
        src = f"https://player.twitch.tv/?video={match[1]}"
    elif match := url.match(rf"(?!(?:{reserved})$)\w{{3,25}}"):
        src = f"https://player.twitch.tv/?channel={match[0]}"
    else:
        return None
    parents = "".join(f"&parent={host}" for host in url.settings.twitch_parents)
    return Iframe(f"{src}{parents}&autoplay=false") if parents else None


def _tiktok(url: ParsedUrl) -> Iframe | None:
    match = url.match(r"@[\w.-]*/video/(\d{1,24})")
    return match and Iframe(f"https://www.tiktok.com/player/v1/{match[1]}", _PORTRAIT)


def _soundcloud(url: ParsedUrl) -> Iframe | None:
    reserved = "charts|discover|pages|people|search|settings|stations|tags|you"
    tabs = "albums|comments|followers|following|likes|popular-tracks|reposts|sets|tracks"
    if not url.match(rf"(?!(?:{reserved})/)[\w-]+/(?:sets/)?(?!(?:{tabs})$)[\w-]+(?:/s-\w+)?"):
        return None
    track = quote(f"https://soundcloud.com/{url.path}", safe="")
    return Iframe(f"https://w.soundcloud.com/player/?url={track}", (600, 166), "rich")


def _streamable(url: ParsedUrl) -> Iframe | None:
    reserved = "about|blog|careers|login|pricing|privacy|recover|settings|signup|support|terms"
    match = url.match(rf"(?:[eo]/)?(?!(?:{reserved}|upload|videos)$)([0-9a-z]{{3,8}})")
    return match and Iframe(f"https://streamable.com/e/{match[1]}")


def _jsfiddle(url: ParsedUrl) -> Iframe | None:
    reserved = "about|api|boilerplate|extra|settings|user"
    match = url.match(
        rf"(?!(?:{reserved})\b)((?:[\w-]+/)??[0-9A-Za-z]{{5,10}}(?:/\d+)?)(?:/embed|/show)?"
    )
    return match and Iframe(f"https://jsfiddle.net/{match[1]}/embed/", (800, 400), "rich")


# Each row has a provider's name in the registry, the function for its URLs, and its hosts.
_PROVIDERS: list[tuple[str, Callable[[ParsedUrl], Iframe | None], str]] = [
    ("YouTube", _youtube, "youtube.com music.youtube.com youtube-nocookie.com youtu.be"),
    ("Vimeo", _vimeo, "vimeo.com player.vimeo.com"),
    ("Spotify", _spotify, "open.spotify.com"),
    ("Dailymotion", _dailymotion, "dailymotion.com dai.ly"),
    ("Loom", _loom, "loom.com"),
    ("CodePen", _codepen, "codepen.io"),
    ("Wistia, Inc.", _wistia, "wistia.com"),
    ("Twitch", _twitch, "twitch.tv clips.twitch.tv"),
    ("TikTok", _tiktok, "tiktok.com"),
    ("SoundCloud", _soundcloud, "soundcloud.com"),
    ("Streamable", _streamable, "streamable.com"),
    ("JSFiddle", _jsfiddle, "jsfiddle.net"),
]
_BUILDERS = {host: (name, build) for name, build, hosts in _PROVIDERS for host in hosts.split()}


def find_player(url: str, settings: EmbedSettings, like: Embed | None = None) -> Extraction | None:
    """`like` is the provider's own embed, from which the real size and duration are copied."""
    host = host_of(url).removeprefix("www.").removeprefix("m.")
    if host.endswith(".wistia.com"):  # Each account has a host of its own.
        host = "wistia.com"
    if host not in _BUILDERS:
        return None
    name, build = _BUILDERS[host]
    path, _, query = url.partition("://")[2].partition("/")[2].partition("?")
    if not (player := build(ParsedUrl(host, path.rstrip("/"), dict(parse_qsl(query)), settings))):
        return None
    src = _with_start_time(player.src, start_seconds(query))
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


def _with_start_time(src: str, start: int) -> str:
    _, seek = player_controls(src)
    if not (seek and start):
        return src
    separator = "" if seek.startswith("#") else "&" if "?" in src else "?"
    return src + separator + seek.format(start)
