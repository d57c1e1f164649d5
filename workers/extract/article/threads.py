"""Finds the posts of a forum thread or a question page.

Each post is rendered from one template, so the bodies of the posts are elements with the same tag
and class, and each has an author and a date beside it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from unfurld.workers.extract.article.text_density import DomNode, MeasuredPage
from unfurld.workers.extract.dom import (
    HEADING_TAGS,
    attribute,
    children,
    class_and_id,
    own_texts,
    visible_text,
)
from unfurld.workers.extract.fields.dates import parse_date
from unfurld.workers.extract.page import Page

_THREAD_TYPES = ("discussionforumposting", "qapage")
_THREAD_MICRODATA = "[itemtype$=DiscussionForumPosting], [itemtype$=QAPage]"
_THREAD_URL = re.compile(
    r"//(?:forums?|boards?|discuss(?:ions?)?)\.|/(?:forums?|threads?|discussions?)(?:/|-\d)"
    r"|/(?:topic|questions)/\d|/t/[^/]+/\d|(?:viewtopic|showthread)\.php"
)
_AUTHOR_NAME = re.compile(r"author|user-?_?name|poster|creator|nick|byline|\buser\b")
_PROFILE_URL = re.compile(r"[/?&](?:u|users?|members?|profiles?|people|author)\b|/[~@]|member")
_DATE_NAME = re.compile(r"date|time|posted|\bage\b")
_JOINED = re.compile(r"join|regist|since", re.IGNORECASE)  # A profile has a date of its own.
_DIGITS = re.compile(r"\d+")
_MAX_TEMPLATES = 12
_SAMPLE_POSTS = 6
_MAX_HEADER_NODES = 120
_MAX_NAME_CHARS, _MAX_DATE_CHARS = 40, 60

_Template = tuple[str, str]  # This is a tag, and a class or id without its digits.


class Post(NamedTuple):
    container: DomNode  # This also holds the author's profile, the signature and the buttons.
    body: DomNode
    author: str
    date: str


def declares_thread(page: Page) -> bool:
    if page.json_ld.of_type(*_THREAD_TYPES) or page.tree.select_one(_THREAD_MICRODATA):
        return True
    # A newspaper may call its opinion section "forum".
    return has_thread_url(page) and not page.json_ld.articles


def has_thread_url(page: Page) -> bool:
    return bool(_THREAD_URL.search(page.url))


def find_posts(page: MeasuredPage, is_declared: bool) -> list[Post]:
    """Return the posts in order. A page that declares no thread needs stronger evidence."""
    groups = sorted(_group_by_template(page), key=_prose, reverse=True)
    best: list[DomNode] = []
    most_prose = 0
    for bodies in groups[:_MAX_TEMPLATES]:
        prose = _prose(bodies)
        if not prose or prose < page.nodes[0].prose * 0.1:
            break
        if best:
            # The wrappers around a post's body repeat too, so the innermost template is the best.
            is_inner = any(post.contains(bodies[0]) for post in best[:2])
            is_inner &= prose > most_prose * 0.6 and len(best) * 0.7 <= len(bodies) <= len(best) + 1
            # The comments on a question and its answers may be longer than those are.
            is_earlier = bodies[0].end < best[0].index and prose > most_prose * 0.3
            if not (is_inner or is_earlier):
                continue
        if _are_posts(page, bodies, is_declared):
            best, most_prose = bodies, max(most_prose, prose)
    return list(_posts(page, best))


def _prose(nodes: list[DomNode]) -> int:
    return sum(node.prose for node in nodes)


def _group_by_template(page: MeasuredPage) -> list[list[DomNode]]:
    groups: dict[_Template, list[DomNode]] = {}
    start = page.headline.index if page.headline else 0
    index = 1
    while index < len(page.nodes):
        node = page.nodes[index]
        index += 1
        if not node.text or node.links == node.text > 200 or node.tag in ("nav", "aside", "footer"):
            index = node.end + 1
        elif node.end >= start and (template := _template(node)):
            group = groups.setdefault(template, [])
            if not group or not group[-1].contains(node):
                group.append(node)
    return [group for group in groups.values() if len(group) > 1]


def _template(node: DomNode) -> _Template | None:
    get = node.element.attr
    name = get("class") or get("id") or get("itemprop") or ""
    first = name[:100].split(None, 1)
    return (node.tag, _DIGITS.sub("", first[0])) if first else None


def _are_posts(page: MeasuredPage, bodies: list[DomNode], is_declared: bool) -> bool:
    sample = list(_posts(page, bodies[: _SAMPLE_POSTS + 1]))[:_SAMPLE_POSTS]
    if is_declared:
        signed = sum(bool(post.author or post.date) for post in sample)
    else:
        signed = sum(
            bool(post.author and post.date) and not _is_teaser(page, post) for post in sample
        )
    return signed >= max(2, len(sample) * 0.6)


def _is_teaser(page: MeasuredPage, post: Post) -> bool:
    """A list of articles also has authors and dates, but each heading links to another page."""
    return any(
        node.tag in HEADING_TAGS and node.links > _MAX_NAME_CHARS / 2
        for node in page.subtree(post.container, _MAX_HEADER_NODES)
    )


def _posts(page: MeasuredPage, bodies: list[DomNode]) -> Iterator[Post]:
    for number, body in enumerate(bodies):
        previous = bodies[number - 1] if number else None
        following = bodies[number + 1] if number + 1 < len(bodies) else None
        container = body
        while container.index and not any(
            map(container.parent.contains, (previous, following, page.headline))
        ):
            container = container.parent
        before = page.nodes[max(container.index + 1, body.index - _MAX_HEADER_NODES) : body.index]
        after = page.nodes[body.end + 1 : min(container.end + 1, body.end + _MAX_HEADER_NODES)]
        around = [node for node in before + after if not node.contains(body)]
        # On question sites, an editor's signature comes before the author's, which microdata marks.
        marked = (node for node in after if attribute(node.element, "itemprop") == "author")
        if (author := next(marked, None)) and not author.parent.contains(body):
            around = page.subtree(author.parent, _MAX_HEADER_NODES)
        yield Post(container, body, _author(around), _date(around))


def _author(nodes: list[DomNode]) -> str:
    """A link to a profile is the best evidence, and an element named for the author is the next."""
    named = ""
    for node in nodes:
        if node.text > _MAX_NAME_CHARS:
            continue
        is_profile = node.tag == "a" and _PROFILE_URL.search(attribute(node.element, "href"))
        names = f"{class_and_id(node.element)} {node.element.attr('itemprop')}"
        if is_profile or (not named and _AUTHOR_NAME.search(names)):
            text = visible_text(node.element, _MAX_NAME_CHARS * 2)
            if 1 < len(text) <= _MAX_NAME_CHARS:  # An avatar may show the name's first letter.
                if is_profile:
                    return text
                named = text
    return named


def _date(nodes: list[DomNode]) -> str:
    """Return the date as it is shown, which may be relative, as "2 hours ago" is."""
    for node in nodes:
        # A `<time>` may hold a long and a short form, of which a style sheet shows one.
        if node.tag == "time":
            first_form = [*children(node.element, 1), node.element][0]
            if text := visible_text(first_form) or visible_text(node.element):
                return text[:_MAX_DATE_CHARS]
    for node in nodes:
        own = " ".join(map(str.strip, own_texts(node.element))).strip()
        if len(own) > _MAX_DATE_CHARS or not _DIGITS.search(own) or _JOINED.search(own):
            continue
        if _DATE_NAME.search(class_and_id(node.element)) or parse_date(own, day_first=True):
            return visible_text(node.element, _MAX_DATE_CHARS)
    return ""
