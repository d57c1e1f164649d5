"""Some interstitials carry the real page's meta tags, so that its previews keep working.

Those tags make a card. The site's general tags do not, and nor do the interstitial's own.
"""

from unfurld.workers.extract.body_kinds.interstitials import ANY_TITLE, ANY_URL, age_gates
from unfurld.workers.extract.body_kinds.interstitials.evidence import (
    Evidence,
    own_title,
    title_parts,
)
from unfurld.workers.extract.body_kinds.outline import Outline
from unfurld.workers.extract.data_types import Interstitial
from unfurld.workers.extract.fields.site_names import is_home_page


def passes_tags_through(outline: Outline, kind: Interstitial) -> bool:
    page, evidence = outline.page, Evidence(outline)
    has_own_url = evidence.holds_requested_url or bool(ANY_URL.search(evidence.address))
    if kind is Interstitial.NOT_FOUND or (kind is Interstitial.LOGIN and has_own_url):
        return False
    # A poll or a privacy policy may look like a gate, but then its URL is named after it.
    is_requested = evidence.title_repeats_url and not (has_own_url or evidence.is_detour)
    is_question = kind in (Interstitial.CONSENT, Interstitial.AGE_GATE)
    if is_question and is_requested and not evidence.has_head_title(ANY_TITLE):
        return True
    title = own_title(page)
    # Under the page's own URL, a plain title and description may be the page's too.
    if not (title or has_own_url or evidence.is_noindex or evidence.is_untitled):
        title = page.title_tag if page.first_meta("description") else None
    if not title or _names_interstitial(title):
        return False
    parts = title_parts(title)
    # In "Age check | The Orchard", the other part is the site's name.
    if _names_interstitial(page.title_tag) and set(parts) & set(title_parts(page.title_tag)[1:]):
        return is_home_page(page) and not has_own_url
    is_heading = parts[:1] == title_parts(outline.heading)[:1]
    if not has_own_url:
        # An age gate often names the page that it guards in its heading.
        return not is_heading or (kind is Interstitial.AGE_GATE and page.has_open_graph)
    declared_url = page.resolve(page.first_meta("og:url")) or ""
    is_site_wide = declared_url.count("/") == 3 and declared_url.endswith("/")
    return not (is_site_wide or is_heading)


def _names_interstitial(title: str) -> bool:
    is_question = title.endswith(("?", "？")) and age_gates.QUESTION.topic.search(title.lower())
    return bool(is_question) or any(map(ANY_TITLE.fullmatch, title_parts(title)))
