"""Removes the boilerplate inside an article's text."""

import re
from collections.abc import Iterator

from unfurld.urls import host_of
from unfurld.workers.extract.article.content_html import Edits, Part
from unfurld.workers.extract.article.content_roles import ContentRole
from unfurld.workers.extract.article.main_text import MainText
from unfurld.workers.extract.article.notices import is_about_notices, is_notice
from unfurld.workers.extract.article.structures import mark_structure
from unfurld.workers.extract.article.suspect_blocks import (
    MAX_INSPECTED_NODES,
    PROMOTION,
    SENTENCE_ENDS,
    is_authored,
    shows_picture,
)
from unfurld.workers.extract.article.text_density import (
    CODE,
    CONTROL,
    FORMULA,
    IMAGE,
    TABLE_HEADER,
    DomNode,
    MeasuredPage,
)
from unfurld.workers.extract.dom import (
    HEADING_TAGS,
    INLINE_TAGS,
    attribute,
    stripped_text,
    visible_text,
)
from unfurld.workers.extract.fields.authors import BY_PREFIX
from unfurld.workers.extract.fields.dates import parse_date
from unfurld.workers.extract.fields.headline_locator import ArticlePage

_MAX_LINE_CHARS = 200
_MAX_NOTICE_CHARS = 600
_MIN_COPY_CHARS = 200
_MAX_COMPARISONS = 50  # Each one reads the whole text of two blocks.
_CREDIT = r"(?:photo|image|foto|bild)s?(?: credits?)?|cr[ée]dits?(?: photos?)?"
_CREDIT_LINE = re.compile(rf"\W*+(?:{_CREDIT}) ?:", re.IGNORECASE)
_BOILERPLATE_LINE = re.compile(
    r"\W*+(?:(?:read (?:more|also|next)|see also|also read|related(?: \w+)?|more|tags?"
    r"|lesen sie auch|mehr (?:zum thema|dazu|themen)|auch interessant|(?:à )?lire aussi"
    rf"|lee también|(?:czytaj|zobacz) (?:też|także)|{_CREDIT}) ?:"
    r"|(?:advert(?:isement)?|anzeige|werbung|publicité|publicidad|reklama|weiterlesen|read more"
    r"|share(?: this\b.{0,12})?|teilen)\W*$)|©",
    re.IGNORECASE,
)
_CITING_TAGS = HEADING_TAGS | {"p", "ul", "ol"}
_ITEM_TAGS = ("li", "td", "th", "tr", "tbody", "thead", "dd", "dt")


def clean_main_text(
    page: ArticlePage, measured: MeasuredPage, main: MainText, edits: Edits
) -> list[Part]:
    """Record in `edits` what to leave out, and return the elements to write."""
    cleaner = _Cleaner(page, measured, main, edits)
    parts = [*main.introduction, main.body]
    for part in parts:
        edits.omitted.update(node.element for node in cleaner.removable(part))
    return [Part(part.element) for part in parts]


class _Cleaner:
    def __init__(
        self, page: ArticlePage, measured: MeasuredPage, main: MainText, edits: Edits
    ) -> None:
        self._page, self._edits, self._boilerplate = measured, edits, main.boilerplate
        self._site = ".".join(host_of(page.url).split(".")[-2:])
        self._is_about_notices = is_about_notices(page.title)
        nodes = measured.subtree(main.body)
        paragraphs = [n.index for n in nodes if n.own_prose > 30 and n not in main.boilerplate]
        # These indexes run from the first paragraph to the last.
        self._text_range = range(paragraphs[0], paragraphs[-1]) if paragraphs else range(0)
        self._blocks_by_size: dict[tuple[int, int], DomNode] = {}
        self._comparisons_left = _MAX_COMPARISONS

    def removable(self, body: DomNode) -> Iterator[DomNode]:
        nodes = self._page.nodes
        labels: list[DomNode] = []  # These headings and labels have no text under them yet.
        text_started = False
        structure_end = body.end if mark_structure(self._page, body, self._edits) else -1
        authored_end = -1  # A suspect block that was kept ends at this index.
        index = body.index + 1
        while index <= body.end:
            node = nodes[index]
            index += 1
            if not node.text and node.role is ContentRole.PLAIN:
                if node.has & IMAGE and node.index > structure_end:
                    # A heading may have only a picture under it, but a linked one is a teaser.
                    labels = labels if node.in_link or not text_started else []
                continue
            if node.index <= structure_end:  # Tables, code and captions are kept whole.
                if node.role is ContentRole.BOILERPLATE:
                    yield node
                continue
            if node.tag != "table" and mark_structure(self._page, node, self._edits):
                structure_end = node.end
                continue
            is_unwanted = node is self._page.headline or self._is_link_block(node)
            if not is_unwanted and self._is_suspect(node, node.index <= authored_end):
                if is_authored(self._page, node, node.index in self._text_range):
                    authored_end = max(authored_end, node.end)
                else:
                    is_unwanted = True
            if is_unwanted or self._is_copy(node) or self._is_notice(node):
                yield node
                index = node.end + 1
                if labels and node.links > 20 and node.role < ContentRole.SUSPECT:
                    yield labels.pop()
            elif node.tag == "table" and mark_structure(self._page, node, self._edits):
                structure_end, labels = node.end, []
            elif node.own_text:
                is_line = node.own_text == node.text < _MAX_LINE_CHARS and node.tag != "pre"
                line = visible_text(node.element) if is_line else ""
                is_header = not text_started and _is_byline_or_date(line)
                if node.has & IMAGE and _CREDIT_LINE.match(line):
                    # Leaving out the whole line would take its picture away too.
                    parts = (part for part in self._page.children(node) if not part.has & IMAGE)
                    yield from (part for part in parts if part.role is not ContentRole.CAPTION)
                elif is_header or _BOILERPLATE_LINE.match(line) or self._is_closing_promotion(node):
                    yield node
                elif _is_label(node, line):
                    labels.append(node)
                else:
                    labels, text_started = [], True
        yield from labels

    def _is_suspect(self, node: DomNode, is_in_authored: bool) -> bool:
        """The search for the main text judged the blocks with text, and this judges the others."""
        if node.text and not is_in_authored:
            return node in self._boilerplate or (not node.prose and self._has_suspect_role(node))
        return self._has_suspect_role(node)

    def _has_suspect_role(self, node: DomNode) -> bool:
        return node.role >= ContentRole.CAPTION and not node.contains(self._page.headline)

    def _is_link_block(self, node: DomNode) -> bool:
        """List items and table cells are excluded, because they are judged with their parent."""
        if node.links <= node.text * 0.6 or node.prose >= 100 or node.has & (CODE | TABLE_HEADER):
            return False
        if node.tag in INLINE_TAGS or node.tag in _ITEM_TAGS:
            return False
        inner = self._page.subtree(node, MAX_INSPECTED_NODES)
        if node.has & IMAGE and self._is_credited_picture(node, inner):
            return False
        blocks = [block for block in inner if block.own_text]
        if len(blocks) == 1 and node.text - node.links > 30 and blocks[0].tag == "p":
            return False  # It is a sentence with long links in it.
        return not self._cites_other_sites(node, inner)

    def _is_credited_picture(self, node: DomNode, inner: list[DomNode]) -> bool:
        """A caption may be a link to the picture's source, whereas a teaser stays on the site."""
        has_caption = any(other.tag == "figcaption" and other.text == node.text for other in inner)
        if not (has_caption or node.tag == "figure" or node.role is ContentRole.CAPTION):
            return False
        return shows_picture(self._page, node) or (has_caption and all(self._external(inner)))

    def _external(self, nodes: list[DomNode]) -> list[bool]:
        """Tell for each link among the nodes whether it leads to another site."""
        links = (attribute(node.element, "href") for node in nodes if node.tag == "a")
        return [href.startswith("http") and self._site not in href for href in links]

    def _cites_other_sites(self, node: DomNode, inner: list[DomNode]) -> bool:
        """Menus and teasers lead to the same site, and sharing buttons have short labels."""
        if node.tag not in _CITING_TAGS or node.has & IMAGE:
            return False
        external = self._external(inner)
        return sum(external) * 2 > len(external) and node.links > len(external) * 15

    def _is_closing_promotion(self, node: DomNode) -> bool:
        """A short last paragraph with a link may ask the reader to subscribe or to follow."""
        is_last = self._text_range and node.index >= self._text_range.stop
        is_last = is_last and node.parent.tag != "blockquote"
        if not (is_last and node.own_links and node.own_text == node.text < 300):
            return False
        return bool(PROMOTION.search(visible_text(node.element).lower()))

    def _is_notice(self, node: DomNode) -> bool:
        """An article may discuss cookies, so a notice must also have a button or stand apart."""
        if not 0 < node.prose < _MAX_NOTICE_CHARS or node.tag != "div" or node.has & CODE:
            return False
        is_at_edge = node.index <= self._text_range.start or node.end >= self._text_range.stop
        is_small = node.end - node.index < MAX_INSPECTED_NODES
        if not (node.has & CONTROL or is_at_edge) or not is_small or self._is_about_notices:
            return False
        is_section = any(child.tag in HEADING_TAGS for child in self._page.children(node))
        if is_section and not node.has & CONTROL:
            return False
        return is_notice(self._page.subtree(node), node.prose)

    def _is_copy(self, node: DomNode) -> bool:
        """Responsive layouts repeat a whole block for each screen size, and hide all but one."""
        if node.text < _MIN_COPY_CHARS or node.tag != "div" or node.own_text or node.has & CODE:
            return False
        first = self._blocks_by_size.setdefault((node.text, node.prose), node)
        if first.contains(node) or not self._comparisons_left:
            return False
        self._comparisons_left -= 1
        return stripped_text(first.element) == stripped_text(node.element)


def _is_byline_or_date(line: str) -> bool:
    is_short = 0 < len(line) < 100 and not line.endswith(SENTENCE_ENDS)
    return is_short and bool(BY_PREFIX.match(line) or parse_date(line, day_first=True))


def _is_label(node: DomNode, line: str) -> bool:
    if node.tag in HEADING_TAGS or (line.endswith(":") and len(line) < 60):
        return True
    is_fragment = 0 < len(line) < 40 and not line.endswith(SENTENCE_ENDS)
    return (
        is_fragment
        and not node.has & FORMULA
        and node.tag not in _ITEM_TAGS
        and node.parent.tag not in _ITEM_TAGS
    )
