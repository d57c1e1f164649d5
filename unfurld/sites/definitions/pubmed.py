"""PubMed. When its page is refused, E-utilities has the record."""

from unfurld.sites.model import GONE, ApiClient, Form, Quota, Site, SiteItem, Summary, Token

_API = "https://eutils.ncbi.nlm.nih.gov/"


async def _ask(item: SiteItem, client: ApiClient) -> Summary | None:
    url = f"{_API}entrez/eutils/efetch.fcgi?db=pubmed&retmode=xml&id={item['id']}"
    root = (await client.get(url, "application/xml")).xml
    if root.tag != "PubmedArticleSet":
        return None
    if len(root) == 0:
        return GONE
    names = (
        f"{author.findtext('ForeName', '')} {author.findtext('LastName', '')}".strip()
        for author in root.findall(".//AuthorList/Author")[:5]
    )
    sections = ("".join(section.itertext()) for section in root.findall(".//AbstractText"))
    return Summary(
        title=root.xpath("string(.//ArticleTitle | .//BookTitle)"),
        description=" ".join(sections),
        author=", ".join(filter(None, names)),
    )


PUBMED = Site(
    name="PubMed",
    home="https://pubmed.ncbi.nlm.nih.gov/",
    hosts=("pubmed.ncbi.nlm.nih.gov", "ncbi.nlm.nih.gov"),
    forms=(
        Form(r"/(?:m/)?pubmed/(?P<id>\d+)", url="https://pubmed.ncbi.nlm.nih.gov/{id}/"),
        Form(r"pubmed\.[^/]+/(?P<id>\d+)", fallback_api=_ask),
    ),
    example="https://pubmed.ncbi.nlm.nih.gov/13054692/",
    drop=("dopt",),
    quota=Quota(3, 1, calls_with_token=10),
    token=Token(_API, "api_key"),
)
