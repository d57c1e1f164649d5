"""What a page says it is about, or else its first paragraph."""

import re
from collections.abc import Iterator
from itertools import islice

from unfurld.workers.extract.page import Page, shown_text
from unfurld.workers.extract.rules import Field, Rule, json_ld, meta, microdata
from unfurld.workers.extract.text import MAX_LINE
from unfurld.workers.extract.titles import stated

_SHORTEST_PARAGRAPH = 60
_NOTICE = re.compile(
    r"\b(?:uses?|verwende[nt]|nutz(?:en|t)|utilis\w+|utiliza\w*) (?:\w+ )?cookies"
    r"|(?:enable|activate|requires?|aktivieren?) (?:\w+ )?javascript|all rights reserved"
    r"|javascript (?:is|ist|must) |(?:outdated|unsupported|veralteten) browser",
    re.IGNORECASE,
)
# Pasted markup opens as an editor writes it, or wraps the text. Other tags are the subject.
_PASTED = re.compile(r"\s*+<(?:p>|\w++ \w++=|\w++><|.*</\w++>\s*+$)", re.DOTALL)
_CLOSING_TAG = re.compile(r"</(?:p|a|b|i|em|strong|span|div)>|<br ?/>")
_TAG = re.compile(r"</?(?:(p|div|br|li)|a|b|i|em|strong|span|img|ul)\b[^<>]*>")


def _clean(page: Page, text: str) -> str | None:
    if _PASTED.match(text) and _CLOSING_TAG.search(text):
        text = _TAG.sub(lambda tag: " " if tag[1] else "", text[: MAX_LINE * 4])
    return stated(text, MAX_LINE)


def _paragraphs(page: Page) -> Iterator[str]:
    """Prose first. A short sentence will do on a page that has nothing longer."""
    short = []
    for element in islice(page.tags("p"), 60):
        text = shown_text(element)
        linked = sum(len(link.text or "") for link in element.iter("a"))
        if linked * 2 >= len(text) or _NOTICE.search(text, 0, 300) or page.is_aside(element):
            continue
        if len(text.encode()) >= _SHORTEST_PARAGRAPH:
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
DESCRIPTION = DECLARED_DESCRIPTION.followed_by(Rule("paragraph", _paragraphs))
