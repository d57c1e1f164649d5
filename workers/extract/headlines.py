"""An article's visible headline, where it may take the place of the declared title."""

import re
from collections.abc import Iterator
from itertools import islice

from unfurld.workers.extract.article_header import WholePage, likeness
from unfurld.workers.extract.page import Element, shown_text
from unfurld.workers.extract.rules import Field, Rule
from unfurld.workers.extract.text import letters, one_line
from unfurld.workers.extract.titles import MAX_TITLE, is_site

_CLOSELY = 0.5  # Half of all the words are shared.
_CLAUSE = re.compile(r": | [-–—|] ")
_MERE_EMPHASIS = frozenset("em i b u sub sup code abbr q cite mark wbr".split())


def _readings(headline: Element) -> list[str]:
    """The heading's text, and each of its parts: it may hold a kicker, a date or a subtitle."""
    whole = shown_text(headline, MAX_TITLE)
    parts: list[str | None] = []
    for element in islice(headline.iter("*"), 20):
        if len(element) and not any(child.tag in _MERE_EMPHASIS for child in element):
            parts.append(element.text)
            for child in islice(element, 10):
                parts += shown_text(child, MAX_TITLE), child.tail
    lines = (one_line(part, MAX_TITLE) for part in parts)
    return [whole, *(line for line in lines if line and len(line) * 5 > len(whole) * 2)]


def _resembling(page: WholePage) -> Iterator[str]:
    if page.headline is None:
        return
    whole, *parts = _readings(page.headline)
    declared = page.title
    # A part that is the declared title shows that the rest of the heading is something else.
    part = max(parts, key=lambda part: (likeness(part, declared), len(part)), default=whole)
    if likeness(part, declared) > likeness(whole, declared) or _has_kicker(page.headline):
        whole = part
    shown, told = letters(whole), letters(declared)
    clauses = [letters(clause) for clause in _CLAUSE.split(declared)]
    is_part = (shown in clauses and len(shown) > 10) or (
        shown in told and len(shown) * 2 > len(told)
    )
    is_part = is_part or (told in shown and len(told) * 3 > len(shown))
    if likeness(whole, declared) >= _CLOSELY or is_part or is_site(page, declared):
        yield whole


def _has_kicker(headline: Element) -> bool:
    return any(
        word in child.get("class", "").lower()
        for child in islice(headline.iterdescendants("*"), 10)
        for word in ("kicker", "dachzeile", "topline", "overline", "eyebrow", "subtitle", "roof")
    )


def _clean(page: WholePage, text: str) -> str | None:
    return None if is_site(page, text) else text.rstrip(" ¶§")


HEADLINE = Field("title", clean=_clean, rules=(Rule("headline", _resembling),))
