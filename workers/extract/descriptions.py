"""Rules for the description. Many pages declare none, so the first paragraph is the fallback."""

import re
from collections.abc import Iterator

from unfurld.workers.extract.dom import (
    leading_text,
    visible_text,
)
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.rules import Field, Rule, json_ld, meta, microdata
from unfurld.workers.extract.text import MAX_LINE_CHARS
from unfurld.workers.extract.titles import real_value

_MIN_PARAGRAPH_BYTES = 60
_NOTICE = re.compile(
    r"\b(?:uses?|verwende[nt]|nutz(?:en|t)|utilis\w+|utiliza\w*) (?:\w+ )?cookies"
    r"|(?:enable|activate|requires?|aktivieren?) (?:\w+ )?javascript|all rights reserved"
    r"|javascript (?:is|ist|must) |(?:outdated|unsupported|veralteten) browser",
    re.IGNORECASE,
)
# This tells pasted HTML, which starts like an editor's output or wraps the text, from text about
# HTML, whose tags must be kept.
_PASTED_HTML = re.compile(r"\s*+<(?:p>|\w++ \w++=|\w++><|.*</\w++>\s*+$)", re.DOTALL)
_CLOSING_TAG = re.compile(r"</(?:p|a|b|i|em|strong|span|div)>|<br ?/>")
_TAG = re.compile(r"</?(?:(p|div|br|li)|a|b|i|em|strong|span|img|ul)\b[^<>]*>")


def _clean(page: Page, text: str) -> str | None:
    if _PASTED_HTML.match(text) and _CLOSING_TAG.search(text):
        text = _TAG.sub(lambda tag: " " if tag[1] else "", text[: MAX_LINE_CHARS * 4])
    return real_value(text, MAX_LINE_CHARS)


def _paragraphs(page: Page) -> Iterator[str]:
    """Yield long paragraphs first. Short sentences are for a page that has nothing longer."""
    short = []
    for tag in page.paragraphs()[:60]:
        text = visible_text(tag)
        link_chars = sum(len(leading_text(link)) for link in tag.css("a"))
        if link_chars * 2 >= len(text) or _NOTICE.search(text, 0, 300) or page.is_boilerplate(tag):
            continue
        if len(text.encode()) >= _MIN_PARAGRAPH_BYTES:
            yield text
        elif text.endswith((".", "!", "?", "。")) and not text.endswith("..."):
            short.append(text)
    yield from short


DECLARED_DESCRIPTION = Field(
    "description",
    clean=_clean,
    rules=(
        meta("og:description"),
        meta("twitter:description"),
        meta("description"),
        json_ld("description"),
        meta("dc.description"),
        meta("dcterms.description"),
        meta("dcterms.abstract"),
        microdata("description"),
    ),
)
_FIRST_PARAGRAPH = Rule("paragraph", _paragraphs)
DESCRIPTION = Field("description", _clean, (*DECLARED_DESCRIPTION.rules, _FIRST_PARAGRAPH))
