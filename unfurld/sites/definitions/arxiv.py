"""arXiv. A paper's PDF often has no title, so its abstract page is read in its place."""

from unfurld.sites.model import GONE, ApiClient, Form, Quota, Site, SiteItem, Summary

_ID = r"(?P<id>(?:\d{4}\.\d{4,5}|[A-Za-z.-]+/\d{7})(?:v\d+)?)"


async def _ask(item: SiteItem, client: ApiClient) -> Summary | None:
    url = item.format("https://export.arxiv.org/api/query?id_list={id}")
    entry = (await client.get(url, "application/atom+xml")).xml.find("{*}entry")
    # A malformed id gives an entry that describes the error.
    if entry is None or "/api/errors" in entry.findtext("{*}id", ""):
        return GONE
    return Summary(
        title=entry.findtext("{*}title"),
        description=entry.findtext("{*}summary"),
        author=", ".join(name.text or "" for name in entry.findall("{*}author/{*}name")[:5]),
        published=entry.findtext("{*}published"),
    )


ARXIV = Site(
    name="arXiv",
    home="https://arxiv.org/",
    hosts=("arxiv.org", "export.arxiv.org"),
    forms=(
        Form(
            rf"/(?:abs|pdf)/{_ID}(?:\.pdf)?", page="https://arxiv.org/abs/{id}", fallback_api=_ask
        ),
    ),
    example="https://arxiv.org/abs/1706.03762",
    canonical_host="arxiv.org",
    quota=Quota(1, 3),
)
