"""The HTML page of `/1/card`, which is made to fill an iframe."""

import hashlib
import re
from base64 import b64encode
from collections.abc import Mapping
from html import escape
from importlib.resources import files
from typing import Any

from unfurld.errors import Cause, Failure
from unfurld.frontends.render.card.template import TEXT_HEIGHT
from unfurld.frontends.web.formats import Format
from unfurld.frontends.web.reply import HTML, Reply

_STATIC = files(__package__) / "static"
PLAYER_SCRIPT = (_STATIC / "player.js").read_text("utf-8")

_STYLE = f":root {{ --text-height: {TEXT_HEIGHT}px; }}" + (_STATIC / "page.css").read_text("utf-8")
_SCRIPT = f'{PLAYER_SCRIPT}document.querySelectorAll("article").forEach(enablePlayButton);'
_SCRIPT_HASH = b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
_HEADERS = {
    # Images are not limited to 'self', because `api.public_url` may name a CDN.
    "Content-Security-Policy": f"default-src 'none'; script-src 'sha256-{_SCRIPT_HASH}'; "
    "style-src 'unsafe-inline'; img-src http: https:; frame-src http: https:; "
    "base-uri 'none'; form-action 'none'",
    # The page's own address may hold the API key, so a Referer must give only its origin.
    "Referrer-Policy": "strict-origin",
    # Browsers otherwise look up the host of the card's link before anyone clicks it.
    "X-DNS-Prefetch-Control": "off",
}
_WEB_URL = re.compile(r"https?://", re.IGNORECASE)


class CardPageFormat(Format, frozen=True):
    """Encodes a card or an error as a whole HTML page, unless the caller asks for JSON."""

    @classmethod
    def choose(cls, name: str, callback: str) -> Format:
        return Format(callback=callback) if name else cls()

    def error_fields(self, failure: Failure, url: str | None) -> dict[str, Any]:
        """The page must not link to a URL that is on a blocklist."""
        return super().error_fields(failure, None if failure.cause.is_unsafe else url)

    def join(self, objects: list[bytes]) -> bytes:
        raise Failure(Cause.BAD_REQUEST, "A page shows one url=. For a batch, add format=json")

    def encode(self, fields: Mapping[str, Any]) -> bytes:
        body = fields.get("html") or _plain_link(fields.get("url", ""), fields["error_message"])
        return (
            '<!doctype html><html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width,initial-scale=1">'
            f'<meta name="robots" content="noindex"><title>{escape(fields.get("title", "Link"))}'
            f"</title><style>{_STYLE}</style><main>{body}</main><script>{_SCRIPT}</script></html>"
        ).encode()

    def wrap(self, reply: Reply) -> Reply:
        reply.content_type, reply.headers = HTML, {**(reply.headers or {}), **_HEADERS}
        return reply


def _plain_link(url: str, message: str) -> str:
    link = text = escape(url)
    if _WEB_URL.match(url):
        link = f'<a href="{text}" target="_blank" rel="noopener noreferrer">{text}</a>'
    return f'<p id="failure">{link}<small>{escape(message)}</small></p>'
