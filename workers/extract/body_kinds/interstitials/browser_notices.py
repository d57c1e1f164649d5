"""Recognises a page that says only that JavaScript is off, or that the browser is unsupported."""

import re

from unfurld.workers.extract.body_kinds.interstitials.evidence import Evidence, markup_names
from unfurld.workers.extract.body_kinds.outline import TINY
from unfurld.workers.extract.body_kinds.shells import has_mount_point
from unfurld.workers.extract.dom import ancestors

TITLE = re.compile(
    r"(?:please )?(?:enable|turn on) javascript|javascript (?:is )?(?:required|disabled|not \w+)"
    r"|(?:unsupported|outdated|(?:please )?(?:update|upgrade) your) browser"
    r"|(?:(?:this|your) )?browser (?:is )?(?:(?:not |no longer |un)supported|out of date|outdated)"
)
_NAMES = (
    r"(?:unsupported|outdated|old|bad|update|upgrade)[-_]?browser"
    r"|browser[-_]?(?:not[-_]?supported|unsupported|update|upgrade|warning)"
    r"|(?<![a-z])(?:no[-_]?(?:js|script|javascript)|(?:enable|need)[-_]?(?:js|javascript)"
    r"|(?:js|javascript)[-_]?(?:disabled|required))(?![a-z])"
)
URL = re.compile(_NAMES + r"|/unsupported(?:[./]|$)")
_MARKUP_NAME = re.compile(_NAMES)
_TOPIC = re.compile(
    r"javascript|browser|navigateur|navegador|przeglądar|prohlížeč|webbläsar|nettleser|selai[nm]"
    r"|böngész|tarayıcı|браузер|浏览器|瀏覽器|ブラウザ|브라우저|자바스크립트|متصفح"
)
_COMPLAINT = re.compile(
    r"enable|disable|(?:turn|switch)\w* (?:\w+ )?o(?:n|ff)\b|require|without javascript"
    r"|\bneeds? (?:\w+ ){0,4}(?:javascript|browser|updat|upgrad)"
    r"|(?:not|n['’]t|no longer) (?:\w+ )?(?:available|support)|unsupported|out of date|outdated"
    r"|too old|up(?:date|grade) your|aktivier|veraltet|nicht (?:\w+ )?unterstützt|benötigt"
    r"|activ(?:e[rz]?|a|ar|eer|é|ado)\b|désactiv|desactiv|habilit|abilita|attiva|ativ[ea]|obsol[eè]t"
    r"|pris en charge|(?:no es|não é|non è) (?:compat|sup+ort)|ingeschakeld|verouderd|ondersteund"
    r"|vanhentun|föråldrad|forældet|utdatert|zastaral|elavult|desteklenm|desatualiz"
    r"|włącz|nieobsługiwan|aktiver|stöds inte|ei (?:ole käyt|tueta)|включ|отключ|устарел"
    r"|не поддерж|启用|啟用|开启|禁用|不支持|不支援|版本过低|有効に|無効|サポートされて|対応して"
    r"|활성화|지원[하되]지"
)
_BROWSER_NAME = re.compile(r"chrome|firefox|safari|\bedge\b|\bopera\b")
_OTHER_SUBJECT = re.compile(r"^(?:how|why|what|when)\b|extension|add-?on|plugin|support$")
_APOLOGY = re.compile(r"oo+ps|sorry|error|went wrong|scripts? |attention|warning")


def is_browser_notice(evidence: Evidence) -> bool:
    outline, text = evidence.outline, evidence.text
    if len(text) > 4 * TINY:
        return False
    if evidence.was_sent_to(URL):
        return True
    if outline.fields or any(tag.tag != "img" for tag in outline.media):
        return False
    if evidence.has_title(TITLE) and (len(text) < TINY or _TOPIC.search(text)):
        return not evidence.page.find_all("pre", "code", "time", "article")
    if not outline.lines or (outline.media and not outline.heading):
        return False
    if _unrelated_length(evidence) >= (TINY if outline.heading else TINY // 4):
        return False
    lead = _lead(evidence)
    if _TOPIC.search(lead) and not _OTHER_SUBJECT.search(lead) and _is_complaint(evidence, lead):
        return True
    return _is_all_in_named_notice(evidence)


def _lead(evidence: Evidence) -> str:
    """The notice must come first. Below a heading of another kind, it is a remark on content."""
    outline = evidence.outline
    lead = (outline.heading or outline.lines[0].text).lower()
    return evidence.text[:TINY] if _APOLOGY.search(lead) and len(lead) < 30 else lead


def _is_complaint(evidence: Evidence, lead: str) -> bool:
    """In a language that we do not know, the structure around the words must show it."""
    page = evidence.page
    if _COMPLAINT.search(lead):
        is_described = page.first_meta("description") and not evidence.is_untitled
        return not (is_described or page.find_all("pre", "code", "time"))
    labels = " ".join(link.text for link in evidence.outline.links[:20]).lower()
    if len(set(_BROWSER_NAME.findall(labels))) > 1:
        return True
    return "javascript" in lead and evidence.is_untitled and has_mount_point(page)


def _unrelated_length(evidence: Evidence) -> int:
    lines = (line.text.lower() for line in evidence.outline.lines if line.element.tag != "a")
    return sum(len(line) for line in lines if not _TOPIC.search(line))


def _is_all_in_named_notice(evidence: Evidence) -> bool:
    """The root element does not count, because many ordinary pages give it the class "no-js"."""
    return all(
        any(
            tag.tag not in ("html", "body") and _MARKUP_NAME.search(markup_names(tag))
            for tag in (line.element, *ancestors(line.element, 4))
        )
        for line in evidence.outline.lines
    )
