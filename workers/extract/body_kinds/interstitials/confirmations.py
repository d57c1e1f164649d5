"""Recognises an interstitial of no known kind or language, by the way that it leads back."""

from unfurld.workers.extract.body_kinds.interstitials.evidence import Evidence
from unfurld.workers.extract.body_kinds.outline import SHORT, TINY
from unfurld.workers.extract.dom import attribute


def is_confirmation(evidence: Evidence) -> bool:
    """The site redirected to a short page, which asks for a click before it goes back."""
    outline, page = evidence.outline, evidence.page
    if len(evidence.text) > SHORT or not page.document.redirected_from:
        return False
    controls = len(outline.buttons) or len(outline.links)
    is_choice = 0 < controls < 4 and not (outline.fields or outline.media)
    if evidence.holds_requested_url:
        targets = (attribute(link, "href") for link in outline.links[:5])
        return evidence.has_posted_form or is_choice or any(map(evidence.is_requested_url, targets))
    # The site may keep the requested URL in a session instead.
    is_nameless = not (page.title_tag or page.find_all("h1")) and len(evidence.text) < TINY
    return is_choice and evidence.is_detour and (evidence.is_posted_choice or is_nameless)
