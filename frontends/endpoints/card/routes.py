"""The routes of `/embed.js`, and of the sandboxed page in which a card loads its player."""

from functools import partial
from importlib.resources import files

import msgspec

from unfurld.errors import Cause, Failure
from unfurld.frontends.access.api_keys import ApiKeyAuth
from unfurld.frontends.access.origin_policy import CORS_IS_OFF
from unfurld.frontends.endpoints.card.page import PLAYER_SCRIPT
from unfurld.frontends.endpoints.embed_page import embed_page
from unfurld.frontends.endpoints.embeds import EmbedEndpoints
from unfurld.frontends.render.card import template
from unfurld.frontends.render.card.content import PLAYER_PATH
from unfurld.frontends.render.embeds import main_embed
from unfurld.frontends.router import Route
from unfurld.frontends.web.reply import Reply
from unfurld.frontends.web.request import Request
from unfurld.settings.api import ApiSettings

_JAVASCRIPT = "text/javascript; charset=utf-8"
_SCRIPT_MAX_AGE_SECONDS = 3600
_SCRIPT_SPEC = {
    "get": {
        "summary": "The script that defines the <unfurld-card> element",
        "responses": {"200": {"description": "The script", "content": {"text/javascript": {}}}},
    }
}
_PLAYER_PAGE_HEAD = (
    '<meta name="color-scheme" content="light dark"><title>Player</title><base target="_blank">'
    "<style>body{margin:0;font:14px/20px system-ui,sans-serif}"
    "body>:is(video,audio){display:block;width:100%;height:100vh}</style>"
)
# Without allow-same-origin the page has an opaque origin, even if it is opened outside a card.
_PLAYER_HEADERS = {
    "Content-Security-Policy": f"sandbox {template.PLAYER_SANDBOX}",
    "Referrer-Policy": "strict-origin",
}


def card_routes(
    settings: ApiSettings, auth: ApiKeyAuth, embeds: EmbedEndpoints
) -> dict[str, Route]:
    script = _embed_script(settings, auth.origins.cors)

    def embed_script(_: Request) -> Reply:
        return Reply(script, _JAVASCRIPT, max_age=_SCRIPT_MAX_AGE_SECONDS, public=True)

    return {
        "/embed.js": Route(embed_script, needs_key=False, spec=_SCRIPT_SPEC),
        PLAYER_PATH: Route(partial(_player_page, auth, embeds), needs_key=False),
    }


def _embed_script(settings: ApiSettings, cors: bool) -> bytes:
    """The braces keep the script's names out of the global scope of the page that loads it."""
    constants = {
        "maxBatchUrls": settings.max_batch_urls,
        "corsAdvice": None if cors else CORS_IS_OFF,
        "width": template.DEFAULT_WIDTH,
        "textHeight": template.TEXT_HEIGHT,
        "pictureRatio": template.PICTURE_RATIO,
    }
    start = f'"use strict";\n{{\nconst SETTINGS = {msgspec.json.encode(constants).decode()};'
    element = (files(__package__) / "static" / "element.js").read_text("utf-8")
    return "\n".join([start, PLAYER_SCRIPT, element, "}"]).encode()


async def _player_page(auth: ApiKeyAuth, embeds: EmbedEndpoints, request: Request) -> Reply:
    # An API key is not accepted, because the embed's script could read it from the page's URL.
    auth.authorise_signed(request)
    view = await embeds.resolve_one(request, "oembed")
    embed = main_embed(view)
    if embed is None or not embed.html:
        raise Failure(Cause.NOT_FOUND, "The page no longer has a player")
    return embed_page(view, head=_PLAYER_PAGE_HEAD, body=embed.html, headers=_PLAYER_HEADERS)
