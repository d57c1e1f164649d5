"""Recognises age gates, which ask for the visitor's age before they show anything else."""

import re

from unfurld.workers.extract.interstitials.evidence import Evidence, markup_names
from unfurld.workers.extract.interstitials.questions import Question
from unfurld.workers.extract.outline import SHORT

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
        rf"(?:over|under|least|über|aged?) {_AGE}\b|{_AGE}(?:\+|[ -]?(?:years|or o|and o|jahre"
        r"|ans\b|años|anos|anni|jaar|lat\b|let\b|rok|år|vuot|éve|ani\b|yaş|tahun|tuổi|лет|рок|ετών"
        r"|[岁歲歳才세]|周岁|ปี))|legal (?:drinking |smoking )?age|your age|adults only|for adults"
        r"|volljährig|majeur|âge légal|mayor de edad|maior de idade|maggiorenne|pełnoletn"
        r"|täysi-ikäi|совершеннолет|年齢確認|성인 ?인증"
    ),
    labels=re.compile(
        r"^(?:(?:\w+ )?(?:yes|ja|oui|s[ií]|sì|sim|tak|ano|igen|evet|kyllä|da|да|так|ναι)\b|enter\b"
        r"|i am|i['’]m|confirm|verify|continue|ich bin|j['’]ai|tengo|entr[ae]r?\b|mam |мне "
        rf"|はい|是|我已|예|네)|(?:over|über) {_AGE}|{_AGE}(?:\+|歳| or o)"
    ),
    names=re.compile(_NAMES),
)
_BIRTH_FIELD = re.compile(r"birth|(?<![a-z])(?:dob|age)(?![a-z])|bday")
_DATE_FIELD = re.compile(rf"{_BIRTH_FIELD.pattern}|day|month|year|country|remember")


def is_age_gate(evidence: Evidence) -> bool:
    outline = evidence.outline
    if len(evidence.text) < SHORT and evidence.was_sent_to(URL):
        return True
    if len(evidence.text) < SHORT // 2 and (outline.buttons or outline.fields):
        by_name = evidence.has_head_title(TITLE) or URL.search(evidence.address)
        if _asks_only_for_birth_date(evidence) and (by_name or _has_gate_context(evidence)):
            return True
        if by_name and any(QUESTION.answers(outline)):
            return True
    return QUESTION.fills_page(evidence)


def _asks_only_for_birth_date(evidence: Evidence) -> bool:
    """A form for signing up asks for a name or an email address too."""
    names = list(map(markup_names, evidence.outline.fields))
    return any(map(_BIRTH_FIELD.search, names)) and all(map(_DATE_FIELD.search, names))


def _has_gate_context(evidence: Evidence) -> bool:
    """An age calculator has the same fields, but it is a destination with a title of its own."""
    by_words = QUESTION.topic.search(evidence.text) and "calculat" not in evidence.text
    return bool(by_words) or evidence.has_return_url or evidence.is_untitled or evidence.is_noindex
