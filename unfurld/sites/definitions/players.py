"""Sites that need only an oEmbed endpoint, and a player that is made from the URL."""

from unfurld.sites.model import PROBABLY_PRIVATE, Form, Player, Site, widget
from unfurld.sites.sources import NOT_FOUND, OEmbed, PlayerFromUrl


def _form(pattern: str, api: OEmbed, player: Player) -> Form:
    return Form(pattern, api=api, from_url=PlayerFromUrl(player), url_is_enough=True)


LOOM = Site(
    name="Loom",
    home="https://www.loom.com/",
    hosts=("loom.com",),
    forms=(
        _form(
            r"/(?:share|embed)/(?:[\w-]*-)?(?P<id>[0-9a-f]{32})",
            OEmbed(
                "https://www.loom.com/v1/oembed",
                "https://www.loom.com/share/{id}",
                NOT_FOUND | {403: PROBABLY_PRIVATE},
            ),
            Player("https://www.loom.com/embed/{id}"),
        ),
    ),
    example="https://www.loom.com/share/43d05f362f734614a2e81b4694a3a523",
    canonical_host="www.loom.com",
    drop=("sid",),
    embed="video",
    schemes=("*.loom.com/share/*",),
    controls={"www.loom.com": ("autoplay=1", "t={}")},
    shell_title=r"(?:Loom \| )?Free Screen (?:&|and) Video Recording Software.*",
    boilerplate="^Use Loom to record quick videos.*",
)

CODEPEN = Site(
    name="CodePen",
    home="https://codepen.io",
    hosts=("codepen.io",),
    forms=(
        _form(
            r"/(?P<user>(?:team/)?[\w-]+)/(?:pen|full|details)/(?P<id>[0-9A-Za-z]{5,32})",
            OEmbed("https://codepen.io/api/oembed"),
            widget("https://codepen.io/{user}/embed/{id}?default-tab=result", 800, 300),
        ),
    ),
    example="https://codepen.io/chriscoyier/pen/gfdDu",
    embed="rich",
    schemes=("codepen.io/*",),
)

WISTIA = Site(
    name="Wistia, Inc.",
    home="https://wistia.com/",
    hosts=("wistia.com", "*.wistia.com"),
    forms=(
        _form(
            "/(?:medias|embed/iframe)/(?P<id>[0-9a-z]{10})",
            OEmbed("https://fast.wistia.com/oembed.json"),
            Player("https://fast.wistia.net/embed/iframe/{id}"),
        ),
    ),
    example="https://home.wistia.com/medias/e4a27b971d",
    embed="video",
    schemes=("*.wistia.com/medias/*",),
    controls={"fast.wistia.net": ("autoPlay=true", "time={}")},
)

_STREAMABLE_PAGES = (
    "about|blog|careers|login|pricing|privacy|recover|settings|signup|support|terms|upload|videos"
)
STREAMABLE = Site(
    name="Streamable",
    home="https://streamable.com/",
    hosts=("streamable.com",),
    forms=(
        _form(
            rf"/(?:[eo]/)?(?!(?:{_STREAMABLE_PAGES})$)(?P<id>[0-9a-z]{{3,8}})",
            OEmbed("https://api.streamable.com/oembed.json", "https://streamable.com/{id}"),
            Player("https://streamable.com/e/{id}"),
        ),
    ),
    example="https://streamable.com/moo",
    embed="video",
    schemes=("streamable.com/*",),
    controls={"streamable.com": ("autoplay=1", None)},
)

JSFIDDLE = Site(
    name="JSFiddle",
    home="https://jsfiddle.net/",
    hosts=("jsfiddle.net",),
    forms=(
        Form(
            r"/(?!(?:about|api|boilerplate|extra|settings|user)\b)"
            r"(?P<id>(?:[\w-]+/)??[0-9A-Za-z]{5,10}(?:/\d+)?)(?:/embed|/show)?",
            from_url=PlayerFromUrl(widget("https://jsfiddle.net/{id}/embed/", 800, 400)),
            url_is_enough=True,
        ),
    ),
    example="https://jsfiddle.net/zalun/NmudS/",
    embed="rich",
    schemes=("jsfiddle.net/*",),
)
