"""TikTok. Its pages are shells, and its oEmbed knows a photo post only as a video."""

from typing import Any

from unfurld.sites.model import GONE, PROBABLY_GONE, Form, Player, Site, Summary
from unfurld.sites.sources import OEmbed, PlayerFromUrl

_ENDPOINT = "https://www.tiktok.com/oembed"
_SHORT_HOSTS = "vm.tiktok.com", "vt.tiktok.com"


def _post(reply: dict[str, Any]) -> Summary:
    return Summary(description=reply.get("title"))


TIKTOK = Site(
    name="TikTok",
    home="https://www.tiktok.com/",
    hosts=("tiktok.com", "m.tiktok.com", *_SHORT_HOSTS),
    forms=(
        Form(
            r"/(?P<user>@[\w.-]*)/(?:video|photo)/(?P<id>\d{1,24})",
            api=OEmbed(
                _ENDPOINT, "https://www.tiktok.com/{user}/video/{id}", {400: GONE, 404: GONE}, _post
            ),
            api_is_enough=True,
            from_url=PlayerFromUrl(Player("https://www.tiktok.com/embed/v2/{id}", 332, 582)),
            url_is_enough=True,
        ),
        Form(r"/@[\w.-]+", api=OEmbed(_ENDPOINT, errors={400: PROBABLY_GONE})),
        Form(r"(?:v[mt]\.tiktok\.com|[^/]+/t)/\w+"),  # A short link's redirect is followed.
    ),
    example="https://www.tiktok.com/@scout2015/video/6718335390845095173",
    canonical_host="www.tiktok.com",
    distinct_hosts=_SHORT_HOSTS,
    drop=("_t", "_r", "u_code", "is_from_webapp", "sender_device", "web_id"),
    embed="video",
    schemes=("*.tiktok.com/*/video/*",),
    controls={"www.tiktok.com": ("autoplay=1", None)},
    has_posts=True,
    shell_title="(?:TikTok - )?Make Your Day",
    gone_url=r"^https://www\.tiktok\.com/$",
)
