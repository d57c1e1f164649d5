"""Rewrites an article as simple HTML and sanitises it, because callers put it in their pages."""

import re
from collections.abc import Iterator
from html import escape, unescape
from typing import NamedTuple

import nh3
from turbohtml import Text

from unfurld.workers.extract.article.code_blocks import (
    code_language,
    code_text,
    is_line_number_column,
    is_styled_as_block,
)
from unfurld.workers.extract.article.formulas import tex_source
from unfurld.workers.extract.dom import (
    HEADING_TAGS,
    INLINE_TAGS,
    Element,
    attribute,
    children,
    leaves_page,
    parent_of,
    tail_text,
    text_tag,
)
from unfurld.workers.extract.fields.images import content_image_url, source_url
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.text import one_line, parse_pixels, strip_unprintable

MAX_CONTENT_CHARS = 1_000_000
_MAX_DEPTH = 40  # Sanitising is quadratic in the depth, so tags further out than this are dropped.

_PERMALINK_SIGNS = ("#", "¶", "§", "🔗")
_MIN_FIGURE_PIXELS = 50
_NOSCRIPT_IMAGE = re.compile(r"""<img\s(?:[^<>]*?\s)?src=["']([^"']+)""")

_TABLE_PARTS = frozenset("caption thead tbody tfoot tr th td".split())
_TEXT_TAGS = frozenset(
    "a abbr acronym b big blockquote br cite code dd del dfn div dl dt em figcaption figure h2 h3"
    " h4 h5 h6 hr i img ins kbd li mark ol p pre q rp rt ruby s samp small strike strong sub sup"
    " time tt u ul var".split()
)
_MATHML_TAGS = frozenset(
    "math menclose mfenced mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot"
    " mrow ms mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover".split()
)
_SPAN, _NUMBER = re.compile(r"[2-9]|[1-9][0-9]"), re.compile(r"-?[0-9]{1,9}")
# These attributes are copied from the page, if the whole value matches the pattern.
_COPIED_ATTRIBUTES = {
    "ol": {"start": _NUMBER, "type": re.compile("[aAiI]"), "reversed": re.compile("|reversed")},
    "li": {"value": _NUMBER},
    "td": {"colspan": _SPAN, "rowspan": _SPAN},
    "th": {"colspan": _SPAN, "rowspan": _SPAN},
    "math": {"display": re.compile("block")},
    "mi": {"mathvariant": re.compile("[a-z-]{1,30}")},
}
_SANITISER = nh3.Cleaner(
    tags={"table", *_TEXT_TAGS, *_TABLE_PARTS, *_MATHML_TAGS},
    attributes={tag: set(names) for tag, names in _COPIED_ATTRIBUTES.items()}
    | {
        "*": set(),
        "a": {"href"},
        "img": {"src", "alt"},
        "code": {"class"},
        "math": {"alttext", "display"},
    },
    url_schemes={"http", "https"},
    link_rel=None,
)
# These stand in for a tag name. Only the contents of such an element are written.
_EMPTY, _WRAPPER, _SPAN_TAG = "empty", "wrapper", "span"
_PRE_BLOCK = re.compile(r"(<pre>.*?(?:</pre>|\Z))", re.DOTALL)
# These patterns are for sanitised HTML only, in which every "<" starts a tag.
_PARAGRAPH = re.compile(r"<p>(.*?)</p>", re.DOTALL)
_TAG = re.compile(r"<r([tp])>[^<]*+</r\1>|<[^>]*>")  # Ruby readings are not part of the words.
_FOOTNOTE_LINK = re.compile(r"<sup><a [^>]*+>[^<]*+</a></sup>|<a [^>]*+><sup>[^<]*+</sup></a>")
_LINE_BREAK = re.compile(r"<(?:br|/?time)>")


class Part(NamedTuple):
    """An element to write. A post of a thread is introduced by its author and date."""

    element: Element
    author: str = ""
    date: str = ""
    is_post: bool = False


class Edits(NamedTuple):
    """The changes to make while writing."""

    omitted: set[Element]
    tags: dict[Element, str]  # These are figures, captions, code blocks and data tables.


def content_html(page: Page, parts: list[Part], edits: Edits) -> str:
    writer = _Writer(page, edits)
    for part in parts:
        if part.is_post:
            author, date = escape(part.author), escape(part.date)
            byline = f"{author and f'<b>{author}</b>'} {date and f'<time>{date}</time>'}".strip()
            writer.output.append("<hr>" if writer.output else "")
            writer.output.append(byline and f"<div>{byline}</div>")
        writer.write(part)
    pieces = _PRE_BLOCK.split(f"<div>{''.join(writer.output)[:MAX_CONTENT_CHARS]}</div>")
    pieces[::2] = [" ".join(piece.split()) for piece in pieces[::2]]
    return _SANITISER.clean("".join(map(strip_unprintable, pieces)))


def plain_text(content: str) -> str:
    """Return the text of what `content_html` made, with a space in place of each tag."""
    return unescape(_TAG.sub(" ", content))


def paragraph_texts(content: str) -> Iterator[str]:
    """Yield the text of each paragraph in what `content_html` made."""
    for paragraph in _PARAGRAPH.finditer(content):
        html = _LINE_BREAK.sub(" ", _FOOTNOTE_LINK.sub("", paragraph[1]))
        yield one_line(unescape(_TAG.sub("", html))) or ""


class _OpenElement:
    """An element whose children are being written. Its own tag depends on what they are."""

    __slots__ = (
        "element tag start unread child_tags has_text depth in_table in_figure in_formula"
    ).split()

    def __init__(self, element: Element, tag: str, start: int) -> None:
        self.element, self.tag = element, tag
        self.start = start  # This is the index in the output that is reserved for the start tag.
        self.unread = iter(element)
        self.child_tags: set[str] = set()
        self.has_text = self.in_table = self.in_figure = self.in_formula = False
        self.depth = 0  # This is how deeply the tags that were written inside it are nested.


class _Writer:
    """It keeps its own stack, because unclosed tags can nest too deeply for recursion."""

    def __init__(self, page: Page, edits: Edits) -> None:
        self._page, self._edits = page, edits
        self.output: list[str] = []
        self._languages: dict[Element, str | None] = {}
        self._stack: list[_OpenElement] = []

    def write(self, part: Part) -> None:
        output, stack = self.output, self._stack
        tag = part.element.tag
        # Outside its list or sentence, the element is only a container.
        is_container = part.is_post or tag in ("li", "dd") or tag in INLINE_TAGS
        self._enter(part.element, "div" if is_container else tag)
        while stack:
            current = stack[-1]
            for child in current.unread:
                if type(child) is Text:
                    if not (text := child.data).isspace():
                        current.has_text, text = True, escape(text, quote=False)
                    output.append(text)
                elif type(child) is Element and (child_tag := text_tag(child, current.tag)):
                    if (written := self._enter(child, child_tag)) is None:
                        break
                    current.child_tags.add(written)
            else:
                written = self._leave(stack.pop())
                if stack:
                    stack[-1].child_tags.add(written)
                    stack[-1].depth = max(stack[-1].depth, current.depth)

    def _enter(self, element: Element, tag: str) -> str | None:
        """Write a leaf element and return its new tag, or open any other and return None."""
        parent = self._stack[-1] if self._stack else None
        in_table = parent is not None and parent.in_table
        in_figure = parent is not None and parent.in_figure
        if element in self._edits.omitted or (not in_table and is_line_number_column(element)):
            if in_table and tag in ("td", "th"):
                return self._leaf(tag, f"<{tag}></{tag}>")
            return self._leaf("br", "<br>" if _separates_text(element, tag) else "")
        if tag == "br":
            return self._leaf(tag, "<br>")
        if tag in ("img", "amp-img"):
            return self._leaf("img", self._image(element, in_figure))
        new_tag = self._edits.tags.get(element)
        if "pre" in (tag, new_tag) or (tag == "code" and is_styled_as_block(element)):
            return self._leaf("pre", _code_block(element, self._languages))
        opened = _OpenElement(element, new_tag or tag, len(self.output))
        opened.in_table = new_tag == "table" or in_table
        opened.in_figure = opened.tag == "figure" or in_figure
        opened.in_formula = parent is not None and (parent.in_formula or parent.tag == "math")
        self._stack.append(opened)
        self.output.append("")
        return None

    def _leaf(self, tag: str, html: str) -> str:
        self.output.append(html)
        return tag if html else _EMPTY

    def _leave(self, opened: _OpenElement) -> str:
        """Fill in the element's start tag, write its end tag, and return the tag's name."""
        element, output = opened.element, self.output
        opened.child_tags.discard(_EMPTY)
        name = _new_tag(opened)
        href = self._page.resolve(attribute(element, "href")) if name == "a" else None
        if name == "a" and self._is_permalink(element):
            if "".join(output[opened.start : opened.start + 9]).strip() in _PERMALINK_SIGNS:
                del output[opened.start :]
            return _SPAN_TAG
        if name == "a" and not href:
            return _SPAN_TAG
        if name in ("br", _EMPTY) and (name == "br" or opened.tag == "figure"):
            output[opened.start :] = ["<br>" if name == "br" else ""]
        elif name in (_EMPTY, _WRAPPER, _SPAN_TAG):
            if opened.tag in ("td", "th"):
                output.append(" ")
        elif opened.depth >= _MAX_DEPTH:
            output[opened.start] = "" if name in INLINE_TAGS else "<br>"
        else:
            attributes = f' href="{escape(href)}"' if href else _copied_attributes(element, name)
            if name == "math" and not opened.in_formula and (tex := tex_source(element)):
                attributes += f' alttext="{escape(tex)}"'
            output[opened.start] = f"<{name}{attributes}>"
            output.append(f"</{name}>")
            opened.depth += 1
        return name

    def _is_permalink(self, link: Element) -> bool:
        """Documentation generators link each heading to itself."""
        in_heading = bool(self._stack) and self._stack[-1].tag in HEADING_TAGS
        return in_heading and not leaves_page(link)

    def _image(self, image: Element, in_figure: bool) -> str:
        if not (url := self._page.resolve(_image_source(image, in_figure))):
            return ""
        alt = one_line(attribute(image, "alt"))
        return f'<img src="{escape(url)}"' + (f' alt="{escape(alt)}">' if alt else ">")


def _new_tag(opened: _OpenElement) -> str:
    element, tag, child_tags = opened.element, opened.tag, opened.child_tags
    if tag == "math" or (opened.in_formula and tag in _MATHML_TAGS):
        return tag
    if opened.in_formula:
        return _SPAN_TAG
    if opened.in_table and (tag in _TABLE_PARTS or tag == "table"):
        return tag
    if not opened.has_text and child_tags <= {"br"}:
        return "br" if _separates_text(element, tag) else _EMPTY
    if tag == "figure" and not opened.has_text and child_tags <= {"figcaption", "br"}:
        return _EMPTY  # The caption is of something that was left out, such as a video.
    has_blocks = not child_tags <= INLINE_TAGS
    if tag in INLINE_TAGS and not has_blocks:
        return tag if tag in _TEXT_TAGS else _SPAN_TAG
    if tag in ("td", "th") and not has_blocks:  # Each row of a layout table becomes one line.
        return _SPAN_TAG
    if tag in HEADING_TAGS and has_blocks and any(p.tag == "p" for p in children(element, 10)):
        tag = "div"  # A heading around paragraphs is there only for its style, or was left open.
    if tag == "h1":
        return "h2"
    if tag in _TEXT_TAGS and tag != "div" and (tag not in INLINE_TAGS or tag == "a"):
        return tag
    if not has_blocks:
        return "p"
    return "div" if opened.has_text or child_tags & INLINE_TAGS else _WRAPPER


def _separates_text(element: Element, tag: str) -> bool:
    """A block that is empty or left out still ends the line before it."""
    return tag not in INLINE_TAGS and bool(tail_text(element).strip())


def _copied_attributes(element: Element, tag: str) -> str:
    if not (patterns := _COPIED_ATTRIBUTES.get(tag)):
        return ""
    return "".join(
        f' {name}="{value}"'
        for name in element.attrs
        if name in patterns and patterns[name].fullmatch(value := attribute(element, name))
    )


def _image_source(image: Element, in_figure: bool) -> str | None:
    """An image in a figure is content even if its name suggests a decoration, unless it is tiny."""
    if (parse_pixels(attribute(image, "width")) or _MIN_FIGURE_PIXELS) < _MIN_FIGURE_PIXELS:
        return None
    if source := source_url(image):
        return source if in_figure else content_image_url(image)
    # A lazily loaded image may have its address only in a sibling.
    siblings = children(parent_of(image) or image, 10)
    for sibling in siblings if image in siblings else ():
        if sibling.tag == "source" and (source := source_url(sibling)):
            return source
        if sibling.tag == "noscript" and (found := _NOSCRIPT_IMAGE.search(sibling.text[:2000])):
            return unescape(found[1])
    return None


def _code_block(block: Element, languages: dict[Element, str | None]) -> str:
    if not (code := escape(code_text(block), quote=False)).strip():
        return ""
    if language := code_language(block, languages):
        return f'<pre><code class="language-{language}">{code}</code></pre>'
    return f"<pre><code>{code}</code></pre>"
