"""Recognises a page that is nothing but one question, such as whether the visitor is an adult.

The same question on top of real content is a mere banner, and that page is an ordinary one.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from unfurld.workers.extract.body_kinds.interstitials.evidence import Evidence, markup_names
from unfurld.workers.extract.body_kinds.outline import SHORT, TINY, Line, Outline, is_inside
from unfurld.workers.extract.body_kinds.shells import has_mount_point
from unfurld.workers.extract.dom import Element, ancestors, attribute, has_match

_MAX_LABEL_CHARS = 60
_MAX_SMALL_PRINT_CHARS = 100
_MAX_ANSWERS, _MAX_LINKS = 5, 10


@dataclass(frozen=True)
class Question:
    """Each pattern is searched for in lower-case text."""

    topic: re.Pattern[str]  # These are words of the question, in many languages.
    labels: re.Pattern[str]  # These are labels of the buttons that answer it.
    names: re.Pattern[str]  # These are ids, classes and form actions of its markup.

    def answers(self, outline: Outline) -> Iterator[Element]:
        """Yield the controls that seem to answer the question."""
        for control in (*outline.buttons[:50], *outline.links[:100]):
            label = " ".join(f"{attribute(control, 'value')} {control.text}".lower().split())
            by_label = len(label) < _MAX_LABEL_CHARS and self.labels.search(label)
            if by_label or (control.tag != "a" and self._is_named(control)):
                yield control

    def fills_page(self, evidence: Evidence) -> bool:
        outline = evidence.outline
        if not evidence.text or len(evidence.text) > 2 * SHORT:
            return False
        # A form for a newsletter or an order asks for consent too, beside its other fields.
        if evidence.has_text_fields:
            return False
        answers = list(islice(self.answers(outline), _MAX_ANSWERS))
        if not (answers or evidence.is_posted_choice):
            return False
        has_topic = bool(self.topic.search(evidence.text))
        if has_topic and not answers:
            answers = outline.buttons  # Their labels may be in any language.
        for answer in answers:
            # Without words that we know, the markup must say what the question is about.
            if not (has_topic or self._is_named_question(evidence, answer)):
                continue
            for container in ancestors(answer, 8):
                lines = outline.lines_in(container)
                if any(map(self._is_about, lines) if has_topic else map(_is_not_link, lines)):
                    return self._is_alone(evidence, container, lines, has_topic)
        return False

    def _is_named(self, control: Element) -> bool:
        around = (tag for tag in ancestors(control, 3) if tag.tag not in ("body", "html"))
        return any(self.names.search(markup_names(tag)) for tag in (control, *around))

    def _is_named_question(self, evidence: Evidence, answer: Element) -> bool:
        """A lone button with such a name merely opens the settings on an ordinary page."""
        if evidence.is_posted_choice:
            return self._is_named(answer)
        around = (tag for tag in ancestors(answer, 3) if tag.tag not in ("body", "html"))
        named = (tag for tag in around if self.names.search(markup_names(tag)))
        return any(has_match(tag, "h1, h2") for tag in named)

    def _is_about(self, line: Line) -> bool:
        return _is_not_link(line) and bool(self.topic.search(line.text.lower()))

    def _is_alone(
        self, evidence: Evidence, container: Element, lines: list[Line], has_topic: bool
    ) -> bool:
        """Tell whether the page has no content besides the question in this container."""
        outline = evidence.outline
        prose = list(filter(_is_not_link, lines))
        if has_topic:
            unrelated = sum(len(line.text) for line in prose if not self._is_about(line))
            if unrelated > 2 * TINY or not any(map(self._is_about, prose[:2])):
                return False
        elif len(evidence.text) > 3 * TINY:
            return False
        if not all(is_inside(media, container) for media in outline.media):
            return False
        inside = {line.text for line in lines}
        rest = [line for line in filter(_is_not_link, outline.lines) if line.text not in inside]
        # The page's main heading must ask the question. Then there may be small print around it.
        heading = outline.heading if evidence.page.find_all("h1") else ""
        if heading in inside or (heading.endswith("?") and self.topic.search(heading.lower())):
            rest = [line for line in rest if not self._is_about(line)]
            has_other_heading = any(line.element.tag in ("h1", "h2") for line in rest)
            length = sum(len(line.text) for line in rest)
            return not has_other_heading and length < _MAX_SMALL_PRINT_CHARS
        # With no heading, this may be the banner of a page whose text is in its menus or scripts.
        return not rest and not has_mount_point(evidence.page) and len(outline.links) < _MAX_LINKS


def _is_not_link(line: Line) -> bool:
    return line.element.tag != "a"
