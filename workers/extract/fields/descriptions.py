"""Rules for the description. Many pages declare none, so the first paragraph is the fallback."""

import re
from collections.abc import Iterator
from copy import deepcopy

from unfurld.workers.extract.dom import (
    Element,
    ancestors,
    attribute,
    leading_text,
    leaves_page,
    parent_of,
    visible_text,
)
from unfurld.workers.extract.fields.placeholders import real_value
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.rules import Field, Rule, json_ld, meta, microdata
from unfurld.workers.extract.text import MAX_LINE_CHARS, decode_entities

_MIN_PARAGRAPH_BYTES = 60
_SENTENCE_ENDS = (".", "!", "?", "。")
_NOTICE = re.compile(
    r"\b(?:uses?|verwende[nt]|nutz(?:en|t)|utilis\w+|utiliza\w*) (?:\w+ )?cookies"
    r"|(?:enable|activate|requires?|aktivieren?) (?:\w+ )?javascript|all rights reserved"
    r"|javascript (?:is|ist|must) |(?:outdated|unsupported|veralteten) browser",
    re.IGNORECASE,
)
_ASIDE_CLASS = re.compile(r"infobox|info-box|factbox|fact-box|hatnote|callout|admonition")

_BLOCK_NAMES = "p|div|br|hr|li|ul|ol|h[1-6]|blockquote|figure|figcaption|table|tbody|tr|td|th"
_INLINE_NAMES = "a|b|i|u|em|strong|span|img|font|small|sub|sup|code|mark|cite|abbr"
# A site that truncates its description may cut the last tag in half.
_TAG = re.compile(
    rf"</?(?:({_BLOCK_NAMES})|{_INLINE_NAMES})(?:/?>|\s[^<>]*+>|\s+[\w-]+=[^<>]*+$)", re.IGNORECASE
)
# Pasted HTML starts like an editor's output, or is wrapped in a tag.
_PASTED_HTML = re.compile(r"\s*+<(?:p>|\w++ \w++=|\w++><|.*</\w++>\s*+$)", re.DOTALL)
# Text that only names a tag, as in "a <div> in a <p>", has none of these.
_MARKUP = re.compile(r"""\S ?</\w+>|<(?:a|img) [^<>]*?(?:href|src)=["']?[\w/]|\S<br ?/?>|<br ?/>""")
_ABOUT_HTML = re.compile(r"\b(?:html|tags?|elements?|markup|attributes?)\b", re.IGNORECASE)
_MORE_LINK = re.compile(
    r"<a\s[^<>]*+>\s*+(?:read more|continue reading|more|weiterlesen)\b[^<>]{0,9}</a>\s*+$", re.I
)
_SHORTCODE = re.compile(r"""\[(?:[a-z][\w-]*+ [\w-]++=["”“'][^][]*+|/[a-z][\w-]*+|[a-z]++_\w++)]""")
_MARKDOWN_LINK = re.compile(r"!?\[([^][]*+)]\(https?://[^()\s]*+\)")
# Only punctuation before it tells a footnote mark from an index, as in "items[1]".
_FOOTNOTE_MARKS = re.compile(
    r"(?<=[.,;!”。，])(?:\[(?:\d{1,3}|[a-z]|note \d+|citation needed)])+|\[citation needed]"
)
_FOOTNOTE_ROLES = "sup, [role=doc-noteref], a[class*=footnote]"


def without_markup(text: str) -> str:
    """Remove HTML tags, shortcodes, Markdown links and footnote marks, if not the topic."""
    if "<" in text and _has_markup(text := text[: MAX_LINE_CHARS * 4]):
        text = _TAG.sub(lambda tag: " " if tag[1] else "", _MORE_LINK.sub("", text))
        text = decode_entities(text)
    if "[" in text:
        text = _SHORTCODE.sub(" ", text[: MAX_LINE_CHARS * 4]) if _has_shortcodes(text) else text
        text = _FOOTNOTE_MARKS.sub("", _MARKDOWN_LINK.sub(r"\1", text))
    return text


def _has_markup(text: str) -> bool:
    if _PASTED_HTML.match(text) and _MARKUP.search(text):
        return True
    is_truncated = text.startswith("<p>") and not text.startswith("<p> ")
    return bool(is_truncated or _MARKUP.search(text)) and not _ABOUT_HTML.search(_TAG.sub("", text))


def _has_shortcodes(text: str) -> bool:
    return ("[/" in text or bool(_SHORTCODE.match(text))) and "shortcode" not in text.lower()


def _clean(page: Page, text: str) -> str | None:
    return real_value(without_markup(text), MAX_LINE_CHARS)


def _paragraphs(page: Page) -> Iterator[str]:
    """Yield long paragraphs first. The others are for a page that has nothing better."""
    in_boxes, short = [], []
    for tag in page.paragraphs()[:60]:
        text = _text_without_footnotes(tag)
        if not text or _is_links(tag, text) or page.is_boilerplate(tag):
            continue
        if _NOTICE.search(text, 0, 300):
            page.reject(
                "description", "paragraph", text, "It is a notice, and not the page's text."
            )
        elif len(text.encode()) < _MIN_PARAGRAPH_BYTES:
            if text.endswith(_SENTENCE_ENDS) and not text.endswith("..."):
                short.append(text)
        elif _is_in_box(tag):
            in_boxes.append(text)
        else:
            yield text
    yield from in_boxes + short


def _is_links(paragraph: Element, text: str) -> bool:
    """Tell a row of links from a sentence that has many, as an encyclopaedia's lead does."""
    links = paragraph.select("a")[:100]
    link_chars = sum(len(leading_text(link)) for link in links)
    is_sentence = len(links) > 2 and text.endswith(_SENTENCE_ENDS)
    return link_chars >= len(text) * (0.8 if is_sentence else 0.5)


def _is_in_box(paragraph: Element) -> bool:
    """A box of facts may come before the lead. A table that has the headline is a page layout."""
    for box in ancestors(paragraph, 6):
        if box.tag == "table" or _ASIDE_CLASS.search(attribute(box, "class")[:200]):
            is_layout = box.select_one("h1, p + p") is not None and not attribute(box, "class")
            return not is_layout
    return False


def _text_without_footnotes(paragraph: Element) -> str:
    if paragraph.select_one(_FOOTNOTE_ROLES) is None:
        return visible_text(paragraph)
    copy = deepcopy(paragraph)  # Other rules still need the page's tree as it is.
    for mark in reversed(copy.select(_FOOTNOTE_ROLES)[:100]):
        if _is_footnote_mark(mark):
            mark.decompose()
    return visible_text(copy)


def _is_footnote_mark(element: Element) -> bool:
    """An exponent or an ordinal is a superscript too, but it has no brackets and no link."""
    text = visible_text(element, 50)
    if element.tag != "sup" or text.startswith("["):
        return len(text) < 30
    links = filter(None, (element.find("a"), parent_of(element)))
    return any(link.tag == "a" and not leaves_page(link) for link in links)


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
