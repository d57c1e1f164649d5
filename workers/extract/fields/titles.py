"""Rules for the title. It loses the site's name, and a brand or a tagline is rejected."""

import re
from collections.abc import Iterator
from itertools import islice

from unfurld.workers.extract.dom import Element, visible_text
from unfurld.workers.extract.fields.placeholders import real_value
from unfurld.workers.extract.fields.site_names import (
    MAX_TITLE_CHARS,
    is_home_page,
    is_site_name,
    split_title,
    strip_site_name,
)
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.rules import Field, Rule, Unusable, json_ld, meta, microdata
from unfurld.workers.extract.text import comparison_key, words

_MAX_BRAND_WORDS = 5
_CUT_HEADLINE_CHARS = 90  # JSON-LD limits the length of a headline, so a longer one may be cut.
_SUBTITLE = re.compile(r" [-–—] [a-zäöüéà]\w* ")
_SET_OFF_BEFORE = re.compile(r"(?:^|[^\w\s,] )$")
_SET_OFF_AFTER = re.compile(r"$|: | [^\w\s&+]| (?:from|by) ", re.IGNORECASE)


def headings(page: Page, *levels: str) -> Iterator[tuple[Element, str]]:
    for element in page.find_all(*levels)[:60]:
        if text := visible_text(element, MAX_TITLE_CHARS):
            yield element, text


def needs_headline(page: Page, title: str) -> bool:
    """Tell whether the title may be a brand or a tagline, so that the `h1` is worth reading."""
    if "og:title" not in page.meta and title not in page.title_tag:
        own = _own_title_tag(page)
        if own and not _share_a_word(own, title):
            return True
    return _may_be_brand(page, title)


def _may_be_brand(page: Page, title: str) -> bool:
    is_short = title.count(" ") < _MAX_BRAND_WORDS
    if is_short and (is_site_name(page, title) or _ends_title_tag(page, title)):
        return not is_home_page(page)
    if title in page.title_tag:
        return False
    # The name that ends `<title>` may have a slogan after it here.
    name, *slogan = split_title(title)
    return bool(slogan) and _ends_title_tag(page, name) and not is_home_page(page)


def _clean(page: Page, text: str) -> str | None:
    if not (title := real_value(text, MAX_TITLE_CHARS)):
        return None
    stripped = strip_site_name(page, title)
    if _is_brand(page, stripped):
        raise Unusable(title, "It is the site's name, and the page has a title of its own.")
    if not page.title_tag.startswith(stripped) and _is_tagline(page, title, stripped):
        raise Unusable(title, "It is the site's tagline, and the page has a title of its own.")
    return without_extras(page, stripped)


def without_extras(page: Page, title: str) -> str:
    """Drop sections and words for search engines, if the page also gives the plain title."""
    plain = _json_ld_title_within(page, title) or _confirmed_start(page, title)
    # A section's name is capitalised, whereas a subtitle reads on in lower case.
    return title if _SUBTITLE.match(title.removeprefix(plain)) else plain


def _is_brand(page: Page, title: str) -> bool:
    """Some themes declare the site's name as the title of every page."""
    if not _may_be_brand(page, title):
        return False
    own, key = _own_title_tag(page), comparison_key(title)
    if not is_site_name(page, title):
        start = comparison_key("".join(split_title(page.title_tag)[:-2]))
        h1_keys = set(map(comparison_key, _h1_texts(page)))
        return start in h1_keys and key not in h1_keys
    # In "Site - a few words", the rest may be a slogan, so only a headline can vouch for it.
    if own and not comparison_key(page.title_tag).startswith(key):
        return True
    h1 = next(_h1_texts(page), "")
    if not h1 or key in comparison_key(h1) or is_site_name(page, h1):
        return False
    return not own or _share_a_word(own, h1)


def _ends_title_tag(page: Page, title: str) -> bool:
    """Tell whether the title is the last part of `<title>`, where sites put their name."""
    if page.title_tag == title or not page.title_tag.endswith(title):
        return False
    parts = split_title(page.title_tag[:MAX_TITLE_CHARS])
    return parts[-1] == title and not is_site_name(page, parts[0])


def _is_tagline(page: Page, title: str, stripped: str) -> bool:
    """A title may differ from `<title>` on purpose, so it must also look like the site's own."""
    data = page.json_ld
    slogans = [data.text(node, "description") for node in data.of_type("website")[:2]]
    follows_name = stripped != title and title.endswith(stripped)
    slogans += split_title((page.first_meta("og:site_name") or "")[:MAX_TITLE_CHARS])
    if not (follows_name or stripped in slogans):
        return False
    own = _own_title_tag(page)
    return bool(own) and not _share_a_word(own, stripped) and not is_home_page(page)


def _own_title_tag(page: Page) -> str:
    """Return `<title>` without the site's name, or "" if it says nothing about this page."""
    try:
        title = strip_site_name(page, real_value(page.title_tag, MAX_TITLE_CHARS) or "")
    except Unusable:
        return ""
    return "" if is_site_name(page, title) else title


def _share_a_word(one: str, other: str) -> bool:
    """Short words are left out, because any two lines may share "a" or "the"."""
    if comparison_key(one) == comparison_key(other):
        return True
    return any(len(word) > 3 for word in set(words(one)).intersection(words(other)))


def _json_ld_title_within(page: Page, title: str) -> str | None:
    """Find the page's own title within one that has extra words for search engines."""
    longest = min(len(title), _CUT_HEADLINE_CHARS)
    for node in page.json_ld.articles[:3]:
        own = node.get("headline") or node.get("name")
        if not isinstance(own, str) or not len(title) / 3 < len(own) < longest or own not in title:
            continue
        before, own, after = title.partition(own)
        # A mere extra word, as in "Easy Pear Tart", is part of the title.
        is_set_off = _SET_OFF_BEFORE.search(before) and _SET_OFF_AFTER.match(after)
        if is_set_off and " " in own and comparison_key(before + after):
            return None if is_site_name(page, own) or title in _h1_texts(page) else own
    return None


def _confirmed_start(page: Page, title: str) -> str:
    """Drop trailing parts, such as a section, if the page gives its title without them too."""
    parts = split_title(title)
    if len(parts) == 1:
        return title
    h1_keys = set(map(comparison_key, islice(_h1_texts(page), 5)))
    if comparison_key(title) in h1_keys:
        return title  # The headline that readers see has all of these parts.
    data = page.json_ld
    others = [data.text(node, key) for node in data.subjects[:3] for key in ("headline", "name")]
    others.append(page.first_meta("twitter:title"))
    declared_keys = {comparison_key(other[:MAX_TITLE_CHARS]) for other in others if other}
    for end in range(len(parts) - 2, 0, -2):
        start = "".join(parts[:end])
        is_short = len(start) * 3 <= len(title) and "|" not in parts[end]
        # A short start may be a mere label, so both the headline and the metadata must give it.
        keys = h1_keys & declared_keys if is_short else h1_keys | declared_keys
        if comparison_key(start) in keys and not is_site_name(page, start):
            return start
    return title


def _title_tag(page: Page) -> list[str]:
    """Return the likely titles within `<title>`, which nearly always names the site too."""
    title = page.title_tag[:MAX_TITLE_CHARS]
    parts = split_title(title)
    if len(parts) == 1 or strip_site_name(page, title) != title:
        return [title]
    start = _confirmed_start(page, title)
    # After a bar, a short last part is the site's name even if nothing else says so.
    if start == title and "|" in parts[-2] and len(parts[-1]) < len(title) * 0.6:
        start = "".join(parts[:-2])
    return [start, title]


def _json_ld_headlines(page: Page) -> Iterator[str]:
    """Some sites put a short description in `headline`. Then the other sources all disagree."""
    data = page.json_ld
    for node in data.subjects:
        for headline in data.texts(node, "headline"):
            own = "" if headline in page.title_tag else _own_title_tag(page)
            rivals = (data.text(node, "name") or "", next(_h1_texts(page), "")) if own else ()
            starts = {comparison_key(own), comparison_key(split_title(own)[0])} - {""}
            others_agree = not starts.isdisjoint(map(comparison_key, rivals))
            # A description may repeat words of the title, but it then starts in lower case.
            if others_agree and (headline[:1].islower() or not _share_a_word(own, headline)):
                reason = "It disagrees with the title that the rest of the page gives."
                page.reject("title", "json-ld:headline", headline, reason)
            else:
                yield headline


def _is_only_headline(page: Page, element: Element) -> bool:
    """A list of posts marks up a headline for each post, and none of them is the page's title."""
    return len(page.microdata["headline"]) == 1 or element.tag == "h1"


def _h1_texts(page: Page) -> Iterator[str]:
    return (text for element, text in headings(page, "h1") if not page.is_boilerplate(element))


TITLE = Field(
    "title",
    clean=_clean,
    rules=(
        meta("og:title"),
        meta("twitter:title"),
        Rule("json-ld:headline", _json_ld_headlines),
        meta("citation_title"),
        meta("dc.title"),
        meta("dcterms.title"),
        meta("title", is_declared=False),  # This tag usually repeats `<title>`.
        microdata("headline", accept=_is_only_headline),
        Rule("title", _title_tag, is_declared=False),  # It often includes the site name.
        json_ld("name"),
        Rule("h1", _h1_texts, is_declared=False),
    ),
)
