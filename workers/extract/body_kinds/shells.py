"""Recognises an empty shell: a page that shows nothing until its script has drawn the content."""

import re
from itertools import filterfalse

from unfurld.workers.extract.body_kinds.outline import SHORT, Outline
from unfurld.workers.extract.data_types import Extraction
from unfurld.workers.extract.dom import Element, attribute
from unfurld.workers.extract.fields.framework_defaults import is_default_shell_title
from unfurld.workers.extract.page import Page

_MOUNT_IDS = "root app __next __nuxt ___gatsby svelte q-app react-root app-root mount".split()
_MOUNT_POINT = ", ".join(
    (*(f"#{name}" for name in _MOUNT_IDS), "app-root, ion-app, [ng-app], [ng-view], [v-cloak]")
)
# This finds an empty mount point in a page that is too large to parse on mere suspicion.
EMPTY_MOUNT_POINT = re.compile(
    rb"""<(?:div id=["']?(?:%b)["']?|app-root)(?:\s[^<>]{0,200}+)?>\s*+</"""
    % "|".join(_MOUNT_IDS).encode()
)
_SCRIPT_TYPES = ("", "module", "text/javascript", "application/javascript", "text/babel")
_DRAWS = re.compile(
    r"\bimport\b|innerHTML|innerText|textContent|document\.write|\.append(?:Child)?\("
    r"|render\(|mount\(|new Vue\b"
)
_LOADING = re.compile(r"(?:\.\.\.|…)$|^(?:loading|please wait)\b", re.IGNORECASE)
_TEMPLATE_EXPRESSION = re.compile(r"\{\{[^{}]*+}}")
_TAG = re.compile(r"<[^<>]*+>")
_MAX_LOADING_CHARS, _MAX_PLACEHOLDER_CHARS = 80, 20


def is_shell(outline: Outline) -> bool:
    """The caller must rule out an interstitial first, since a bot challenge is just as empty."""
    page = outline.page
    if not outline.is_complete or len(outline.text) > SHORT:
        return False
    if not any(map(_may_draw, page.find_all("script"))) or outline.media or outline.fields:
        return False
    return _has_only_placeholders(outline) and not _has_noscript_content(page)


def drop_shell_placeholders(page: Page, result: Extraction) -> None:
    """Keep only what the head says, because a shell's body is about loading and not the page."""
    card = result.card
    if card.title and not result.declares_title:
        is_from_body = card.title not in page.title_tag and card.title in page.body_text
        if is_from_body or is_default_shell_title(card.title):
            card.title = None
    if card.description and card.description in page.body_text:
        card.description = None
    card.rules = {name: rule for name, rule in card.rules.items() if getattr(card, name, True)}
    result.candidates = [image for image in result.candidates if image.declared]


def has_mount_point(page: Page) -> bool:
    """Tell whether the page has an element of the kind that frameworks draw into."""
    return page.tree.select_one(_MOUNT_POINT) is not None


def is_javascript(script: Element) -> bool:
    return attribute(script, "type").strip().lower() in _SCRIPT_TYPES


def _may_draw(script: Element) -> bool:
    """Analytics are loaded with `async` from another host, or by inline code that draws nothing."""
    if not is_javascript(script):
        return False
    if source := attribute(script, "src"):
        return "async" not in script.attrs or "//" not in source
    return bool(_DRAWS.search(script.text))


def _has_only_placeholders(outline: Outline) -> bool:
    """A shell may show a cookie banner, a loading message, or a template that is not filled in."""
    page = outline.page
    lines = (line.text for line in outline.lines if not page.is_boilerplate(line.element))
    text = ""
    for line in filterfalse(_is_placeholder, lines):
        text += line
        if len(text) >= _MAX_PLACEHOLDER_CHARS or text.endswith((".", "。")):
            return False
    # A word or two may be a loading message in any language, unless they are the page's heading.
    return not text or (not outline.heading and has_mount_point(page))


def _is_placeholder(line: str) -> bool:
    is_brief = len(line) < _MAX_LOADING_CHARS
    return is_brief and bool(_LOADING.search(line) or _TEMPLATE_EXPRESSION.search(line))


def _has_noscript_content(page: Page) -> bool:
    """Some forums put all of their posts in `<noscript>`, where no browser is needed."""
    markup = "".join(tag.text for tag in page.find_all("noscript"))[:200_000]
    return len(" ".join(_TAG.sub(" ", markup).split())) > SHORT
