"""Finds the article in a page: the element with the most prose and the least of anything else."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from unfurld.workers.extract.article_header import WholePage
from unfurld.workers.extract.authors import BY
from unfurld.workers.extract.dates import parse_date
from unfurld.workers.extract.outline import HEADINGS, INLINE, Box, Role, outline
from unfurld.workers.extract.page import Element, shown_text

# What a character costs an element, where one of prose earns it 1.
_LINK_COST, _CLUTTER_COST = 0.6, 0.2
_NEARLY_ALL = 0.8
_FEW_LINES = 400  # Characters.
_NEARBY = 300  # Elements.
_PARTS = frozenset("p ul ol a table tbody tr blockquote pre".split())  # Never a whole article.
_SIGNPOST = re.compile(
    r"\W*+(?:(?:read (?:more|also|next)|see also|also read|related(?: \w+)?|more|tags?"
    r"|lesen sie auch|mehr (?:zum thema|dazu|themen)|auch interessant|(?:à )?lire aussi"
    r"|lee también|(?:czytaj|zobacz) (?:też|także)|(?:photo|image|foto|bild)s?(?: credits?)?"
    r"|cr[ée]dits?(?: photos?)?) ?:"
    r"|(?:advert(?:isement)?|anzeige|werbung|publicité|publicidad|reklama|weiterlesen|read more"
    r"|share(?: this\b.{0,12})?|teilen)\W*$)|©",
    re.IGNORECASE,
)
_SENTENCE_ENDS = tuple('.!?”"»。')


class Body(NamedTuple):
    element: Element
    prose: int  # Roughly its characters of running text.


def find_body(page: WholePage) -> Body | None:
    """Return the article, with its clutter taken out. This takes the page apart."""
    search = _Search(page)
    if (box := search.richest()) is None:
        return None
    article = page.root.makeelement("div")
    parts = [*search.standfirst(box), box]
    for unwanted in list(search.unwanted(box)):
        unwanted.element.clear(keep_tail=True)
    for part in parts:
        part.element.tail = None
        article.append(part.element)
    return Body(article, sum(part.prose for part in parts))


class _Search:
    def __init__(self, page: WholePage) -> None:
        headline = page.headline
        self._boxes = outline(page)
        self._title = next((box for box in self._boxes if box.element is headline), None)
        self._clutter = self._named_clutter()
        self._clutter.update(self._above_title(), self._other_articles())
        self._prose = [0] * len(self._boxes)  # Of each box, less its clutter.

    def richest(self) -> Box | None:
        scores, prose = [0.0] * len(self._boxes), self._prose
        best, best_worth = None, 0.0
        for box in self._boxes[:0:-1]:  # Children first.
            at = box.place
            if box in self._clutter:
                scores[at] -= min(box.own, _FEW_LINES / 2) * _CLUTTER_COST
            elif box.tag == "a" and box.linked:
                scores[at], prose[at] = -box.linked * _LINK_COST, 0
            else:
                scores[at] += box.own_prose or -box.own_linked * _LINK_COST
                prose[at] += box.own_prose
            if prose[at] and self._is_teaser(box):
                self._clutter.update(self._boxes[at : box.end + 1])
                scores[at], prose[at] = min(scores[at], 0), 0
            scores[box.parent.place] += scores[at]
            prose[box.parent.place] += prose[at]
            if prose[at] and box.tag != "p":
                worth = scores[at] * self._favour(box)
                if worth > best_worth:
                    best, best_worth = box, worth
        return best and self._innermost(best)

    def standfirst(self, body: Box) -> list[Box]:
        """The summary that stands between the headline and the body."""
        between = self._boxes[self._title.end + 1 : body.place] if self._title else []
        return [
            box
            for box in between[:_NEARBY]
            if box.own == box.text > 80 + box.own_linked
            and box.own_linked < box.own * 0.3
            and box not in self._clutter
            and box.tag != "li"
            and box.parent.tag != "a"
            and not box.holds(body)
        ][:2]

    def unwanted(self, body: Box) -> Iterator[Box]:
        labels: list[Box] = []  # Headings and short lines that have had no text under them yet.
        has_begun = False
        at = body.place + 1
        while at <= body.end:
            box = self._boxes[at]
            at += 1
            if box in self._clutter or box is self._title or self._leads_away(box):
                yield box
                at = box.end + 1
                if labels and box.linked > 20 and box.role is not Role.FURNITURE:
                    yield labels.pop()
            elif box.own:
                line = shown_text(box.element) if box.own == box.text and box.own < 200 else ""
                if _SIGNPOST.match(line) or (not has_begun and _is_preamble(line)):
                    yield box
                elif _is_label(box, line):
                    labels.append(box)
                else:
                    labels, has_begun = [], True
        yield from labels

    def _named_clutter(self) -> set[Box]:
        """Names mislead, so whatever holds the headline or most of the prose is not clutter."""
        all_prose = self._boxes[0].prose
        bodies = [box for box in self._boxes if box.role is Role.BODY and box.prose > all_prose / 4]
        clutter: set[Box] = set()
        for box in self._boxes:
            if box.parent in clutter:
                clutter.add(box)
            elif box.role >= Role.FURNITURE and not box.holds(self._title):
                matters = box.prose > all_prose / 2 or any(map(box.holds, bodies[:20]))
                if not matters or (box.role is Role.OTHERS and all_prose > 100):
                    clutter.add(box)
        return clutter

    def _above_title(self) -> list[Box]:
        """An article begins at its headline, provided that some text follows it."""
        if not (title := self._title):
            return []
        below = (box.own_prose for box in self._boxes[title.place :] if box not in self._clutter)
        above = [box for box in self._boxes[: title.place] if box.end < title.place]
        enough = max(
            _FEW_LINES, sum(box.own_prose for box in above if box not in self._clutter) / 2
        )
        return above if sum(below) > enough else []

    def _other_articles(self) -> list[Box]:
        """Once the headline's own `article` has a full text, those after it are other stories."""
        home = self._title
        while home and home.tag != "article" and home.place:
            home = home.parent
        if not home or home.prose < _FEW_LINES * 2:
            return []
        others: set[Box] = set()
        for box in self._boxes[home.end + 1 :]:
            if box.tag == "article" or box.parent in others:
                others.add(box)
        return list(others)

    def _is_teaser(self, box: Box) -> bool:
        """A few lines under a heading that is a link."""
        if not box.linked or box.text > _FEW_LINES or box.end - box.place > 40:
            return False
        return not box.holds(self._title) and any(
            inner.tag in HEADINGS
            and inner.own
            and (inner.own_linked == inner.own or inner.parent.tag == "a")
            for inner in self._boxes[box.place + 1 : box.end + 1]
        )

    def _favour(self, box: Box) -> float:
        favour = 1.3 if box.role is Role.BODY else 1.1 if box.tag == "article" else 1
        title = self._title
        is_far = title and (box.end < title.place or box.place > title.place + _NEARBY)
        return favour / 2 if is_far else favour

    def _innermost(self, box: Box) -> Box:
        """Step into a child with nearly all of the prose, unless the rest is more of the same."""
        prose = self._prose
        while children := [child for child in self._children(box) if prose[child.place]]:
            richest = max(children, key=lambda child: prose[child.place])
            kind = richest.element.get("class")
            if (
                richest.tag in _PARTS
                or prose[richest.place] < prose[box.place] * _NEARLY_ALL
                or (kind and sum(child.element.get("class") == kind for child in children) > 1)
            ):
                break
            box = richest
        return box

    def _children(self, box: Box) -> Iterator[Box]:
        at = box.place + 1
        while at <= box.end:
            yield self._boxes[at]
            at = self._boxes[at].end + 1

    def _leads_away(self, box: Box) -> bool:
        """A block that is mostly links. Items and cells are judged with their list or table."""
        return (
            box.linked > box.text * 0.6
            and self._prose[box.place] < 100
            and box.tag not in INLINE
            and box.tag not in ("li", "td", "tr")
        )


def _is_preamble(line: str) -> bool:
    """A byline or a date."""
    is_short = 0 < len(line) < 100 and not line.endswith(_SENTENCE_ENDS)
    return is_short and bool(BY.match(line) or parse_date(line, day_first=True))


def _is_label(box: Box, line: str) -> bool:
    if box.tag in HEADINGS or (line.endswith(":") and len(line) < 60):
        return True
    is_scrap = 0 < len(line) < 40 and not line.endswith(_SENTENCE_ENDS)
    return is_scrap and box.tag not in ("li", "td", "th", "dd", "dt", "pre")
