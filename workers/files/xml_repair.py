"""Makes a malformed XML feed well-formed, so that a fault in one entry cannot affect another.

libxml2's own recovery lets each end tag close the innermost element, whatever its name. After an
unclosed `<br>`, everything that follows is then nested too deeply, until the parser gives up.
"""

import re
from collections import Counter
from typing import NamedTuple

_NAME = r"[A-Za-z_][\w.-]{0,200}+(?::[A-Za-z_][\w.-]{0,200}+)?"
# A quoted value never extends past the start of another tag, which keeps the time linear.
_QUOTED = r""""(?:[^"<]++|<(?![\w/])){0,1000}"|'(?:[^'<]++|<(?![\w/])){0,1000}'"""
_TOKEN = re.compile(
    rf"<(?P<slash>/?)(?P<name>{_NAME})"
    rf"(?P<attributes>[\s/](?:[^<>=]++|(?>=\s*+(?:{_QUOTED})|=)){{0,10000}})?>"
    r"|(?P<section><!\[CDATA\[|<!--)|<[?!][^<>]*+>",
    re.ASCII,
)
_ATTRIBUTE = re.compile(rf"(?<![\w.:-])({_NAME})\s*+=\s*+({_QUOTED}|\S++)", re.ASCII)
_SECTION_ENDS = {"<![CDATA[": "]]>", "<!--": "-->"}
_ENTRIES = ("item", "entry")
_CONTAINERS = ("rss", "rdf", "feed", "channel")


class _OpenElement(NamedTuple):
    name: str
    position: int  # This is the index of its start tag in the output.


def repair_feed(text: str) -> tuple[str, bool]:
    """Return the repaired XML, and whether the text ended in an unfinished entry, now removed."""
    writer, at = _BalancedWriter(), 0
    last_ends = {start: text.rfind(end) for start, end in _SECTION_ENDS.items()}
    while token := _TOKEN.search(text, at):
        writer.text(text[at : token.start()])
        at = token.end()
        slash, name, attributes, section = token.groups("")
        if slash:
            writer.end_tag(name)
        elif name:
            writer.start_tag(name, attributes)
        elif section and last_ends[section] >= at:
            at = text.index(_SECTION_ENDS[section], at) + len(_SECTION_ENDS[section])
            if section != "<!--":
                writer.cdata(text[token.start() : at])
    return writer.finish()


class _BalancedWriter:
    """Writes XML in which every start tag has its end tag."""

    def __init__(self) -> None:
        self._output: list[str] = []
        self._stack: list[_OpenElement] = []
        self._open_names: Counter[str] = Counter()
        self._last_entry = -1  # This is the position of the latest entry's start tag.
        self._root_ended = False

    def text(self, text: str) -> None:
        if text and self._stack:
            self._output.append(text.replace("<", "&lt;").replace(">", "&gt;"))

    def cdata(self, section: str) -> None:
        if self._stack:
            self._output.append(section)

    def start_tag(self, name: str, attributes: str) -> None:
        tag = f"<{name}{_quote_attributes(attributes.removesuffix('/')) if attributes else ''}"
        if attributes.endswith("/"):
            self._output.append(tag + "/>")
            return
        if _local_name(name) in _ENTRIES:
            self._last_entry, self._root_ended = len(self._output), False
        self._stack.append(_OpenElement(name, len(self._output)))
        self._open_names[name.lower()] += 1
        self._output.append(tag + ">")

    def end_tag(self, name: str) -> None:
        key = name.lower()
        if not self._open_names[key]:
            return
        if self._open_names[key] == 1 and self._stack[0].name.lower() == key:
            # The root stays open, because this tag may only be quoted in an entry's text.
            self._root_ended = True
            return
        unclosed = []
        while (element := self._stack.pop()).name.lower() != key:
            self._open_names[element.name.lower()] -= 1
            unclosed.append(element)
        self._open_names[key] -= 1
        if unclosed:
            self._close(unclosed, are_fields=_local_name(name) in _ENTRIES + _CONTAINERS)
        self._output.append(f"</{element.name}>")

    def finish(self) -> tuple[str, bool]:
        stack = self._stack
        unfinished = not self._root_ended and any(e.position == self._last_entry for e in stack)
        if unfinished:
            del self._output[self._last_entry :]
            stack = [element for element in stack if element.position < self._last_entry]
        self._close(stack[::-1], are_fields=True)
        return "".join(self._output), unfinished

    def _close(self, unclosed: list[_OpenElement], *, are_fields: bool) -> None:
        """End elements that have no end tag. They are listed innermost first."""
        output, next_entry = self._output, None
        for name, position in unclosed:
            local_name, end_tag = _local_name(name), f"</{name}>"
            if local_name in _ENTRIES and next_entry is not None:
                output[next_entry] = end_tag + output[next_entry]
                next_entry = position
            elif local_name in _ENTRIES + _CONTAINERS:
                output.append(end_tag)
                next_entry = position if local_name in _ENTRIES else None
            else:
                # A field such as <title> keeps the text that follows it. An HTML tag becomes empty.
                following = output[position + 1] if position + 1 < len(output) else "<"
                has_text = not following.startswith("<") or following.startswith("<![CDATA[")
                output[position + (are_fields and has_text)] += end_tag


def _local_name(name: str) -> str:
    return name.rpartition(":")[2].lower()


def _quote_attributes(attributes: str) -> str:
    """HTML allows attributes that are unquoted, repeated or without a value, and XML does not."""
    values = {
        name: value.strip("\"'").replace('"', "&quot;").replace("<", "&lt;")
        for name, value in _ATTRIBUTE.findall(attributes)
    }
    return "".join(f' {name}="{value}"' for name, value in values.items())
