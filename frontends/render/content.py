"""Renders an article's stored HTML for one caller, as HTML, Markdown or plain text."""

import re
from html import escape, unescape

from turbohtml import Document, Element, Markdown, Text, parse

from unfurld.frontends.render.view import RecordView

_IMAGE_SRC = re.compile(r'(?<=<img src=")[^"]+')  # The sanitiser always writes this form.
# Filling in cells runs on the event loop, so an article may have only this many checked or added.
_MAX_GRID_CELLS = 5000
_MARKDOWN = Markdown(
    tables=Markdown.Tables(cell_blocks="text"),
    inline=Markdown.Inline(sup="^"),  # This is Pandoc's syntax. Without it, 10² would read as 102.
)


def article_content(view: RecordView) -> str | None:
    if not (html := view.article.content):
        return None
    if view.options.content_format == "text":
        return _to_text(html)
    if view.options.images:
        html = _IMAGE_SRC.sub(lambda src: escape(view.image_url(unescape(src[0]), False)), html)
    return _to_markdown(html) if view.options.content_format == "markdown" else html


def _to_text(html: str) -> str:
    document = _parse_for_conversion(html)
    for formula in document.select("math"):
        formula.replace_with(Text(_formula_source(formula)))
    return document.to_text()


def _to_markdown(html: str) -> str:
    document = _parse_for_conversion(html)
    # This is GitHub's syntax for formulas. It uses code, so any other renderer shows them as text.
    for formula in document.select("math"):
        code = Element("code", children=[Text(_formula_source(formula))])
        if formula.attr("display") == "block":
            code.attrs["class"] = "language-math"
            formula.replace_with(Element("pre", children=[code]))
        else:
            formula.replace_with(Text("$"), code, Text("$"))
    return document.to_markdown(_MARKDOWN)


def _parse_for_conversion(html: str) -> Document:
    """Neither format has ruby or merged cells, so this rewrites them in forms that both have."""
    document = parse(html)
    for reading in document.select("rt"):
        reading.replace_with(Text(f"({reading.text})"))
    cells_left = _MAX_GRID_CELLS
    for table in document.select("table"):
        rows = table.select(":scope > * > tr")
        cells_left -= _split_merged_cells(rows, cells_left)
        if cells_left <= 0:
            break
    return document


def _split_merged_cells(rows: list[Element], limit: int) -> int:
    """Add empty cells until every row has one for each column, and return the number of cells.

    This stops at `limit` cells. Markdown then keeps the table as HTML, if it is still uneven.
    """
    covered: set[tuple[int, int]] = set()  # These are the (row, column) places that are taken.
    widths = []
    for y, row in enumerate(rows):
        x = 0
        for cell in row.select(":scope > *"):
            while (y, x) in covered:
                cell.insert_before(Element("td"))
                x += 1
            width, height = _take_span(cell, "colspan"), _take_span(cell, "rowspan")
            if len(covered) + width * height > limit:
                return limit
            covered.update(
                (y + down, x + right) for down in range(height) for right in range(width)
            )
            x += 1
        widths.append(x)
    columns = max((x + 1 for _, x in covered), default=0)
    if columns * len(rows) > limit:
        return limit
    for row, width in zip(rows, widths, strict=True):
        row.extend([Element("td") for _ in range(columns - width)])
    return max(len(covered), columns * len(rows), 1)


def _take_span(cell: Element, name: str) -> int:
    """The extractor stores a span only if it is a small positive number."""
    return int(str(cell.attrs.pop(name, 1)))


def _formula_source(formula: Element) -> str:
    return formula.attr("alttext") or formula.text
