"""Facebook, Instagram and Threads. oEmbed gives the embed, and the page gives the rest."""

import re
from typing import Any

from unfurld.errors import Cause
from unfurld.sites.model import (
    GONE,
    PROBABLY_GONE,
    PROBABLY_PRIVATE,
    ApiReply,
    Form,
    Markup,
    Player,
    Quota,
    Site,
    Summary,
    Token,
    widget,
)
from unfurld.sites.sources import Errors, OEmbed, PlayerFromUrl, dig, quoted_text

GRAPH = "https://graph.facebook.com/"
_QUOTA = Quota(1000, 3600)
_TOKEN = Token(GRAPH, "access_token")
# These are codes in an error's body, and not HTTP statuses.
_EMBEDDING_OFF, _PRIVATE_MEDIA = 2207046, 400
_RATE_LIMITS = 4, 17, 32, 341, 368, 613
_PAUSE_SECONDS = 60  # A rate limit's reply does not say how long to wait.


def _graph_error(reply: ApiReply) -> Summary | None:
    """Other codes, such as that of a bad token, say nothing about the item."""
    code = dig(reply.error, "error", "code")
    if code in _RATE_LIMITS:
        reply.back_off(_PAUSE_SECONDS)
    if code == _PRIVATE_MEDIA or dig(reply.error, "error", "error_subcode") == _EMBEDDING_OFF:
        return PROBABLY_PRIVATE
    return GONE if code == 24 else PROBABLY_GONE if code == 100 else None


_ERRORS: Errors = dict.fromkeys((400, 403, 404), _graph_error)


def _facebook_post(reply: dict[str, Any]) -> Summary:
    author = re.search(r"Posted by <a [^<>]*>([^<]*)</a>", str(reply.get("html")))
    return Summary(description=quoted_text(reply), author=author and Markup(author[1]))


def _facebook(kind: str, pattern: str, **arguments: str) -> Form:
    endpoint = f"{GRAPH}{{graph_version}}/oembed_{kind}"
    src = f"https://www.facebook.com/plugins/{kind}.php?href={{quoted_url}}"
    return Form(
        pattern,
        arguments,
        api=OEmbed(endpoint, errors=_ERRORS, read=_facebook_post),
        from_url=PlayerFromUrl(Player(src) if kind == "video" else widget(src, 500, 600)),
    )


FACEBOOK = Site(
    name="Facebook",
    home="https://www.facebook.com/",
    hosts=("facebook.com", "m.facebook.com", "web.facebook.com", "mbasic.facebook.com"),
    forms=(
        Form(r"/l\.php", unwrap=("u",)),
        _facebook("video", r"/reel/\d+|/[^/]+/videos/.+"),
        _facebook("video", r"/watch(?:/live)?|/video\.php", v=r"\d+"),
        _facebook("post", r"/(?:groups/)?[^/]+/(?:posts|permalink|photos|activity)/.+"),
        _facebook("post", r"/(?:permalink|story)\.php", story_fbid=r"\w+"),
        _facebook("post", r"/photo(?:\.php)?", fbid=r"\d+"),
        # The endpoint for other pages is retired, so they have only their tags.
        Form(r"/(?!login|checkpoint|plugins/|images/|rsrc\.php|favicon\.ico).+"),
    ),
    example="https://www.facebook.com/facebook/videos/10153231379946729/",
    canonical_host="www.facebook.com",
    drop=("sfnsn", "__tn__", "__cft__", "ref", "mibextid", "rdid", "share_url"),
    embed="rich",
    schemes=("facebook.com/reel/*", "facebook.com/watch*"),
    quota=_QUOTA,
    token=_TOKEN,
    has_posts=True,
    shell_title="Log ?in(?:to| to| or sign up).*|Facebook . log in or sign up|Error",
    boilerplate="^See posts, photos and more on Facebook.*",
)

_CODE = r"(?P<code>[\w-]{5,})"

INSTAGRAM = Site(
    name="Instagram",
    home="https://www.instagram.com/",
    hosts=("instagram.com", "m.instagram.com", "instagr.am"),
    forms=(
        Form(r"/share/.+"),  # Its code is not the post's, so its redirect must be followed.
        Form(rf"/(?:[\w.]+/)?reels/{_CODE}", url="https://www.instagram.com/reel/{code}/"),
        Form(
            rf"/(?:[\w.]+/)?(?P<kind>p|reel|tv)/{_CODE}",
            url="https://www.instagram.com/{kind}/{code}/",
            api=OEmbed(
                GRAPH + "{graph_version}/instagram_oembed", "https://{host}{path}/", _ERRORS
            ),
            from_url=PlayerFromUrl(widget("https://{host}{path}/embed/", 540, 720)),
        ),
    ),
    example="https://www.instagram.com/p/BsOGulcndj-/",
    drop=("igsh",),
    embed="rich",
    schemes=("instagram.com/reels/*",),
    quota=_QUOTA,
    token=_TOKEN,
    has_posts=True,
    shell_title="Login(?: . Instagram)?",
    boilerplate=r"^\S+ likes?, \S+ comments? - [^:]{1,80}(?:: |$)",
    author_in_title="(.+?) on Instagram",
    shell_means=Cause.NOT_FOUND,
)

THREADS = Site(
    name="Threads",
    home="https://www.threads.com/",
    hosts=("threads.com", "threads.net"),
    forms=(
        Form(
            rf"/(?:@[\w.]+/post|t)/{_CODE}",
            api=OEmbed("https://graph.threads.com/oembed", errors=_ERRORS),
            from_url=PlayerFromUrl(widget("https://{host}{path}/embed", 540, 600)),
        ),
    ),
    example="https://www.threads.com/@zuck/post/CuP48CiS5sx",
    canonical_host="www.threads.com",
    drop=("xmt", "slof"),
    embed="rich",
    schemes=("threads.com/*/post/*", "threads.net/*/post/*", "threads.com/t/*", "threads.net/t/*"),
    quota=_QUOTA,
    token=Token("https://graph.threads.com/", "access_token"),
    has_posts=True,
    shell_title="(?:Threads . )?Log in",
    boilerplate="^Join Threads to share ideas.*",
    author_in_title=r"(.+?) \(@[\w.]+\)",
)
