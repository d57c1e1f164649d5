"""Guesses an element's purpose from its tag, ARIA role, class and id.

A word in a class or id is only a hint, so `suspect_blocks.py` also weighs the content.
"""

import re
from enum import IntEnum
from functools import lru_cache

from unfurld.workers.extract.dom import (
    HEADING_TAGS,
    Element,
    previous_element,
    subtree,
    visible_text,
)
from unfurld.workers.extract.text import comparison_key


class ContentRole(IntEnum):
    """If an element's names suggest several roles, the highest applies."""

    PLAIN = 0
    BODY = 1
    CAPTION = 2
    SUSPECT = 3  # Its name suggests boilerplate, such as a sidebar or a sharing bar.
    UNRELATED = 4  # Its name suggests prose that is not the article's, such as readers' comments.
    BOILERPLATE = 5  # Its tag or ARIA role says so, or it is hidden.


_TAG_ROLES = {
    **dict.fromkeys("nav aside footer form dialog menu".split(), ContentRole.BOILERPLATE),
    "figcaption": ContentRole.CAPTION,
    "address": ContentRole.SUSPECT,
    "body": ContentRole.PLAIN,
}
_BOILERPLATE_ARIA_ROLES = frozenset(
    "navigation complementary contentinfo dialog alertdialog banner search tooltip".split()
)
_MICRODATA_ROLES = {
    "articleBody": ContentRole.BODY,
    "author": ContentRole.SUSPECT,
    "comment": ContentRole.UNRELATED,
}
_NAME_ROLES = (
    # These classes describe an element's state, topic or page builder, and not its purpose.
    # A colon or a bracket marks a utility class with a condition, as in Tailwind's `print:block`.
    (
        ContentRole.PLAIN,
        r"^(?:has|with|no(?!-print)|is|tag|category|format|elementor(?!-share))-|[:\[/]",
    ),
    (ContentRole.BOILERPLATE, r"screen-reader|sr-only|visually-?hidden|editsection|headerlink"),
    (
        ContentRole.UNRELATED,
        r"comment(?!ary)|kommentare|disqus|respond\b|related(?!\S*(?:wrap|page))|menu-item|cookie"
        r"|consent|(?<![a-z])reviews(?![a-z])",
    ),
    (ContentRole.BODY, r"(?:article|entry|post|story)[-_]{0,2}(?:body|content|text)(?![a-z_-])"),
    (ContentRole.CAPTION, r"caption|credit"),
    (
        ContentRole.SUSPECT,
        r"related|sidebar|footer|popular|trending|more-(?:news|stories|articles|from)|read-?next"
        r"|newsletter|subscri|breadcrumb|share|sharing|social|advert|sponsor|promo|popup|modal"
        r"|copyright|byline|author|pagina|recommend|navigation|navbar|toolbar|signup"
        r"|outbrain|taboola|metadata|affiliate|disclaimer|no-?print|paywall|flyout|dropdown"
        r"|placeholder|signature"
        r"|(?<![a-z0-9])(?:nav|menu|ads?|tags|meta|widget|banner|pager|date|ratings?"
        r"|print|cta|login|autor|teasers|privacy)(?![a-z]|[0-9]+[a-z])",
    ),
)
_NAME_PATTERNS = [(role, re.compile(pattern)) for role, pattern in _NAME_ROLES]
_HIDING_STYLE = re.compile(r"display: ?none|visibility: ?hidden")
_NOTE_CLASS = re.compile(r"note|admonition|callout|caution|warning|\btip\b")
_SECTION_NAMES = ("comments", "related")  # Themes use these ids for sections with that heading.


def content_role(element: Element, tag: str) -> ContentRole:
    get = element.attr
    if (role := _TAG_ROLES.get(tag)) is not None and not _is_part_of_text(element, tag):
        return role
    if not element.attrs:
        return ContentRole.PLAIN
    if get("role") in _BOILERPLATE_ARIA_ROLES:
        return ContentRole.BOILERPLATE
    role = _role_by_class(names[:500]) if (names := get("class")) else ContentRole.PLAIN
    # The id of a definition is the term that it defines, such as a function's name.
    if (name := get("id")) and tag != "dt":
        id_role = _role_by_name(name[:100].lower())
        is_overruled = role is ContentRole.BODY and id_role < ContentRole.UNRELATED
        if id_role > role and not is_overruled and not _is_named_after_heading(element, name):
            role = id_role
    if role >= ContentRole.SUSPECT:
        return role
    if name := get("itemprop"):
        role = _MICRODATA_ROLES.get(name, role)
    is_hidden = get("itemprop") != "articleBody" and _is_hidden(element)
    return ContentRole.BOILERPLATE if is_hidden else role


def _is_part_of_text(element: Element, tag: str) -> bool:
    """Documentation generators put notes in `<aside>`, and a quotation's source is a `<footer>`."""
    if tag == "aside":
        return bool(_NOTE_CLASS.search(f"{element.attr('class')} {element.attr('role')}"))
    return tag == "footer" and element.matches("blockquote > *")


def _is_hidden(element: Element) -> bool:
    """A closed tab or accordion panel does not count, because the reader can open it."""
    style = element.attr("style")
    if "hidden" not in element.attrs and not (style and _HIDING_STYLE.search(style)):
        return False
    is_panel = element.attr("role") in ("tabpanel", "region")
    return not is_panel and element.attr("hidden") != "until-found"


def _is_named_after_heading(element: Element, name: str) -> bool:
    """An id that was generated from a heading names the topic, as "sharing-a-mooring" does."""
    inner = subtree(element, 30)
    heading = next((tag for tag in inner[:6] if tag.tag in HEADING_TAGS), None)
    if heading is None or any(tag.tag in ("form", "input") for tag in inner):
        return False
    title, slug = comparison_key(visible_text(heading, 200)), comparison_key(name[:200])
    if slug in _SECTION_NAMES and element.tag not in HEADING_TAGS:
        return slug in title and _is_one_of_several_sections(element)
    # Generators drop section numbers, and add short prefixes and counters.
    title, slug = title.lstrip("0123456789"), slug.rstrip("0123456789")
    if title and title in slug and len(slug) - len(title) < 12:
        return True
    # An author who chooses the id takes a few of the heading's words.
    id_words = name[:200].replace("_", "-").split("-")
    is_section = _is_section(element) or element.tag in HEADING_TAGS
    return is_section and len(id_words) > 1 and all(comparison_key(w) in title for w in id_words)


def _is_section(element: Element) -> bool:
    return element.tag == "section" or "section" in (element.attr("class") or "")


def _is_one_of_several_sections(element: Element) -> bool:
    name, previous = element.attr("class"), previous_element(element)
    if previous is None or not _is_section(element):
        return False
    return previous.tag in (element.tag, "p") and previous.attr("class") in (name, None)


@lru_cache(maxsize=4096)
def _role_by_class(classes: str) -> ContentRole:
    roles = set(map(_role_by_name, classes.lower().split()))
    if "hentry" in classes:  # WordPress gives a post a class for each of its settings.
        roles.discard(ContentRole.UNRELATED)
    if ContentRole.BODY in roles and ContentRole.UNRELATED not in roles:
        return ContentRole.BODY
    return max(roles, default=ContentRole.PLAIN)


@lru_cache(maxsize=4096)
def _role_by_name(name: str) -> ContentRole:
    """Judge one class or id. The same few names recur in many combinations."""
    return next((role for role, names in _NAME_PATTERNS if names.search(name)), ContentRole.PLAIN)
