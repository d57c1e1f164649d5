"""The rule that lets an article's visible headline replace a declared title that resembles it."""

import re
from collections.abc import Iterator

from unfurld.workers.extract.dom import (
    Element,
    attribute,
    children,
    leading_text,
    subtree,
    tail_text,
    visible_text,
)
from unfurld.workers.extract.fields.headline_locator import ArticlePage, similarity
from unfurld.workers.extract.fields.site_names import MAX_TITLE_CHARS, is_site_name, split_title
from unfurld.workers.extract.rules import Field, Rule
from unfurld.workers.extract.text import comparison_key, one_line

_MIN_SIMILARITY = 0.5
_CLAUSE_SEPARATOR = re.compile(r": | [-–—|] ")
_EMPHASIS_TAGS = frozenset("em i b u sub sup code abbr q cite mark wbr".split())


def _text_and_parts(headline: Element) -> list[str]:
    """Return the heading's text and its parts, as it may include a kicker, date or subtitle."""
    text = visible_text(headline, MAX_TITLE_CHARS)
    parts: list[str] = []
    for element in subtree(headline, 20):
        inner = children(element, 10)
        if inner and not any(child.tag in _EMPHASIS_TAGS for child in inner):
            parts.append(leading_text(element))
            for child in inner:
                parts += visible_text(child, MAX_TITLE_CHARS), tail_text(child)
    lines = (one_line(part, MAX_TITLE_CHARS) for part in parts)
    return [text, *(line for line in lines if line and len(line) * 5 > len(text) * 2)]


def _similar_headline(page: ArticlePage) -> Iterator[str]:
    if page.headline is None:
        return
    text, *parts = _text_and_parts(page.headline)
    declared = page.title
    # If one part matches the declared title better, the rest of the heading is not the title.
    part = max(parts, key=lambda part: (similarity(part, declared), len(part)), default=text)
    if similarity(part, declared) > similarity(text, declared) or _has_kicker(page.headline):
        text = part
    visible_key, declared_key = comparison_key(text), comparison_key(declared)
    start = split_title(declared)[:-2]
    if visible_key == declared_key and parts:
        text = declared  # A heading in several parts lacks the punctuation between them.
    clauses = [comparison_key(clause) for clause in _CLAUSE_SEPARATOR.split(declared)]
    overlaps = visible_key in clauses and len(visible_key) > 10
    overlaps |= visible_key in declared_key and len(visible_key) * 2 > len(declared_key)
    overlaps |= declared_key in visible_key and len(declared_key) * 3 > len(visible_key)
    overlaps |= bool(start) and visible_key == comparison_key("".join(start))
    if similarity(text, declared) >= _MIN_SIMILARITY or overlaps or is_site_name(page, declared):
        yield text


def _has_kicker(headline: Element) -> bool:
    return any(
        word in attribute(child, "class").lower()
        for child in subtree(headline, 11)[1:]
        for word in ("kicker", "dachzeile", "topline", "overline", "eyebrow", "subtitle", "roof")
    )


def _clean(page: ArticlePage, text: str) -> str | None:
    return None if is_site_name(page, text) else text.rstrip(" ¶§")


HEADLINE = Field("title", clean=_clean, rules=(Rule("headline", _similar_headline),))
