"""Recognises consent pages, which ask about cookies before they show anything else."""

import re

from unfurld.workers.extract.body_kinds.interstitials.evidence import Evidence
from unfurld.workers.extract.body_kinds.interstitials.questions import Question
from unfurld.workers.extract.body_kinds.outline import TINY
from unfurld.workers.extract.dom import Element, leading_text
from unfurld.workers.extract.page import Page

TITLE = re.compile(
    r"(?:before you continue|bevor sie (?:zu|fortfahren)|avant d['’]accéder|avant de continuer"
    r"|antes de (?:ir a|continuar)|prima di continuare|voordat je (?:verder|door)gaat).{0,40}"
    r"|(?:(?:cookies?|privacy)[ -]?)?(?:consent|wall|gate)(?: required| page)?"
    r"|we (?:value|respect|care about) your privacy|(?:we use|this (?:web)?site uses) cookies"
    r"|(?:your |manage )?(?:privacy|cookie) (?:choices|settings|preferences|notice|matters)"
    r"|.{0,20} privacy gate|.{0,20} is (?:now )?(?:a )?part of .{0,20}family of brands"
    r"|(?:cookie-)?(?:zustimmung|einwilligung)|(?:cookie|datenschutz)-?einstellungen|cookiemuur"
)
URL = re.compile(
    r"^(?:consent|guce|myprivacy|cookiewall)\.|/(?:cookie[-_]?|privacy[-_]?|collect|gdpr[-_]?)?"
    r"(?:consent|zustimmung|gdpr|(?:cookie|privacy)[-_]?(?:gate|wall))(?:[./]|$)"
)
QUESTION = Question(
    topic=re.compile(
        r"cookie|consent|privacy|tracking|eväste|\bkakor|informasjonskaps|ciastecz|çerez|\bsüti"
        r"|kolačić|piškot|slapuk|sīkdat|küpsis|бисквитк|\bкуки|クッキー|쿠키|คุกกี้|עוגיות"
        r"|تعريف الارتباط"
    ),
    labels=re.compile(
        r"\b(?:accept(?!able)|agree(?!ment)|allow all|akzeptier|zustimm|einverstanden"
        r"|acept|accett|aceit|akkoord"
        r"|hyväksy|godkänn|godta|(?:za)?akcept|zgadzam|souhlas|súhlas|přijm|elfogad|kabul|prihva"
        r"|setuju|принять|принима|соглас|прийня|приема|αποδοχ|đồng ý|chấp nhận)"
        r"|同意|接受|동의|수락|ยอมรับ|قبول|موافق|^(?:continue|ok|got it)$"
    ),
    names=re.compile(r"consent|gdpr|cookie[-_]?(?:wall|gate)|(?:accept|reject)[-_]?(?:all|cookie)"),
)


def is_consent_page(evidence: Evidence) -> bool:
    outline = evidence.outline
    by_url = bool(URL.search(evidence.address))
    by_title = evidence.has_title(TITLE) and (
        evidence.is_untitled or evidence.has_head_title(TITLE) or not _has_banner_heading(evidence)
    )
    # A page such as "Parental consent" has the word in its URL too, but it has another subject.
    has_other_subject = evidence.title_repeats_url and not (by_title or evidence.has_posted_form)
    if by_url and evidence.was_sent_to(URL) and not has_other_subject:
        has_form = outline.buttons and (evidence.has_return_url or evidence.page.find_all("form"))
        if has_form or len(evidence.text) < TINY:
            return True
    if by_title and by_url and len(evidence.text) < TINY:
        return True
    if (by_title or by_url) and QUESTION.topic.search(evidence.text):
        return any(not _in_banner(evidence.page, tag) for tag in QUESTION.answers(outline))
    return QUESTION.fills_page(evidence)


def _has_banner_heading(evidence: Evidence) -> bool:
    headings = (line for line in evidence.outline.lines if line.text == evidence.outline.heading)
    return any(evidence.page.is_boilerplate(line.element) for line in headings)


def _in_banner(page: Page, tag: Element) -> bool:
    """A cookie banner on a page with real content does not make it a consent page."""
    return page.is_boilerplate(tag) and any(
        len(leading_text(paragraph)) > 80
        and not QUESTION.topic.search(leading_text(paragraph).lower())
        and not page.is_boilerplate(paragraph)
        for paragraph in page.find_all("p")[:10]
    )
