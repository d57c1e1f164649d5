"""Detects interstitials: pages that a site sends in place of the one that was asked for.

Words alone prove nothing, because articles are written about all of these. An interstitial must
also have little content, and other evidence such as its form, its URL or a redirect to it.
"""

import re

from unfurld.workers.extract.body_kinds.interstitials import (
    age_gates,
    browser_notices,
    challenges,
    confirmations,
    consent,
    logins,
    soft_404,
)
from unfurld.workers.extract.body_kinds.interstitials.evidence import (
    Evidence,
    host_and_path,
    title_parts,
)
from unfurld.workers.extract.body_kinds.outline import LONG, Outline
from unfurld.workers.extract.data_types import Interstitial
from unfurld.workers.extract.fields.titles import headings
from unfurld.workers.extract.page import Page

_KINDS = (challenges, consent, age_gates, logins, browser_notices, soft_404)
ANY_TITLE = re.compile("|".join(kind.TITLE.pattern for kind in _KINDS))
ANY_URL = re.compile("|".join(kind.URL.pattern for kind in _KINDS))
# A page that was asked for directly is suspect only under the URL of one of these.
_CONSENT_OR_LOGIN_URL = re.compile(f"{consent.URL.pattern}|{logins.URL.pattern}")


def may_be_interstitial(page: Page) -> bool:
    """Check only the titles and the URL, to decide cheaply whether to parse the whole page."""
    heading = next((line for _, line in headings(page, "h1")), "")
    titles = set(title_parts(*{page.title_tag, page.first_meta("og:title") or "", heading}))
    urls = ANY_URL if page.document.redirected_from else _CONSENT_OR_LOGIN_URL
    return bool(urls.search(host_and_path(page.url))) or any(map(ANY_TITLE.fullmatch, titles))


def detect_interstitial(outline: Outline) -> Interstitial | None:
    """Classify a fully parsed page. An ordinary page gives None."""
    evidence = Evidence(outline)
    if not outline.is_complete or len(outline.text) > LONG:
        return Interstitial.NOT_FOUND if soft_404.is_long_soft_404(evidence) else None
    if challenges.is_challenge(evidence):
        return Interstitial.CHALLENGE
    if outline.page.json_ld.articles:
        return None
    for is_kind, kind in (
        (consent.is_consent_page, Interstitial.CONSENT),
        (age_gates.is_age_gate, Interstitial.AGE_GATE),
        (logins.is_login_page, Interstitial.LOGIN),
        (soft_404.is_soft_404, Interstitial.NOT_FOUND),
        (browser_notices.is_browser_notice, Interstitial.BROWSER_NOTICE),
        (confirmations.is_confirmation, Interstitial.CONFIRMATION),
    ):
        if is_kind(evidence):
            return kind
    return None
