"""Fetches the file behind a code link, and selects the lines that a fragment names."""

import re
from urllib.parse import unquote

from msgspec import Struct

from unfurld.sites.model import ApiClient, SiteItem, Summary

MAX_LINES = 20

# GitHub writes "L5-L9" and "L5C2-L9C8", GitLab writes "L5-9", and a gist adds "file-a-py-".
_LINES = re.compile(r"(?:^|-)L(\d{1,7})(?:C\d{1,7})?(?:-L?(\d{1,7})(?:C\d{1,7})?)?\Z", re.ASCII)


class RawFile(Struct, frozen=True):
    """An `Api` that reads the whole file, because the record must suit every caller's fragment."""

    url: str

    async def __call__(self, item: SiteItem, client: ApiClient) -> Summary | None:
        reply = await client.file(item.format(self.url))
        # The page tells a folder from a missing file. A raw file is never served as HTML, so such
        # a reply is a login page.
        if reply.status in (401, 403, 404) or "html" in reply.content_type or "\0" in reply.text:
            return None
        return Summary(source_files={"": reply.text})


def select_lines(files: dict[str, str], fragment: str) -> tuple[int, list[str]]:
    """Return the number of the first line, and the lines. There are none if nothing matches.

    The anchor "" stands for a page's only file, which is shown only if lines are named.
    """
    found = _LINES.search(fragment)
    anchor = fragment[: found.start()] if found else fragment
    if not found:
        anchor = anchor if anchor in files else next(iter(files))
        first, last = 1, MAX_LINES if anchor else 0
    else:
        first, last = sorted((int(found[1]), int(found[2] or found[1])))
        first = max(first, 1)
    if not (text := files.get(anchor or next(iter(files)))):
        return first, []
    last = min(last, first + MAX_LINES - 1)
    # `splitlines` would also split at form feeds, which the sites do not count as line ends.
    lines = text.removesuffix("\n").split("\n", last)[first - 1 : last]
    return first, [line.removesuffix("\r") for line in lines]


def file_title(item: SiteItem, _settings: object) -> Summary:
    """A title for when the page is blocked. The form's groups are `project` and `file`."""
    return Summary(title=f"{unquote(item['file']).rpartition('/')[2]} · {item['project']}")
