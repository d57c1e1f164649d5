"""Reads the URLs from a list as people save it: one URL a line, or a column of a table."""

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
    skipped: int  # This many of the leading lines are a title or a header.
    column: _Column | None = None  # With None, each whole line is a URL.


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
    leading: list[_Line] = []
    layout = _find_layout(filter(_has_content, ahead), leading, column, warn)
    del ahead  # Otherwise every later line would be kept for it.
    last_skipped = leading[layout.skipped - 1].number if layout.skipped else 0
    lines = itertools.islice(lines, last_skipped, None)
    if layout.column:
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


def _cells_of(lines: Iterator[_Line], column: _Column) -> Iterator[_Line]:
    """A row that lacks its URL gives an empty one, so that results stay in step with the rows."""
    number = 0

    def texts() -> Iterator[str]:
        nonlocal number
        for number, text in lines:  # noqa: B007 (The rows below are numbered by it.)
            yield text

    # Without `strict`, a quote that is never closed would hide all of the rows after it.
    rows = csv.reader(texts(), delimiter=column.delimiter, skipinitialspace=True, strict=True)
    try:
        for row in rows:
            cells = list(map(_trimmed, row))
            is_comment = len(cells) == 1 and _COMMENT.match(cells[0])
            if any(cells) and not is_comment:
                yield _Line(number, "".join(cells[column.position : column.position + 1]))
    except csv.Error as error:
        raise OperatorError(f"Line {number} of the list is not valid CSV: {error}") from None


def _find_layout(
    lines: Iterator[_Line], leading: list[_Line], column: str | None, warn: Callable[[str], None]
) -> _Layout:
    """Read up to the header or the first URL, and add the lines that were read to `leading`."""
    is_named = bool(column and not column.isdecimal())
    names = [column.strip().casefold()] if column and is_named else _COLUMN_NAMES
    for line in itertools.islice(lines, _MAX_LEADING_LINES):
        leading.append(line)
        if (is_named or not column) and (header := _as_header(line, names)):
            return header._replace(skipped=len(leading))
        if not is_named and _has_url(line):
            for other in leading[:-1]:
                warn(f"Line {other.number} of the list has no URL, and is taken for a header")
            return _Layout(len(leading) - 1, _column_of_data(line, lines, column, leading[:-1]))
    if is_named and leading:
        raise OperatorError(f"--column: the list has no column called {column!r}")
    return _Layout(0)  # No line looks like a URL, so each gets an error item that says why.


def _as_header(line: _Line, names: list[str]) -> _Layout | None:
    for delimiter, name in itertools.product(_DELIMITERS, names):
        cells = [cell.casefold() for cell in _split(line.text, delimiter)]
        if name in cells and not any(map(_is_url, cells)):
            return _Layout(0, _Column(delimiter, cells.index(name)) if len(cells) > 1 else None)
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
