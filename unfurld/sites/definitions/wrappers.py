"""Link wrappers and AMP caches. Most wrappers show a notice where one would expect a redirect."""

import re
from typing import TYPE_CHECKING

from unfurld.errors import Cause
from unfurld.sites.model import Form, Site, SiteItem, Summary
from unfurld.sites.sources import attribute_of

if TYPE_CHECKING:
    from turbohtml import Document


def _wrapper(name: str, pattern: str, arguments: tuple[str, ...], *hosts: str) -> Site:
    home = f"https://{hosts[0].removeprefix('*.').replace('*', 'com')}/"
    return Site(name=name, home=home, hosts=hosts, forms=(Form(pattern, unwrap=arguments),))


GOOGLE = _wrapper("Google redirects", "/url", ("url", "q"), "google.*")
META = _wrapper(
    "Meta redirects",
    r"/(?:l\.php)?",
    ("u",),
    "l.facebook.com",
    "lm.facebook.com",
    "l.messenger.com",
    "l.instagram.com",
    "l.threads.com",
    "l.threads.net",
)
# In the EU, a short link may redirect to a consent form before it names its target.
CONSENT = _wrapper(
    "Google consent forms", "/ml?", ("continue",), "consent.google.*", "consent.youtube.com"
)
OUTLOOK = _wrapper("Outlook Safe Links", "/.*", ("url",), "*.safelinks.protection.outlook.com")


def _refresh_target(_item: SiteItem, page: Document) -> Summary:
    """The refresh is inside `<noscript>`, where it is ignored on other sites."""
    content = attribute_of(page, "meta[http-equiv='refresh' i]", "content")
    found = re.search("url=(https?://.+)", content, re.IGNORECASE)
    return Summary(redirect=found[1]) if found else Summary(error=Cause.INTERSTITIAL)


T_CO = Site(
    name="t.co",
    home="https://t.co/",
    hosts=("t.co",),
    forms=(Form(r"/\w+", from_page=_refresh_target),),
    example="https://t.co/4DK3Jc2BTt",
)


def _canonical_link(_item: SiteItem, page: Document) -> Summary:
    return Summary(redirect=attribute_of(page, "link[rel='canonical' i]", "href") or None)


def _amp(prefix: str) -> tuple[Form, ...]:
    """The publisher's own AMP page is read, and never the cache."""
    return tuple(
        Form(
            rf"{prefix}{secure}(?P<target>[\w-]+(?:\.[\w-]+)+(?:/.*)?)",
            page=f"{scheme}://{{target}}{{slash}}{{query}}",
            from_page=_canonical_link,
            url_is_enough=True,
            leaves_site=True,
        )
        for secure, scheme in (("s/", "https"), ("", "http"))
    )


AMP = Site(
    name="AMP caches",
    home="https://amp.dev/",
    hosts=("google.*", "cdn.ampproject.org", "*.cdn.ampproject.org"),
    forms=(*_amp("/amp/"), *_amp(r"[^/]*ampproject\.org/[cv]/")),
    example="https://www.google.com/amp/s/amp.dev/",
    drop=("amp_js_v", "amp_gsa", "usqp"),
)
