"""Twitch. It has no keyless API, and its player works only on the hosts that it is told of."""

from unfurld.sites.model import Form, Player, Site, SiteItem, SiteOptions, Summary

_RESERVED = (
    "directory|downloads|drops|friends|inventory|jobs|login|prime|search|settings|signup"
    "|store|subscriptions|turbo|videos|wallet"
)
_CLIP = "https://clips.twitch.tv/embed?clip={id}"


def _form(pattern: str, src: str, title: str) -> Form:
    def from_url(item: SiteItem, settings: SiteOptions) -> Summary:
        parents = "".join(f"&parent={host}" for host in settings.twitch_parents)
        player = Player(f"{item.format(src)}{parents}&autoplay=false") if parents else None
        return Summary(title=item.format(title), player=player)

    return Form(pattern, from_url=from_url, url_is_enough=True)


TWITCH = Site(
    name="Twitch",
    home="https://www.twitch.tv/",
    hosts=("twitch.tv", "m.twitch.tv", "clips.twitch.tv"),
    forms=(
        Form(r"m\.twitch\.tv/clip/(?P<id>[\w-]+)", url="https://clips.twitch.tv/{id}"),
        _form(r"clips\.twitch\.tv/(?!embed$)(?P<id>[\w-]{4,100})", _CLIP, "Clip {id}"),
        _form(r"/(?P<channel>\w+)/clip/(?P<id>[\w-]{4,100})", _CLIP, "A clip from {channel}"),
        _form(r"/videos/(?P<id>\d{1,12})", "https://player.twitch.tv/?video={id}", "Video {id}"),
        _form(
            rf"(?:m\.)?twitch\.tv/(?!(?:{_RESERVED})$)(?P<id>\w{{3,25}})",
            "https://player.twitch.tv/?channel={id}",
            "{id}",
        ),
    ),
    example="https://www.twitch.tv/twitch",
    canonical_host="www.twitch.tv",
    distinct_hosts=("clips.twitch.tv",),
    drop=("tt_medium", "tt_content"),
    embed="video",
    schemes=("*.twitch.tv/*",),
    controls={
        "player.twitch.tv": ("autoplay=true", "time={}s"),
        "clips.twitch.tv": ("autoplay=true", None),
    },
    boilerplate="^Twitch is (?:the world.s leading|an interactive livestreaming).*",
)
