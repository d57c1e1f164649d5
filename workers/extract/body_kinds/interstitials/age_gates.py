"""Recognises age gates, which ask for the visitor's age before they show anything else."""

import re

from unfurld.workers.extract.body_kinds.interstitials.evidence import Evidence, markup_names
from unfurld.workers.extract.body_kinds.interstitials.questions import Question
from unfurld.workers.extract.body_kinds.outline import SHORT, TINY
from unfurld.workers.extract.dom import attribute

TITLE = re.compile(
    r"age (?:verification|check|gate|confirmation)(?: required)?|(?:verify|confirm) your age"
    r"|are you (?:over |at least )?(?:18|21|of legal).{0,30}|adult content(?: warning)?"
    r"|alters(?:prüfung|verifikation|abfrage)"
    r"|年齢(?:確認|認証)|年[龄齡](?:确认|確認|验证)|성인 ?인증"
)
_NAMES = (
    r"(?<![a-z])(?:age[-_]?(?:gate|check|verif|confirm|wall)|(?:verify|confirm|check)[-_]?age(?!n)"
    r"|over[-_]?(?:18|21)|adult[-_]?(?:check|confirm|warning|gate)|legal[-_]?age)"
)
URL = re.compile(_NAMES)
_AGE = r"(?<![\d.,:])(?:1[689]|2[01])"
QUESTION = Question(
    topic=re.compile(
        rf"(?:over|least|must be|über|aged?) {_AGE}\b|{_AGE}(?:\+|[ -]?(?:years|or o|and o|jahre"
        r"|ans\b|años|anos|anni|jaar|lat\b|let\b|rok|år|vuot|éve|ani\b|yaş|tahun|tuổi|лет|рок|ετών"
        r"|[岁歲歳才세]|周岁|ปี))|legal (?:drinking |smoking )?age|your age|adults only|for adults"
        r"|volljährig|majeur|âge légal|mayor de edad|maior de idade|maggiorenne|pełnoletn"
        r"|täysi-ikäi|совершеннолет|年齢確認|성인 ?인증"
    ),
    labels=re.compile(
        r"^(?:\w+ )?(?:yes|ja|oui|s[ií]|sì|sim|tak|ano|igen|evet|kyllä|da|да|так|ναι)\b"
        r"|^(?:enter|confirm|verify|continue|entr[ae]r?|weiter)(?: (?:the |my |to )?(?:site|age))?$"
        r"|^(?:i am|i['’]m|i understand|i confirm|ich bin|j['’]ai|tengo|mam |мне )"
        r"|^(?:はい|是|我已|예|네)"
        rf"|(?:over|über) {_AGE}|{_AGE}(?:\+|歳| or o)"
    ),
    names=re.compile(rf"{_NAMES}|(?:^| )(?:is_?)?adult(?: |$)"),
)
_BIRTH_FIELD = re.compile(r"birth|(?<![a-z])(?:dob|age)(?![a-z])|bday")
_OTHER_FIELD = re.compile(r"mail|name|pass|phone|search|message")
_BIRTH_DATE = re.compile(
    r"date of birth|birth ?da(?:te|y)|you born|geburtsdatum|date de naissance|de nacimiento"
    r"|di nascita|de nascimento|geboortedatum|datę urodzenia|дату рождения"
    r"|生年月日|出生日期|생년월일"
)
_CALCULATOR = re.compile(r"calcul|rechne|horos[ck]op|zodiac")


def is_age_gate(evidence: Evidence) -> bool:
    outline = evidence.outline
    if len(evidence.text) < SHORT and evidence.was_sent_to(URL):
        return True
    if len(evidence.text) < SHORT // 2 and (outline.buttons or outline.fields):
        by_name = bool(evidence.has_head_title(TITLE) or URL.search(evidence.address))
        if (by_name and any(QUESTION.answers(outline))) or _asks_for_birth_date(evidence, by_name):
            return True
    return QUESTION.fills_page(evidence)


def _asks_for_birth_date(evidence: Evidence, by_name: bool) -> bool:
    """A form for signing up asks for more, and an age calculator says what it is."""
    outline = evidence.outline
    names = " ".join(f"{markup_names(tag)} {attribute(tag, 'type')}" for tag in outline.fields[:6])
    if not 0 < len(outline.fields) < 6 or _OTHER_FIELD.search(names):
        return False
    asks_for_year = "year" in names and QUESTION.topic.search(outline.heading.lower())
    if not (asks_for_year or _BIRTH_FIELD.search(names) or _BIRTH_DATE.search(evidence.text)):
        return False
    if _CALCULATOR.search(f"{evidence.page.title_tag.lower()} {evidence.text}"):
        return False
    # Below a heading of another kind, the form is an overlay on real content.
    leads = [line.text.lower() for line in outline.lines if line.element.tag in ("h1", "h2")]
    leads = leads or [evidence.text[:TINY]]
    by_words = all(_BIRTH_DATE.search(lead) or QUESTION.topic.search(lead) for lead in leads)
    by_context = evidence.has_return_url or evidence.is_untitled or evidence.is_noindex
    return by_name or by_words or by_context
