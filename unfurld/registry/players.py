"""The built-in players' names, URL schemes and controls, which the oEmbed registry lacks."""

from unfurld.registry import Provider, ServiceType
from unfurld.urls import host_of


def _player(name: str, url: str, kind: ServiceType, *schemes: str) -> tuple[str, Provider]:
    return name, Provider(name, url, (), kind, tuple(f"https://{scheme}" for scheme in schemes))


PLAYERS = dict(
    (
        _player(
            "YouTube",
            "https://www.youtube.com/",
            "video",
            "youtu.be/*",
            "*.youtube.com/watch*",
            "*.youtube-nocookie.com/embed/*",
        ),
        _player("Vimeo", "https://vimeo.com/", "video", "*.vimeo.com/*"),
        _player("Spotify", "https://spotify.com/", "audio", "open.spotify.com/*"),
        _player(
            "Dailymotion",
            "https://www.dailymotion.com",
            "video",
            "*.dailymotion.com/video/*",
            "dai.ly/*",
        ),
        _player("Loom", "https://www.loom.com/", "video", "*.loom.com/share/*"),
        _player("CodePen", "https://codepen.io", "rich", "codepen.io/*"),
        _player("Wistia, Inc.", "https://wistia.com/", "video", "*.wistia.com/medias/*"),
        _player("Twitch", "https://www.twitch.tv/", "video", "*.twitch.tv/*"),
        _player("TikTok", "https://www.tiktok.com/", "video", "*.tiktok.com/*/video/*"),
        _player("SoundCloud", "https://soundcloud.com/", "audio", "*.soundcloud.com/*"),
        _player("Streamable", "https://streamable.com/", "video", "streamable.com/*"),
        _player("JSFiddle", "https://jsfiddle.net/", "rich", "jsfiddle.net/*"),
    )
)


# This maps a player's host to its URL parameters for autoplay and for a start time.
_CONTROLS: dict[str, tuple[str | None, str | None]] = {
    "www.youtube.com": ("autoplay=1", "start={}"),
    "www.youtube-nocookie.com": ("autoplay=1", "start={}"),
    "player.vimeo.com": ("autoplay=1", "#t={}s"),
    "geo.dailymotion.com": (None, "startTime={}"),
    "www.loom.com": ("autoplay=1", "t={}"),
    "fast.wistia.net": ("autoPlay=true", "time={}"),
    "player.twitch.tv": ("autoplay=true", "time={}s"),
    "clips.twitch.tv": ("autoplay=true", None),
    "www.tiktok.com": ("autoplay=1", None),
    "w.soundcloud.com": ("auto_play=true", None),
    "streamable.com": ("autoplay=1", None),
}


def player_controls(src: str) -> tuple[str | None, str | None]:
    """Return `Embed.autoplay` and `Embed.seek` for the player at this normalised URL."""
    return _CONTROLS.get(host_of(src), (None, None))
