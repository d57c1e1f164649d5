"""Embeds that depend on the caller's fragment, and so cannot be kept in the record."""

import re
from html import escape

from unfurld.frontends.render.embed_html import iframe_tag
from unfurld.records import Embed, Record
from unfurld.sites.catalogue import find_item
from unfurld.sites.source_files import select_lines

_WIDTH, _LINE_PIXELS, _PADDING_PIXELS = 640, 20, 12
_MAX_LINE_LENGTH = 500
# The styles are inline, because the embed must look right in a page that has none of ours.
_STYLE = (
    "box-sizing:border-box;margin:0;overflow:auto;text-align:left;white-space:pre;tab-size:4;"
    f"padding:{_PADDING_PIXELS}px;font:13px/{_LINE_PIXELS}px monospace;"
    f"color:#1f2328;background:#f6f8fa;max-width:{_WIDTH}px"
)
_NUMBER_STYLE = "color:#656d76;user-select:none"


def fragment_embed(record: Record, fragment: str) -> Embed | None:
    if record.card.source_files:
        return _code(*select_lines(record.card.source_files, fragment))
    item = find_item(record.url) if fragment else None
    player = item.form.from_fragment(item, fragment) if item and item.form.from_fragment else None
    if player is None:
        return None
    html = iframe_tag(player.src, player.width, player.height)
    return Embed(type=player.type, html=html, width=player.width, height=player.height)


def _code(first: int, lines: list[str]) -> Embed | None:
    if not lines:
        return None
    digits = len(str(first + len(lines) - 1))
    rows = "\n".join(
        f'<span style="{_NUMBER_STYLE}">{number:>{digits}}  </span>{_escape(line)}'
        for number, line in enumerate(lines, first)
    )
    return Embed(
        type="rich",
        html=f'<pre class="unfurld-code" style="{_STYLE}"><code>{rows}</code></pre>',
        width=_WIDTH,
        height=len(lines) * _LINE_PIXELS + 2 * _PADDING_PIXELS,
        fixed_height=True,
    )


def _escape(line: str) -> str:
    """Code such as `src=//host` must not look like an attribute, which `apply_options` rewrites."""
    return re.sub("=(?=//|http:)", "&#61;", escape(line[:_MAX_LINE_LENGTH]), flags=re.IGNORECASE)
