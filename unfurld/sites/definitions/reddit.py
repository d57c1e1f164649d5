"""Reddit. It refuses its pages to most servers, but not its oEmbed."""

from unfurld.sites.model import PROBABLY_GONE, Form, Site, widget
from unfurld.sites.sources import OEmbed, PlayerFromUrl

_SUBDOMAINS = "old", "new", "np", "m", "sh"
_POST = r"/comments/(?P<id>[0-9a-z]+)"
_EMBED = PlayerFromUrl(widget("https://embed.reddit.com{path}/?embed=true", 640, 316))
_ENDPOINT = "https://www.reddit.com/oembed"

REDDIT = Site(
    name="Reddit",
    home="https://www.reddit.com/",
    hosts=("reddit.com", *(f"{name}.reddit.com" for name in _SUBDOMAINS)),
    forms=(
        Form("/media", unwrap=("url",)),
        Form(
            rf"/(?:r|u|user)/[\w.-]+{_POST}(?:/[^/]+){{0,2}}",
            api=OEmbed(_ENDPOINT),
            from_url=_EMBED,
        ),
        # `redd.it` leads here. If the redirect to the full URL is blocked, oEmbed is tried with
        # a placeholder, because it accepts only URLs that name a subreddit.
        Form(
            _POST + "(?:/[^/]+)?",
            fallback_api=OEmbed(
                _ENDPOINT, "https://www.reddit.com/r/all/comments/{id}/", {404: PROBABLY_GONE}
            ),
        ),
        Form(r"/r/[\w-]+/s/\w+"),  # oEmbed refuses a share link, so its redirect is followed.
    ),
    example="https://www.reddit.com/r/reddit.com/comments/87/the_downing_street_memo/",
    canonical_host="www.reddit.com",
    drop=("share_id", "rdt"),
    embed="rich",
    schemes=("*.reddit.com/r/*/comments/*",),
    has_posts=True,
    shell_title="(?:Reddit - )?(?:Dive into anything|The heart of the internet|Blocked)",
)
