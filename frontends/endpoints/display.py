"""`/1/display`: a proxy for images, which workers fetch and transform."""

from unfurld.errors import Cause, Failure
from unfurld.frontends.access.api_keys import ApiKeyAuth
from unfurld.frontends.endpoints.embeds import checked_target
from unfurld.frontends.render.options import Method, color
from unfurld.frontends.resolve.lookup import ResolvedPicture
from unfurld.frontends.resolve.resolver import Resolver
from unfurld.frontends.web.query import Arguments, decode, parse_bool, parse_int
from unfurld.frontends.web.reply import Reply, accepts, seconds_until
from unfurld.frontends.web.request import Request
from unfurld.metrics.names import URLS
from unfurld.records import Transform
from unfurld.settings.api import ApiSettings

_ARGUMENTS = ("url", "key", "width", "height", "grow", "color", "quality", "errorurl", "force")

# Opened by itself, an image is a document in the API's origin. This leaves it no powers.
_INERT = {"Content-Security-Policy": "default-src 'none'; img-src data:; sandbox"}
_NEGOTIATED = _INERT | {"Vary": "Accept"}


class _BadRequest(Failure):
    @property
    def status(self) -> int:
        return 400


class DisplayEndpoint:
    def __init__(self, settings: ApiSettings, resolver: Resolver, gate: ApiKeyAuth) -> None:
        self._settings = settings
        self._resolver = resolver
        self._gate = gate

    async def answer(self, method: Method, request: Request) -> Reply:
        try:
            return await self._answer(method, request)
        except Failure as failure:
            # Embedly's display says 400 for a bad key, and for a target that is not public.
            if failure.status in (401, 403) or failure.cause is Cause.REFUSED:
                raise _BadRequest(failure.cause, failure.message) from None
            raise

    async def _answer(self, method: Method, request: Request) -> Reply:
        arguments = request.arguments
        if signed := "sig" in arguments and "key" not in arguments:
            self._gate.admit_signed(request)
        else:
            self._gate.origins.refuse_cross_site(request)
            self._gate.admit(request)
        if request.batch or not request.raw_urls:
            raise Failure(Cause.BAD_REQUEST, "Give the image's URL as url=")
        webp = accepts(request.headers.get("Accept", ""), "image/webp")
        transform = _transform(method, arguments, webp, self._settings.max_image_side)
        force = parse_bool(arguments, "force")
        URLS.add()
        try:
            url = request.urls[0] if signed else _image_url(request)
            answer = await self._picture(url, transform, force)
            max_age = seconds_until(answer.fresh_until)
        except Failure as failure:
            spare = arguments.get("errorurl") or arguments.get("errorUrl")
            if not spare or failure.cause.is_ours:
                raise
            try:
                answer = await self._picture(spare, transform, force)
            except Failure:
                raise failure from None
            max_age = min(seconds_until(answer.fresh_until), 60)  # The real one may come back.
        picture = answer.picture
        if picture.max_age is not None:
            max_age = min(max_age, picture.max_age)
        headers = _INERT if transform.method == "plain" else _NEGOTIATED
        return Reply(picture.data, picture.content_type, 200, max_age, answer.source, None, headers)

    async def _picture(self, url: str, transform: Transform, force: bool) -> ResolvedPicture:
        target = checked_target(url, self._settings)
        return await self._resolver.picture(target.url, transform, force)


def _image_url(request: Request) -> str:
    """Some callers do not escape the URL, so its own arguments arrive among ours."""
    piece = request.raw_urls[0]
    if not piece.startswith(("http://", "https://")):
        return decode(piece)
    if "?" not in piece:
        return decode(piece.replace("+", "%2B"))
    following = f"&{request.query}".rpartition(f"&url={piece}")[2].split("&")
    own = [part for part in following if part and part.partition("=")[0].lower() not in _ARGUMENTS]
    return "&".join([piece, *own]).encode("latin-1").decode(errors="replace")


def _transform(method: Method, arguments: Arguments, webp: bool, max_side: int) -> Transform:
    """Arguments that have no effect are left out, so that they make no second cache entry."""
    if method == "plain":
        return Transform()
    width, height = (
        parse_int(arguments, "width", max_side),
        parse_int(arguments, "height", max_side),
    )
    grow, quality = parse_bool(arguments, "grow"), parse_int(arguments, "quality", 100)
    if method != "resize" and not (width and height):
        raise Failure(Cause.BAD_REQUEST, f"{method} needs both width and height")
    if not (width or height):
        return Transform()
    red, green, blue = bytes.fromhex(color(arguments, "color")) if method == "fill" else (0, 0, 0)
    return Transform(
        method=method,
        width=width,
        height=height,
        grow=grow and method != "crop",
        color=(red, green, blue),
        quality=quality,
        webp=webp,
    )
