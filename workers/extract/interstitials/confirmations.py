"""Recognises an interstitial of no known kind or language, by the way that it leads back."""

from unfurld.workers.extract.dom import attribute
from unfurld.workers.extract.interstitials.evidence import Evidence
from unfurld.workers.extract.outline import SHORT


def is_confirmation(evidence: Evidence) -> bool:
    """The site redirected to a short page whose form or link will return to the requested URL."""
    outline = evidence.outline
    if len(evidence.text) > SHORT or not evidence.holds_requested_url:
        return False
    is_form = outline.buttons and evidence.page.tree.css_first("form[method=post i]") is not None
    is_choice = 0 < len(outline.buttons) < 3 and not (outline.fields or outline.media)
    targets = (attribute(link, "href") for link in outline.links[:5])
    return bool(is_form or is_choice or any(map(evidence.is_requested_url, targets)))
