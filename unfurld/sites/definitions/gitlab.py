"""GitLab.com. A project may lie in any number of groups, so `/-/` ends its path."""

from urllib.parse import quote

from unfurld.sites.model import ApiClient, Form, Site, SiteItem, Summary, Token
from unfurld.sites.source_files import RawFile, file_title
from unfurld.sites.sources import dig

_API = "https://gitlab.com/api/v4/"
_PROJECT = r"/(?P<project>\w[\w.-]*(?:/\w[\w.-]*)+)/-/"


async def _ask(item: SiteItem, client: ApiClient) -> Summary | None:
    project = quote(item["project"], safe="")
    reply = await client.get(f"{_API}projects/{project}/{item['kind']}/{item['id']}")
    if reply.status in (401, 403, 404):  # The API does not tell a private project from none.
        return None
    data = reply.json
    return Summary(
        title=dig(data, "title"),
        description=dig(data, "description"),
        author=dig(data, "author", "name"),
        author_url=dig(data, "author", "web_url"),
        published=dig(data, "created_at"),
    )


GITLAB = Site(
    name="GitLab",
    home="https://gitlab.com/",
    hosts=("gitlab.com",),
    forms=(
        Form(_PROJECT + r"(?P<kind>issues|merge_requests)/(?P<id>\d+)(?:/\w+)?", fallback_api=_ask),
        Form(
            _PROJECT + "blob/(?P<file>.+)",
            api=RawFile("https://gitlab.com/{project}/-/raw/{file}"),
            from_url=file_title,
        ),
    ),
    example="https://gitlab.com/gitlab-org/gitlab/-/merge_requests/1",
    drop=("ref_type",),
    embed="rich",
    schemes=("gitlab.com/*/-/blob/*",),
    token=Token(_API),
    shell_title="Sign in(?: . GitLab)?",
    boilerplate=r"^GitLab\.com$",
)
