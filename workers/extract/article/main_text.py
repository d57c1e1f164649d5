"""Finds a page's main text: the element with the most prose and the least of anything else."""

from collections import Counter
from itertools import accumulate
from typing import NamedTuple

from unfurld.workers.extract.article.content_roles import ContentRole
from unfurld.workers.extract.article.notices import (
    is_about_notices,
    is_notice,
    is_notice_block,
    notice_around,
)
from unfurld.workers.extract.article.text_density import (
    CODE,
    IMAGE,
    TABLE_HEADER,
    DomNode,
    MeasuredPage,
)
from unfurld.workers.extract.dom import HEADING_TAGS, attribute

# Each character of prose scores 1. Each one in a link or in boilerplate costs this much.
_LINK_COST, _BOILERPLATE_COST = 0.6, 0.2
_DOMINANT_SHARE = 0.8
_SHORT_TEXT_CHARS = 400
_NEARBY_NODES = 300
_MAX_NOTICES = 3
_MAX_SUMMARIES = 2
# These tags are only ever part of an article.
_FRAGMENT_TAGS = frozenset("p ul ol dl a table tbody tr blockquote pre figure".split())


class MainText(NamedTuple):
    introduction: list[DomNode]  # These blocks are between the headline and `body`.
    body: DomNode
    boilerplate: set[DomNode]  # These nodes did not count towards the choice of `body`.
    prose: int


def find_main_text(
    page: MeasuredPage,
    title: str,
    *,
    keep_unrelated: bool = False,
    from_headline: bool = False,
    end: int | None = None,
) -> MainText | None:
    """`keep_unrelated` ignores names such as "comment". The nodes from index `end` are left out."""
    finder = _Finder(page, keep_unrelated)
    if from_headline and page.headline:
        finder.boilerplate.update(finder.above_headline())
    if end is not None:
        finder.boilerplate.update(page.nodes[end:])
    for _ in range(_MAX_NOTICES):
        if (body := finder.best_node()) is None:
            break
        blocks = (node for node in page.subtree(body) if node not in finder.boilerplate)
        notice = body if is_notice(blocks, finder.prose[body.index]) else None
        notice = notice_around(body, page.headline) or notice
        if notice is None or is_about_notices(title):
            introduction = finder.introduction(body)
            prose = sum(finder.prose[node.index] for node in (*introduction, body))
            return MainText(introduction, body, finder.boilerplate, prose)
        inner = page.subtree(notice)
        # A long notice may outweigh a short article beside it, so the article gets another try.
        if notice.contains(page.headline):
            inner = [node for node in inner if is_notice_block(node)]
        finder.boilerplate.update(inner)
    return None


class _Finder:
    def __init__(self, page: MeasuredPage, keep_unrelated: bool) -> None:
        self._page, self._nodes, self._headline = page, page.nodes, page.headline
        # The other nodes cannot affect the scores, so they are judged only if they are in the body.
        self._blocks = [node for node in self._nodes if node.text]
        self.boilerplate = set() if keep_unrelated else self._unrelated()
        self.boilerplate.update(self._boilerplate_by_role(keep_unrelated))
        if self._text_follows_headline():
            self.boilerplate.update(self.above_headline())
        self.boilerplate.update(self._other_articles())
        self.prose: list[int] = []  # These counts leave out boilerplate.

    def best_node(self) -> DomNode | None:
        scores = [0.0] * len(self._nodes)
        prose = self.prose = [0] * len(self._nodes)
        best, best_score = None, 0.0
        for node in reversed(self._blocks):  # Children are scored before their parents.
            if not (index := node.index):
                break
            if node in self.boilerplate:
                chars = max(node.own_links, min(node.own_text, _SHORT_TEXT_CHARS / 2))
                scores[index] -= chars * _BOILERPLATE_COST
            else:
                scores[index] += node.own_prose or -node.own_links * _LINK_COST
                prose[index] += node.own_prose
            if prose[index] and self._is_teaser(node):
                self.boilerplate.update(self._page.subtree(node))
                scores[index], prose[index] = min(scores[index], 0), 0
            if node.tag == "table" and node.has & TABLE_HEADER:
                scores[index] = max(scores[index], 0)  # A data table may be full of links.
            scores[node.parent.index] += scores[index]
            prose[node.parent.index] += prose[index]
            if prose[index] and node.tag not in ("p", "tr", "tbody"):
                score = scores[index] * self._weight(node)
                if score > best_score:
                    best, best_score = node, score
        return best and self._innermost(best)

    def introduction(self, body: DomNode) -> list[DomNode]:
        """Return the summary paragraphs and the figures between the headline and the body."""
        between = self._nodes[self._headline.end + 1 : body.index] if self._headline else []
        found: list[DomNode] = []
        for node in between[:_NEARBY_NODES]:
            if (
                node in self.boilerplate
                or node.contains(body)
                or (found and found[-1].contains(node))
            ):
                continue
            is_summary = (
                node.own_text == node.text > 80 + node.own_links
                and node.own_links < node.own_text * 0.3
                and node.tag != "li"
                and node.role is not ContentRole.CAPTION
            )
            is_figure = node.tag == "figure" and node.has & IMAGE and not node.in_link
            if is_summary or (is_figure and node.parent not in self.boilerplate):
                found.append(node)
        summaries = [node for node in found if node.tag != "figure"]
        # Later blocks in other containers are mostly captions and notes, and not a continuation.
        extras = {n for n in summaries[_MAX_SUMMARIES:] if n.parent is not summaries[1].parent}
        return [node for node in found if node not in extras]

    def above_headline(self) -> list[DomNode]:
        start = self._headline.index if self._headline else 0
        return [node for node in self._nodes[:start] if node.end < start]

    def _unrelated(self) -> set[DomNode]:
        unrelated: set[DomNode] = set()
        for node in self._blocks:
            if node.parent in unrelated or (
                node.prose
                and node.role is ContentRole.UNRELATED
                and not node.contains(self._headline)
            ):
                unrelated.add(node)
        return unrelated

    def _boilerplate_by_role(self, keep_unrelated: bool) -> set[DomNode]:
        """Names can mislead, so a node with the headline or with most of the prose is kept."""
        own = (0 if node in self.boilerplate else node.own_prose for node in self._nodes)
        before = [0, *accumulate(own)]  # This is the amount of prose before each index.

        def prose(node: DomNode) -> int:
            return before[node.end + 1] - before[node.index]

        def leading_classes(nodes: list[DomNode], share: float) -> list[DomNode]:
            """A layout may split the text among several elements, which then share a class."""
            totals: Counter[str] = Counter()
            for node in nodes:
                totals[_first_class(node)] += prose(node)
            return [node for node in nodes if totals[_first_class(node)] > before[-1] * share]

        least = min(_SHORT_TEXT_CHARS, before[-1] / 4)
        large = (node for node in self._blocks if node.prose > least and prose(node) > least)
        bodies = leading_classes([n for n in large if n.role is ContentRole.BODY][:50], 1 / 4)
        suspects: list[DomNode] = []
        index = 1
        while index < len(self._nodes):
            node = self._nodes[index]
            index += 1
            if not node.text or node in self.boilerplate:
                index = node.end + 1
            elif node.role >= ContentRole.CAPTION and not node.contains(self._headline):
                is_kept = keep_unrelated and node.role is ContentRole.UNRELATED and node.prose
                if not (is_kept or prose(node) > before[-1] / 2 or any(map(node.contains, bodies))):
                    suspects.append(node)
                    index = node.end + 1
        texts = [n for n in suspects if n.role is ContentRole.SUSPECT and n.prose > n.links * 4]
        kept = leading_classes(texts, 1 / 2)
        # A sidebar's widgets share a class too, but they do not follow the headline directly.
        start = self._headline.end if self._headline else 0
        if kept and before[kept[0].index] - before[start] > before[-1] / 5:
            kept = []
        return {inner for node in {*suspects} - {*kept} for inner in self._page.subtree(node)}

    def _text_follows_headline(self) -> bool:
        """An article begins at its headline, provided that some text follows it."""
        if not (headline := self._headline):
            return False
        blocks = [node for node in self._blocks if node.own_prose and node not in self.boilerplate]
        above = sum(node.own_prose for node in blocks if node.end < headline.index)
        below = sum(node.own_prose for node in blocks if node.index >= headline.index)
        return below > max(_SHORT_TEXT_CHARS, above / 2)

    def _other_articles(self) -> list[DomNode]:
        """If the headline's `article` has a full text, later `article` tags are other stories."""
        article = self._headline
        while article and article.tag != "article" and article.index:
            article = article.parent
        if not article or article.prose < _SHORT_TEXT_CHARS * 2:
            return []
        others: set[DomNode] = set()
        for node in self._nodes[article.end + 1 :]:
            if node.tag == "article" or node.parent in others:
                others.add(node)
        return list(others)

    def _is_teaser(self, node: DomNode) -> bool:
        """A teaser for another article is a few lines under a heading that is a link."""
        if not node.links or node.text > _SHORT_TEXT_CHARS or node.end - node.index > 40:
            return False
        return not node.contains(self._headline) and any(
            inner.tag in HEADING_TAGS and 0 < inner.own_text == inner.own_links
            for inner in self._nodes[node.index + 1 : node.end + 1]
        )

    def _weight(self, node: DomNode) -> float:
        weight = 1.3 if node.role is ContentRole.BODY else 1.1 if node.tag == "article" else 1
        headline = self._headline
        is_far = headline and not (node.index - _NEARBY_NODES <= headline.index <= node.end)
        return weight / 2 if is_far else weight

    def _innermost(self, node: DomNode) -> DomNode:
        """Descend into a child with nearly all the prose, unless its siblings continue the text."""
        prose = self.prose
        while node.role is not ContentRole.BODY:
            children = [child for child in self._page.children(node) if child.text]
            largest = max(children, key=lambda child: prose[child.index], default=None)
            if largest is None or largest.tag in _FRAGMENT_TAGS:
                break
            if prose[largest.index] < prose[node.index] * _DOMINANT_SHARE:
                break
            if self._is_left_open(node) and self._is_left_open(largest):
                break
            others = [n for n in children if n is not largest and n not in self.boilerplate]
            if sum(other.tag == "p" and other.prose > 30 for other in others) > 1:
                break
            name = attribute(largest.element, "class")
            if any(self._continues_text(other, largest, name) for other in others):
                break
            node = largest
        return node

    def _is_left_open(self, node: DomNode) -> bool:
        """If a template forgets an end tag, each block ends up inside the one before it."""
        last = max(self._page.children(node), key=lambda child: child.index, default=None)
        if last is None or last.tag != node.tag or _first_class(last) != _first_class(node):
            return False
        return self.prose[node.index] > self.prose[last.index] > 0

    def _continues_text(self, sibling: DomNode, text: DomNode, text_class: str) -> bool:
        if sibling.has & (CODE | TABLE_HEADER) and sibling.links < sibling.text / 2:
            return True
        if sibling.tag == "figure" and sibling.index > text.index:
            return True
        if not self.prose[sibling.index]:
            return False
        is_alike = text_class == attribute(sibling.element, "class") and sibling.tag == text.tag
        return is_alike and bool(text_class or text.tag == "section")


def _first_class(node: DomNode) -> str:
    return attribute(node.element, "class").strip().partition(" ")[0] or node.tag
