"""Boilerplate removal: finds the element with the most prose and the least of anything else."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from unfurld.workers.extract.authors import BY_PREFIX
from unfurld.workers.extract.dates import parse_date
from unfurld.workers.extract.dom import (
    HEADING_TAGS,
    INLINE_TAGS,
    Element,
    attribute,
    visible_text,
)
from unfurld.workers.extract.headline_locator import ArticlePage
from unfurld.workers.extract.text_density import ContentRole, DomNode, measure_nodes

# Each character of prose scores 1. Each one in a link or in boilerplate costs this much.
_LINK_COST, _BOILERPLATE_COST = 0.6, 0.2
_DOMINANT_SHARE = 0.8
_SHORT_TEXT_CHARS = 400
_NEARBY_NODES = 300
# These tags are only ever part of an article.
_FRAGMENT_TAGS = frozenset("p ul ol a table tbody tr blockquote pre".split())
_BOILERPLATE_LINE = re.compile(
    r"\W*+(?:(?:read (?:more|also|next)|see also|also read|related(?: \w+)?|more|tags?"
    r"|lesen sie auch|mehr (?:zum thema|dazu|themen)|auch interessant|(?:à )?lire aussi"
    r"|lee también|(?:czytaj|zobacz) (?:też|także)|(?:photo|image|foto|bild)s?(?: credits?)?"
    r"|cr[ée]dits?(?: photos?)?) ?:"
    r"|(?:advert(?:isement)?|anzeige|werbung|publicité|publicidad|reklama|weiterlesen|read more"
    r"|share(?: this\b.{0,12})?|teilen)\W*$)|©",
    re.IGNORECASE,
)
_SENTENCE_ENDS = tuple('.!?”"»。')


class ArticleBody(NamedTuple):
    parts: list[Element]  # These are any summary paragraphs, and then the main text.
    prose: int  # This is the approximate length of its running text.


def find_body(page: ArticlePage) -> ArticleBody | None:
    """Return the article without its boilerplate. This modifies the page's tree."""
    finder = _BodyFinder(page)
    if (node := finder.best_node()) is None:
        return None
    parts = [*finder.summary(node), node]
    for unwanted in list(finder.removable(node)):
        _remove(unwanted)
    return ArticleBody([part.element for part in parts], sum(part.prose for part in parts))


def _remove(node: DomNode) -> None:
    """A block is only emptied, because it still separates the text before it from that after."""
    is_inline = node.tag in INLINE_TAGS and node.tag != "br"
    for unwanted in [node.element] if is_inline else list(node.element.iter(include_text=True)):
        unwanted.decompose(recursive=False)


class _BodyFinder:
    def __init__(self, page: ArticlePage) -> None:
        headline = page.headline
        nodes = measure_nodes(page)
        self._nodes = list(nodes.values())
        self._headline = nodes.get(headline.mem_id) if headline else None
        # The other nodes cannot affect the scores, so they are judged only if they are in the body.
        self._blocks = [node for node in self._nodes if node.text]
        self._boilerplate = self._boilerplate_by_class()
        self._boilerplate.update(self._above_headline(), self._other_articles())
        self._prose = [0] * len(self._nodes)  # These counts leave out boilerplate.

    def best_node(self) -> DomNode | None:
        scores, prose = [0.0] * len(self._nodes), self._prose
        best, best_score = None, 0.0
        for node in reversed(self._blocks):  # Children are scored before their parents.
            if not (index := node.index):
                break
            if node in self._boilerplate:
                scores[index] -= min(node.own_text, _SHORT_TEXT_CHARS / 2) * _BOILERPLATE_COST
            elif node.tag == "a" and node.links:
                scores[index], prose[index] = -node.links * _LINK_COST, 0
            else:
                scores[index] += node.own_prose or -node.own_links * _LINK_COST
                prose[index] += node.own_prose
            if prose[index] and self._is_teaser(node):
                self._boilerplate.update(self._nodes[index : node.end + 1])
                scores[index], prose[index] = min(scores[index], 0), 0
            scores[node.parent.index] += scores[index]
            prose[node.parent.index] += prose[index]
            if prose[index] and node.tag != "p":
                score = scores[index] * self._weight(node)
                if score > best_score:
                    best, best_score = node, score
        return best and self._innermost(best)

    def summary(self, body: DomNode) -> list[DomNode]:
        """Return the summary paragraphs between the headline and the body."""
        between = self._nodes[self._headline.end + 1 : body.index] if self._headline else []
        return [
            node
            for node in between[:_NEARBY_NODES]
            if node.own_text == node.text > 80 + node.own_links
            and node.own_links < node.own_text * 0.3
            and node not in self._boilerplate
            and node.tag != "li"
            and node.parent.tag != "a"
            and not node.contains(body)
        ][:2]

    def removable(self, body: DomNode) -> Iterator[DomNode]:
        labels: list[DomNode] = []  # These headings and labels have no text under them yet.
        text_started = False
        index = body.index + 1
        while index <= body.end:
            node = self._nodes[index]
            index += 1
            if self._is_boilerplate(node) or node is self._headline or self._is_mostly_links(node):
                yield node
                index = node.end + 1
                if labels and node.links > 20 and node.role is not ContentRole.BOILERPLATE:
                    yield labels.pop()
            elif node.own_text:
                line = visible_text(node.element) if node.own_text == node.text < 200 else ""
                if _BOILERPLATE_LINE.match(line) or (not text_started and _is_byline_or_date(line)):
                    yield node
                elif _is_label(node, line):
                    labels.append(node)
                else:
                    labels, text_started = [], True
        yield from labels

    def _is_boilerplate(self, node: DomNode) -> bool:
        if node in self._boilerplate:
            return True
        is_unjudged = not node.text and not node.contains(self._headline)
        return is_unjudged and node.role >= ContentRole.BOILERPLATE

    def _boilerplate_by_class(self) -> set[DomNode]:
        """Classes can mislead, so a node with the headline or most of the prose is kept."""
        all_prose = self._nodes[0].prose
        large = (node for node in self._blocks if node.prose > all_prose / 4)
        bodies = [node for node in large if node.role is ContentRole.BODY]
        boilerplate: set[DomNode] = set()
        for node in self._blocks:
            if node.parent in boilerplate:
                boilerplate.add(node)
            elif node.role >= ContentRole.BOILERPLATE and not node.contains(self._headline):
                is_content = node.prose > all_prose / 2 or any(map(node.contains, bodies[:20]))
                if not is_content or (node.role is ContentRole.UNRELATED and all_prose > 100):
                    boilerplate.add(node)
        return boilerplate

    def _above_headline(self) -> list[DomNode]:
        """An article begins at its headline, provided that some text follows it."""
        if not (headline := self._headline):
            return []
        above = [node for node in self._nodes[: headline.index] if node.end < headline.index]
        prose_above, prose_below = (
            sum(node.own_prose for node in nodes if node not in self._boilerplate)
            for nodes in (above, self._nodes[headline.index :])
        )
        return above if prose_below > max(_SHORT_TEXT_CHARS, prose_above / 2) else []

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
            inner.tag in HEADING_TAGS
            and inner.own_text
            and (inner.own_links == inner.own_text or inner.parent.tag == "a")
            for inner in self._nodes[node.index + 1 : node.end + 1]
        )

    def _weight(self, node: DomNode) -> float:
        weight = 1.3 if node.role is ContentRole.BODY else 1.1 if node.tag == "article" else 1
        headline = self._headline
        is_far = headline and not (node.index - _NEARBY_NODES <= headline.index <= node.end)
        return weight / 2 if is_far else weight

    def _innermost(self, node: DomNode) -> DomNode:
        """Descend into a child with nearly all the prose, unless a sibling shares its class."""
        prose = self._prose
        while children := [child for child in self._children(node) if prose[child.index]]:
            largest = max(children, key=lambda child: prose[child.index])
            name = attribute(largest.element, "class")
            names = [attribute(child.element, "class") for child in children]
            repeats = name and names.count(name) > 1
            is_dominant = prose[largest.index] >= prose[node.index] * _DOMINANT_SHARE
            if largest.tag in _FRAGMENT_TAGS or repeats or not is_dominant:
                break
            node = largest
        return node

    def _children(self, node: DomNode) -> Iterator[DomNode]:
        index = node.index + 1
        while index <= node.end:
            yield self._nodes[index]
            index = self._nodes[index].end + 1

    def _is_mostly_links(self, node: DomNode) -> bool:
        """List items and table cells are excluded, because they are judged with their parent."""
        return (
            node.links > node.text * 0.6
            and self._prose[node.index] < 100
            and node.tag not in INLINE_TAGS
            and node.tag not in ("li", "td", "tr")
        )


def _is_byline_or_date(line: str) -> bool:
    is_short = 0 < len(line) < 100 and not line.endswith(_SENTENCE_ENDS)
    return is_short and bool(BY_PREFIX.match(line) or parse_date(line, day_first=True))


def _is_label(node: DomNode, line: str) -> bool:
    if node.tag in HEADING_TAGS or (line.endswith(":") and len(line) < 60):
        return True
    is_fragment = 0 < len(line) < 40 and not line.endswith(_SENTENCE_ENDS)
    return is_fragment and node.tag not in ("li", "td", "th", "dd", "dt", "pre")
