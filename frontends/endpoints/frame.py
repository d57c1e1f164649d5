"""The `/1/frame` endpoint. It serves an embed from a separate origin, to isolate its scripts."""

from unfurld.errors import Cause, Failure
from unfurld.frontends.access.api_keys import ApiKeyAuth
from unfurld.frontends.endpoints.embed_page import embed_page
from unfurld.frontends.endpoints.embeds import EmbedEndpoints
from unfurld.frontends.render.embeds import FRAME_SANDBOX, adapt, main_embed
from unfurld.frontends.web.query import parse_int
from unfurld.frontends.web.reply import Reply
from unfurld.frontends.web.request import Request

_PAGE_HEAD = (
    '<title>Embed</title><base target="_blank"><style>html,body{height:100%;margin:0}'
    "body>iframe,body>video{display:block;width:100%;height:100%;border:0}</style>"
)
_HEADERS = {"Content-Security-Policy": f"sandbox {FRAME_SANDBOX}"}


async def frame(auth: ApiKeyAuth, embeds: EmbedEndpoints, request: Request) -> Reply:
    if not auth.origins.is_frame_host(request):
        raise Failure(Cause.NO_ROUTE, "Frames are served only from the host of api.frame_url")
    # An API key is not accepted, because the embed's script could read it from the page's URL.
    auth.authorise_signed(request)
    position = parse_int(request.arguments, "embed")  # It counts an article's embeds from 1.
    view = await embeds.resolve_one(request, "extract" if position else "oembed")
    if position:
        in_article = view.article.embeds
        embed = adapt(view, in_article[position - 1]) if position <= len(in_article) else None
    else:
        embed = main_embed(view, in_frame=True)
    if embed is None or not embed.html:
        raise Failure(Cause.NOT_FOUND, "The page no longer has this embed")
    return embed_page(view, head=_PAGE_HEAD, body=embed.html, headers=_HEADERS)
