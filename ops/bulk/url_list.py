"""Reads the URLs from a list as people save it: one URL a line, a table, or bookmarks."""

import csv
import io
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from unfurld.errors import OperatorError

_DELIMITERS = "\t,;|"
# A header with one of these names marks the column of URLs. An earlier name takes precedence.
_COLUMN_NAMES = "url urls uri link links href address website".split()
_LOOKS_LIKE_URL = re.compile(
    r"[a-z][a-z0-9+.-]*://.*|(?:[\w-]+\.)+(?:[^\W\d][\w-]+)(?::\d+)?(?:[/?#]\S*)?"
    r"|[\w.-]+:\d{2,5}/\S*|\d+(?:\.\d+){3}(?:[:/]\S*)?",
    re.IGNORECASE | re.DOTALL,
)
# A "#" before a delimiter is the name of a column. A list that was pasted may be in a code fence.
_COMMENT = re.compile(r"#(?![\t,;|])|```")
_HTML_START = re.compile(r"<(?:!doctype|html|meta|dl|ul)\b", re.IGNORECASE)
_JSON_OR_XML_START = re.compile(r'[\[{]\s*(?:["{]|$)|<\?xml')
_BOOKMARK = re.compile(r'<a\s[^<>]*?\bhref="([^"]*)"', re.IGNORECASE)
_MAX_LEADING_LINES = 20  # The header and any title must be among this many lines.
_SAMPLE_LINES = 5
_SIGNS_OF_A_TABLE = re.compile(r'[\t"]|[,;|] |[,;|]\w+://|[,;|]\S* \S')
_MAX_CELL_CHARS = 2**30  # An export may have a whole article in one cell.


class _Line(NamedTuple):
    number: int
    text: str


class _Column(NamedTuple):
    delimiter: str
    position: int


class _Layout(NamedTuple):
    skipped: int = 0  # This many lines come before the first row of data.
    column: _Column | None = None  # With None, each whole line is a URL.
    is_html: bool = False


def decoded_lines(file: io.BufferedReader) -> io.TextIOWrapper:
    """A byte that is not UTF-8 is an error only if it turns out to be in a URL."""
    encoding = json.detect_encoding(file.peek(4)[:4])
    return io.TextIOWrapper(file, encoding, errors="replace")


def read_urls(
    texts: Iterable[str], column: str | None = None, warn: Callable[[str], None] = lambda _: None
) -> Iterator[str]:
    """`column` is a header's name or a number from 1. `warn` is told of what may be a mistake.

    Lines are read only as they are needed, so the list may come from a program that is still
    writing it.
    """
    csv.field_size_limit(_MAX_CELL_CHARS)
    # Two iterators let us look at the first lines to learn the layout, and then read them again.
    lines, ahead = itertools.tee(itertools.starmap(_Line, enumerate(texts, 1)))
    layout = _find_layout(filter(_has_content, ahead), column, warn)
    del ahead  # Otherwise every later line would be kept for it.
    lines = itertools.islice(lines, layout.skipped, None)
    if layout.is_html:
        urls = _bookmarks_of(lines)
    elif layout.column:
        urls = _cells_of(lines, layout.column)
    else:
        urls = (_Line(number, _unquoted(text)) for number, text in filter(_has_content, lines))
    number = 0
    for number, url in urls:
        if "\0" in url or "\N{REPLACEMENT CHARACTER}" in url:
            raise OperatorError(f"Line {number} of the list is not UTF-8 text; save it as UTF-8")
        yield url
    if not number:
        warn("The list has no URLs")


def _has_content(line: _Line) -> bool:
    text = _trimmed(line.text).strip(_DELIMITERS + ' "')
    return bool(text) and not _COMMENT.match(text)


def _trimmed(text: str) -> str:
    """Files that were joined have a byte order mark at the start of each."""
    return text.strip().strip("\ufeff\u200b").strip()


def _unquoted(text: str) -> str:
    text = _trimmed(text)
    return text[1:-1].replace('""', '"').strip() if text[0] == '"' == text[-1] else text


def _split(text: str, delimiter: str) -> list[str]:
    row = next(csv.reader([text.rstrip("\n")], delimiter=delimiter, skipinitialspace=True), [])
    return list(map(_trimmed, row))


def _bookmarks_of(lines: Iterator[_Line]) -> Iterator[_Line]:
    """Some exports leave "&" unescaped, so an HTML parser would turn "&copy=1" into a symbol."""
    for number, text in lines:
        for url in _BOOKMARK.findall(text):
            yield _Line(number, _trimmed(url.replace("&quot;", '"').replace("&amp;", "&")))


def _cells_of(lines: Iterator[_Line], column: _Column) -> Iterator[_Line]:
    """A row that lacks its URL gives an empty one, so that results stay in step with the rows."""
    row_lines: list[_Line] = []

    def texts() -> Iterator[str]:
        for line in lines:
            row_lines.append(line)
            yield line.text

    # Without `strict`, a quote that is never closed would hide all of the rows after it.
    rows = csv.reader(texts(), delimiter=column.delimiter, skipinitialspace=True, strict=True)
    while True:
        row_lines.clear()
        try:
            cells = list(map(_trimmed, next(rows)))
        except StopIteration:
            return
        except csv.Error as error:
            number = row_lines[0].number
            if len(row_lines) > 1:
                message = f"Line {number} of the list is not valid CSV: {error}"
                raise OperatorError(message) from None
            # Many programs do not escape quotes, as in a title that starts with a quoted word.
            cells = _split(row_lines[0].text, column.delimiter)
        is_comment = len(cells) == 1 and _COMMENT.match(cells[0])
        if any(cells) and not is_comment:
            url = cells[column.position] if column.position < len(cells) else ""
            yield _Line(row_lines[0].number, url)


def _find_layout(
    lines: Iterator[_Line], column: str | None, warn: Callable[[str], None]
) -> _Layout:
    """Read up to the header or the first URL."""
    is_named = bool(column and not column.isdecimal())
    names = [column.strip().casefold()] if column and is_named else _COLUMN_NAMES
    earlier: list[_Line] = []
    for line in itertools.islice(lines, _MAX_LEADING_LINES):
        if not earlier and _HTML_START.match(_trimmed(line.text)):
            return _Layout(is_html=True)
        if not earlier and _JSON_OR_XML_START.match(_trimmed(line.text)):
            raise OperatorError("The list is JSON or XML; convert it to one URL a line, or to CSV")
        if (is_named or not column) and (header := _as_header(line, names)):
            return header
        if not is_named and _has_url(line):
            for other in earlier:
                warn(f"Line {other.number} of the list has no URL, and is taken for a header")
            return _Layout(line.number - 1, _column_of_data(line, lines, column, earlier))
        earlier.append(line)
    if is_named and earlier:
        raise OperatorError(f"--column: the list has no column called {column!r}")
    return _Layout()  # No line looks like a URL, so each gets an error item that says why.


def _as_header(line: _Line, names: list[str]) -> _Layout | None:
    for delimiter, name in itertools.product(_DELIMITERS, names):
        cells = [cell.casefold() for cell in _split(line.text, delimiter)]
        if name in cells and not any(map(_is_url, cells)):
            column = _Column(delimiter, cells.index(name)) if len(cells) > 1 else None
            return _Layout(line.number, column)
    return None


def _is_url(cell: str) -> bool:
    return bool(_LOOKS_LIKE_URL.fullmatch(cell))


def _has_url(line: _Line) -> bool:
    return any(_is_url(cell) for each in _DELIMITERS for cell in _split(line.text, each))


def _column_of_data(
    first: _Line, rest: Iterator[_Line], column: str | None, headers: list[_Line]
) -> _Column | None:
    """Choose the column from the first row of data, since no header has named one."""
    text = _trimmed(first.text)
    # Other cells may contain commas, but a header seldom does, so it shows the delimiter best.
    header = headers[-1].text if headers else ""
    delimiter = max(
        _DELIMITERS,
        key=lambda each: (
            each in text and each in header,
            each == "\t" and each in text,
            len(_split(text, each)),
        ),
    )
    cells = _split(first.text, delimiter)
    if column:
        if not 1 <= int(column) <= len(cells):
            raise OperatorError(f"--column: line {first.number} has columns 1 to {len(cells)}")
        return _Column(delimiter, int(column) - 1)
    if len(cells) == 1:
        return None
    if _is_url(cells[0]) and delimiter not in header and not _SIGNS_OF_A_TABLE.search(text):
        # A URL may contain the delimiter itself, but then the next lines seldom have as many.
        sample = list(itertools.islice(rest, _SAMPLE_LINES))
        if not sample or any(len(_split(line.text, delimiter)) != len(cells) for line in sample):
            return None
        raise OperatorError(
            f"The list may be a table, as each line has {delimiter!r}. If it is, add --column 1. "
            "If each whole line is a URL, add a first line that says: url"
        )
    found = [index for index, cell in enumerate(cells) if _is_url(cell)]
    found = [index for index in found if "://" in cells[index]] or found
    if len(found) != 1:
        raise OperatorError(
            f"Line {first.number} of the list has {len(found)} URLs; choose a column with --column"
        )
    return _Column(delimiter, found[0])
