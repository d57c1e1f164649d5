"""Google Docs and Drive. A file gets its viewer only if its page shows that it is public."""

from urllib.parse import urlencode

from msgspec.structs import replace

from unfurld.sites.model import Form, Player, Site, SiteItem, SiteOptions, Summary
from unfurld.sites.sources import PlayerFromUrl

_ID = r"[\w-]{8,}"
_VIEWER = PlayerFromUrl(Player("https://{host}/{kind}/d/{id}/preview", 800, 600, "rich"))


def _viewer(item: SiteItem, settings: SiteOptions) -> Summary:
    """A file that was shared before 2021 opens only with its resource key."""
    summary, key = _VIEWER(item, settings), item.query.get("resourcekey")
    if not (key and summary.player):
        return summary
    src = f"{summary.player.src}?{urlencode({'resourcekey': key})}"
    return Summary(player=replace(summary.player, src=src))


GOOGLE_DOCS = Site(
    name="Google Docs",
    home="https://docs.google.com/",
    hosts=("docs.google.com", "drive.google.com"),
    forms=(
        Form(
            rf"/(?P<kind>document|spreadsheets|presentation|file)(?:/u/\d)?/d/(?P<id>{_ID})"
            "(?:/(?:edit|view|preview|mobilebasic|htmlview))?",
            from_url=_viewer,
        ),
        Form("/open", {"id": _ID}),  # Only its redirect tells which kind of file it is.
    ),
    example="https://docs.google.com/spreadsheets/d/1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms/edit",
    drop=("usp", "ouid"),
    embed="rich",
    schemes=("docs.google.com/*/d/*", "drive.google.com/file/d/*"),
    shell_title="Google (?:Drive|Docs|Sheets|Slides)(?:: Sign-in| . .*)?|Sign.in . Google Accounts",
)
