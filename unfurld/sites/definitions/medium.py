"""Medium. It has no API to read with, but a recent story is in its author's feed."""

import re

from unfurld.sites.model import ApiClient, Form, Markup, Site, SiteItem, Summary

_STORY = r"(?:[^/]*-)?(?P<id>[0-9a-f]{10,12})"


async def _find_in_feed(item: SiteItem, client: ApiClient) -> Summary | None:
    feed = f"https://{item['host']}/feed/{item.parts.get('owner', '')}".rstrip("/")
    reply = await client.get(feed, "application/rss+xml")
    for entry in reply.xml.iter("item") if reply.status == 200 else ():
        if item["id"] in entry.findtext("guid", "") + entry.findtext("link", ""):
            html = entry.findtext("{*}encoded") or entry.findtext("description", "")
            # A story without a picture ends with a tracking pixel, which is on another host.
            picture = re.search(r'src="(https://(?!medium\.com/_/)[^"]+)"', html)
            return Summary(
                title=entry.findtext("title"),
                description=Markup(html),
                author=entry.findtext("{*}creator"),
                published=entry.findtext("{*}updated"),
                thumbnail=picture and picture[1],
            )
    return None


MEDIUM = Site(
    name="Medium",
    home="https://medium.com/",
    hosts=("medium.com", "*.medium.com"),
    forms=(
        Form(f"/p/{_STORY}"),
        Form(rf"medium\.com/(?P<owner>@?[\w.-]+)/{_STORY}", fallback_api=_find_in_feed),
        Form(rf"(?!link\.)[\w-]+\.medium\.com/{_STORY}", fallback_api=_find_in_feed),
    ),
    example="https://medium.com/@karpathy/yes-you-should-understand-backprop-e2f06eab496b",
    drop=("source", "gi"),
)
