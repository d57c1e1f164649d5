"""Removes the boilerplate inside an article's text, and marks its captions and data tables."""

import re
from collections.abc import Iterator

from unfurld.urls import host_of
from unfurld.workers.extract.authors import BY_PREFIX
from unfurld.workers.extract.content_html import Edits, Part
from unfurld.workers.extract.content_roles import ContentRole
from unfurld.workers.extract.dates import parse_date
from unfurld.workers.extract.dom import (
    HEADING_TAGS,
    INLINE_TAGS,
    attribute,
    class_and_id,
    visible_text,
)
from unfurld.workers.extract.main_text import MainText
from unfurld.workers.extract.notices import is_about_notices, is_notice, is_notice_text
from unfurld.workers.extract.text_density import (
    CODE,
    CONTROL,
    FIGURE,
    FORMULA,
    IMAGE,
    LIST,
    TABLE,
    TABLE_HEADER,
    DomNode,
    MeasuredPage,
)

_MAX_LINE_CHARS = 200
_MAX_CAPTION_CHARS = 800
_MAX_NOTICE_CHARS = 600
_MAX_CELL_CHARS = 600
_MIN_COPY_CHARS = 200
_MAX_COMPARED_CHARS = 100_000
_MAX_INSPECTED_NODES = 100  # This keeps the work linear when suspect elements are nested.
_BOILERPLATE_LINE = re.compile(
    r"\W*+(?:(?:read (?:more|also|next)|see also|also read|related(?: \w+)?|more|tags?"
    r"|lesen sie auch|mehr (?:zum thema|dazu|themen)|auch interessant|(?:à )?lire aussi"
    r"|lee también|(?:czytaj|zobacz) (?:też|także)|(?:photo|image|foto|bild)s?(?: credits?)?"
    r"|cr[ée]dits?(?: photos?)?) ?:"
    r"|(?:advert(?:isement)?|anzeige|werbung|publicité|publicidad|reklama|weiterlesen|read more"
    r"|share(?: this\b.{0,12})?|teilen)\W*$)|©",
    re.IGNORECASE,
)
# These words confirm that an element with a suspect name speaks for the site, not for the author.
_PROMOTION = re.compile(
    r"newsletter|\bsubscribe\b|sign up|inbox|support us|share this|^advert|sponsored|affiliate"
    r"|follow (?:us|me|@|.{1,30} on (?:twitter|x|facebook|instagram))|about the author|\bdonate\b"
    r"|(?:earn|receive) (?:a |an? \w+ )?commission|rights reserved|getty|©"
    r"|abonn|spende(?!r)|anzeige|werbung|suscr"
)
# Before or after the text, running prose under one of these names is about the author or the site.
_SMALL_PRINT_NAME = re.compile(r"author|autor|byline|disclaimer|footer|copyright|meta|promo|cta")
_IMAGE_LINK = re.compile(r"\.(?:jpe?g|png|gif|webp|avif)\b|attachment|/File:", re.IGNORECASE)
_SENTENCE_ENDS = tuple('.!?”"»。')
_CITING_TAGS = HEADING_TAGS | {"p", "ul", "ol"}
_ITEM_TAGS = ("li", "td", "th", "tr", "tbody", "thead", "dd", "dt")


class Cleaner:
    def __init__(self, page: MeasuredPage, url: str, title: str) -> None:
        self.edits = Edits(set(), {})
        self._page = page
        self._site = ".".join(host_of(url).split(".")[-2:])
        self._is_about_notices = is_about_notices(title)
        self._boilerplate: set[DomNode] = set()
        self._text_range = range(0)  # These indexes run from the first paragraph to the last.
        self._earlier_posts = ""  # This is their text without its white space.
        self._blocks_by_size: dict[tuple[int, int], DomNode] = {}

    def clean_main_text(self, main: MainText) -> list[Part]:
        self._boilerplate = main.boilerplate
        nodes = self._page.subtree(main.body)
        paragraphs = [n.index for n in nodes if n.own_prose > 30 and n not in main.boilerplate]
        self._text_range = range(paragraphs[0], paragraphs[-1]) if paragraphs else range(0)
        parts = [*main.introduction, main.body]
        for part in parts:
            self._omit(self._removable(part))
        return [Part(part.element) for part in parts]

    def clean_post(self, body: DomNode) -> None:
        """A post may be a few words or a bare link, so it is judged only by its markup."""
        self._omit(self._removable_from_post(body))
        if len(self._earlier_posts) < _MAX_COMPARED_CHARS:
            self._earlier_posts += "".join(body.element.text()[:_MAX_COMPARED_CHARS].split())

    def _removable_from_post(self, body: DomNode) -> Iterator[DomNode]:
        index, quotation_end = body.index + 1, 0
        while index <= body.end:
            node = self._page.nodes[index]
            index += 1
            is_unwanted = _is_post_boilerplate(node)
            if node.tag == "blockquote" and node.index > quotation_end:
                is_unwanted, quotation_end = self._repeats_earlier_post(node), node.end
            if is_unwanted:
                yield node
                index = node.end + 1
            else:
                self._mark_structure(node)

    def _repeats_earlier_post(self, quotation: DomNode) -> bool:
        """A short quotation shows what a reply is about, but a long one only repeats the thread."""
        if quotation.text < _MIN_COPY_CHARS:
            return False
        text = "".join(quotation.element.text().split())
        middle = len(text) // 2
        return text[middle : middle + 50] in self._earlier_posts

    def _omit(self, nodes: Iterator[DomNode]) -> None:
        self.edits.omitted.update(node.element.mem_id for node in nodes)

    def _removable(self, body: DomNode) -> Iterator[DomNode]:
        nodes = self._page.nodes
        labels: list[DomNode] = []  # These headings and labels have no text under them yet.
        text_started = False
        structure_end = body.end if self._mark_structure(body) else -1
        restored_end = -1
        index = body.index + 1
        while index <= body.end:
            node = nodes[index]
            index += 1
            if not node.text and node.role is ContentRole.PLAIN:
                if node.has & IMAGE and node.index > structure_end:
                    labels = labels if node.in_link or not text_started else []
                continue
            if node.index <= structure_end:  # Tables and captions are kept whole.
                if node.role is ContentRole.BOILERPLATE:
                    yield node
                continue
            if node.role is ContentRole.CAPTION and self._mark_structure(node):
                structure_end = node.end
                continue
            is_unwanted = node is self._page.headline or self._is_link_block(node)
            if not is_unwanted and self._is_suspect(node, node.index <= restored_end):
                if self._is_authored(node):
                    restored_end = max(restored_end, node.end)
                else:
                    is_unwanted = True
            if is_unwanted or self._is_copy(node) or self._is_notice(node):
                yield node
                index = node.end + 1
                if labels and node.links > 20 and node.role < ContentRole.SUSPECT:
                    yield labels.pop()
            elif node.tag == "table" and self._mark_structure(node):
                structure_end, labels = node.end, []
            elif node.own_text:
                is_line = node.own_text == node.text < _MAX_LINE_CHARS and node.tag != "pre"
                line = visible_text(node.element) if is_line else ""
                is_header = not text_started and _is_byline_or_date(line)
                if is_header or _BOILERPLATE_LINE.match(line) or self._is_closing_promotion(node):
                    yield node
                elif _is_label(node, line):
                    labels.append(node)
                else:
                    labels, text_started = [], True
        yield from labels

    def _is_suspect(self, node: DomNode, is_in_restored: bool) -> bool:
        """The search for the main text judged the blocks with text, and this judges the others."""
        if node.text and not is_in_restored:
            return node in self._boilerplate or (not node.prose and self._has_suspect_role(node))
        return self._has_suspect_role(node)

    def _has_suspect_role(self, node: DomNode) -> bool:
        return node.role >= ContentRole.CAPTION and not node.contains(self._page.headline)

    def _is_authored(self, node: DomNode) -> bool:
        """Tell whether the content of an element outweighs the suspect word in its name."""
        if not ContentRole.CAPTION <= node.role <= ContentRole.UNRELATED:
            return False
        if node.tag in INLINE_TAGS and not node.text and not node.has & IMAGE:
            return _is_within_sentence(node)
        is_amid_text = node.index in self._text_range
        if node.role is ContentRole.UNRELATED and not (is_amid_text and self._is_plain(node)):
            return False
        has_few_links = node.links <= node.text * 0.25
        if node.has & (CODE | TABLE_HEADER) and (has_few_links or is_amid_text):
            return True
        if node.has & IMAGE:
            is_captioned = node.role is ContentRole.CAPTION or node.has & FIGURE
            if is_captioned or (is_amid_text and not node.text):
                return self._shows_picture(node)
        if node.tag in HEADING_TAGS:
            following = self._page.nodes[node.end + 1 : node.end + 2]
            return is_amid_text and any(
                n.own_prose and n not in self._boilerplate for n in following
            )
        if node.has & (CONTROL | IMAGE) or not node.text or not has_few_links:
            return False
        if node.end - node.index > _MAX_INSPECTED_NODES:
            return is_amid_text and node.prose > node.text / 2
        text = visible_text(node.element, 500)
        if _PROMOTION.search(text.lower()) or is_notice_text(text):
            return False
        is_running_text = node.prose > 10 and text.endswith((*_SENTENCE_ENDS, "…", ":"))
        if is_amid_text:
            return is_running_text or bool(node.has & (LIST | TABLE) and not node.links)
        is_section = node.tag == "section" or node.tag == "p"
        return is_running_text and is_section and not node.links and not _is_small_print(node)

    def _shows_picture(self, node: DomNode) -> bool:
        """The picture of an advertisement or a teaser links to another page, and not to itself."""
        inner = self._page.subtree(node, _MAX_INSPECTED_NODES)
        if any(
            other.has & IMAGE and other.index == other.end and not other.in_link for other in inner
        ):
            return True
        links = (attribute(other.element, "href") for other in inner if other.tag == "a")
        return any(map(_IMAGE_LINK.search, links))

    def _is_plain(self, node: DomNode) -> bool:
        """Readers' comments have names, dates and links to reply, which have suspect names too."""
        inner = self._page.subtree(node, _MAX_INSPECTED_NODES)[1:]
        return all(other.role < ContentRole.SUSPECT and other.tag != "time" for other in inner)

    def _is_link_block(self, node: DomNode) -> bool:
        """List items and table cells are excluded, because they are judged with their parent."""
        if node.links <= node.text * 0.6 or node.prose >= 100 or node.has & (CODE | TABLE_HEADER):
            return False
        if node.tag in INLINE_TAGS or node.tag in _ITEM_TAGS:
            return False
        if (node.tag == "figure" or node.role is ContentRole.CAPTION) and self._shows_picture(node):
            return False
        inner = self._page.subtree(node, _MAX_INSPECTED_NODES)
        blocks = [block for block in inner if block.own_text]
        if len(blocks) == 1 and node.text - node.links > 30 and blocks[0].tag == "p":
            return False  # It is a sentence with long links in it.
        return not self._cites_other_sites(node, inner)

    def _cites_other_sites(self, node: DomNode, inner: list[DomNode]) -> bool:
        """Menus and teasers lead to the same site, and sharing buttons have short labels."""
        if node.tag not in _CITING_TAGS or node.has & IMAGE:
            return False
        links = [attribute(link.element, "href") for link in inner if link.tag == "a"]
        external = sum(href.startswith("http") and self._site not in href for href in links)
        return external * 2 > len(links) and node.links > len(links) * 15

    def _is_closing_promotion(self, node: DomNode) -> bool:
        is_last = self._text_range and node.index >= self._text_range.stop
        is_last = is_last and node.parent.tag != "blockquote"
        if not (is_last and node.own_links and node.own_text == node.text < 300):
            return False
        return bool(_PROMOTION.search(visible_text(node.element).lower()))

    def _is_notice(self, node: DomNode) -> bool:
        """An article may discuss cookies, so a notice must also have a button or stand apart."""
        if not 0 < node.prose < _MAX_NOTICE_CHARS or node.tag != "div" or node.has & CODE:
            return False
        is_at_edge = node.index <= self._text_range.start or node.end >= self._text_range.stop
        is_small = node.end - node.index < _MAX_INSPECTED_NODES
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
        return not first.contains(node) and (
            visible_text(first.element, _MIN_COPY_CHARS)
            == visible_text(node.element, _MIN_COPY_CHARS)
        )

    def _mark_structure(self, node: DomNode) -> bool:
        """Record it if the node is a data table or a caption, and tell whether it is."""
        if node.tag == "table" and self._is_data_table(node):
            self.edits.tags[node.element.mem_id] = "table"
            return True
        if node.role is not ContentRole.CAPTION or node.text > _MAX_CAPTION_CHARS:
            return False
        if node.has & IMAGE:
            return False
        figure = node.parent
        for _ in range(3):
            if figure.tag == "figure" or figure.has & IMAGE:
                break
            figure = figure.parent
        else:
            return False
        if figure.tag != "figure":
            if figure.text > (node.text or node.parent.own_text) + 100:
                return False
            self.edits.tags[figure.element.mem_id] = "figure"
        self.edits.tags[node.element.mem_id] = "figcaption"
        return True

    def _is_data_table(self, table: DomNode) -> bool:
        """Other tables only lay out the page, or put line numbers beside code."""
        if attribute(table.element, "role") in ("presentation", "none"):
            return False
        if any(child.has & TABLE for child in self._page.children(table)):
            return False
        if table.has & TABLE_HEADER:
            return True
        inner = self._page.subtree(table)
        cells = [node for node in inner if node.tag == "td"]
        rows = sum(node.tag == "tr" for node in inner)
        if len(cells) <= rows or (rows == 1 and table.has & (CODE | IMAGE)):
            return False
        return all(cell.text < _MAX_CELL_CHARS for cell in cells)


def _is_within_sentence(node: DomNode) -> bool:
    """Such an element has text directly before or after it, so leaving it out would leave a gap."""
    sides = (node.element.prev, node.element.next)
    return any(side and (side.text_content or "").strip() for side in sides)


def _is_small_print(node: DomNode) -> bool:
    return bool(_SMALL_PRINT_NAME.search(class_and_id(node.element)))


def _is_post_boilerplate(node: DomNode) -> bool:
    if node.role is ContentRole.BOILERPLATE:
        return not (node.tag == "aside" and node.prose)  # Some forums put a quotation in `<aside>`.
    if node.role < ContentRole.SUSPECT or node.tag in INLINE_TAGS or node.has & (CODE | IMAGE):
        return False
    return not node.prose or "signature" in attribute(node.element, "class")


def _is_byline_or_date(line: str) -> bool:
    is_short = 0 < len(line) < 100 and not line.endswith(_SENTENCE_ENDS)
    return is_short and bool(BY_PREFIX.match(line) or parse_date(line, day_first=True))


def _is_label(node: DomNode, line: str) -> bool:
    if node.tag in HEADING_TAGS or (line.endswith(":") and len(line) < 60):
        return True
    is_fragment = 0 < len(line) < 40 and not line.endswith(_SENTENCE_ENDS)
    return (
        is_fragment
        and not node.has & FORMULA
        and node.tag not in _ITEM_TAGS
        and node.parent.tag not in _ITEM_TAGS
    )
