"""LinkedIn. It has no oEmbed, and a post's embed is made from the number in its URL."""

from unfurld.sites.model import Form, Site, widget
from unfurld.sites.sources import PlayerFromUrl

_EMBED = PlayerFromUrl(
    widget("https://www.linkedin.com/embed/feed/update/urn:li:{kind}:{id}", 504, 665)
)
_KIND, _ID, _COLON = "(?P<kind>activity|ugcPost|share)", r"(?P<id>\d{10,24})", "(?::|%3[Aa])"

LINKEDIN = Site(
    name="LinkedIn",
    home="https://www.linkedin.com/",
    hosts=("linkedin.com", "*.linkedin.com"),
    forms=(
        Form(rf"/posts/(?:[^/]*[-_])?{_KIND}-{_ID}(?:-[\w-]{{0,20}})?", from_url=_EMBED),
        Form(f"/feed/update/urn{_COLON}li{_COLON}{_KIND}{_COLON}{_ID}", from_url=_EMBED),
        Form("/(?:company|in|posts|pulse|school)/.+"),
    ),
    example="https://www.linkedin.com/company/linkedin",
    drop=("trk", "trackingId", "rcm", "lipi"),
    embed="rich",
    schemes=("*.linkedin.com/posts/*", "*.linkedin.com/feed/update/*"),
    shell_title="Sign Up|Sign In|(?:LinkedIn:? )?Log ?in(?:,| or) Sign (?:in|Up)",
    author_in_title=r"(.+?) on LinkedIn: |.*? \| (?!LinkedIn$)([^|]+?)(?: \| \d+ comments?)?$",
)
