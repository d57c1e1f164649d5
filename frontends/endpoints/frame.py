"""`/1/frame`: an embed in a page of its own, away from the caller's origin and the API's."""

from unfurld.errors import Cause, Failure
from unfurld.frontends.access.api_keys import ApiKeyAuth
from unfurld.frontends.endpoints.embeds import EmbedEndpoints
from unfurld.frontends.render.view import FRAME_SANDBOX
from unfurld.frontends.web.query import parse_int
from unfurld.frontends.web.reply import Reply, seconds_until
from unfurld.frontends.web.request import Request

_PAGE = (
    '<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    '<title>Embed</title><base target="_blank"><style>html,body{height:100%;margin:0}'
    "body>iframe,body>video{display:block;width:100%;height:100%;border:0}</style><body>"
)
_HEADERS = {"Content-Security-Policy": f"sandbox {FRAME_SANDBOX}"}


async def frame(request: Request, gate: ApiKeyAuth, embeds: EmbedEndpoints) -> Reply:
    if not gate.origins.in_frame_origin(request):
        raise Failure(Cause.NO_ROUTE, "Frames are served only from the host of api.frame_url")
    # Never by key: the embed's own script could read it from the address.
    gate.admit_signed(request)
    place = parse_int(request.arguments, "embed")
    view, answer = await embeds.one(request, "extract" if place else "oembed")
    if place:
        inside = answer.record.article.embeds if answer.record.article else []
        embed = view.present(inside[place - 1]) if place <= len(inside) else None
    else:
        embed = view.media()
    if embed is None or not embed.html:
        raise Failure(Cause.NOT_FOUND, "The page no longer has this embed")
    return Reply(
        (_PAGE + embed.html).encode(),
        "text/html; charset=utf-8",
        max_age=seconds_until(answer.fresh_until),
        source=answer.source,
        headers=_HEADERS,
    )
