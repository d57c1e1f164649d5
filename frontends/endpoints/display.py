"""The `/1/display` endpoints, an image proxy. Workers fetch and resize the images."""

from typing import get_args

from msgspec.structs import replace

from unfurld.errors import Cause, Failure
from unfurld.frontends.access.api_keys import ApiKeyAuth
from unfurld.frontends.render.options import ImageMethod, parse_color
from unfurld.frontends.resolve.lookup import Caller, ResolvedPicture
from unfurld.frontends.resolve.resolver import Resolver
from unfurld.frontends.web.query import Arguments, decode, parse_arguments, parse_bool, parse_int
from unfurld.frontends.web.reply import Reply, accepts, max_age_until
from unfurld.frontends.web.request import Request, query_key
from unfurld.metrics.names import URLS
from unfurld.records import ImageFormat, Transform
from unfurld.settings.api import ApiSettings
from unfurld.targets import checked_target
from unfurld.urls import origin_of, web_url

_ARGUMENTS = "url key api_key width height grow color quality referer errorurl force wait".split()
FORMATS: dict[str, ImageFormat] = {name: name for name in get_args(ImageFormat)} | {"jpg": "jpeg"}
_MAX_ORIGIN_LENGTH = 300

# An image that is opened directly is a document in the API's origin, so it is sandboxed.
_HEADERS = {"Content-Security-Policy": "default-src 'none'; img-src data:; sandbox"}


class _FailureAs400(Failure):
    @property
    def status(self) -> int:
        return 400


class DisplayEndpoint:
    def __init__(self, settings: ApiSettings, resolver: Resolver, auth: ApiKeyAuth) -> None:
        self._settings, self._resolver, self._auth = settings, resolver, auth

    async def handle(self, method: ImageMethod, request: Request) -> Reply:
        try:
            return await self._serve(method, request)
        except Failure as failure:
            # Here Embedly returns 400 for a bad key, and for a target that is not public.
            if failure.status in (401, 403) or failure.cause is Cause.REFUSED:
                raise _FailureAs400(failure.cause, failure.message) from None
            raise

    async def _serve(self, method: ImageMethod, request: Request) -> Reply:
        if signed := "sig" in request.arguments and not query_key(request.arguments):
            self._auth.authorise_signed(request)
        else:
            self._auth.authorise(request)
        url, arguments = self._parse_source(request, signed)
        webp = accepts(request.headers.get("Accept", ""), "image/webp")
        transform = _transform(method, arguments, webp, self._settings.max_image_side)
        transform = replace(transform, referer=_parse_referer(arguments))
        force, caller = parse_bool(arguments, "force"), self._auth.caller(request)
        URLS.add()
        try:
            resolved = await self._source_picture(url, method, arguments, transform, force, caller)
            max_age = max_age_until(resolved.fresh_until)
        except Failure as failure:
            fallback_url = arguments.get("errorurl") or arguments.get("errorUrl")
            if not fallback_url or failure.cause.is_ours or failure.cause.is_bad_argument:
                raise
            try:
                resolved = await self._picture(fallback_url, transform, force, caller)
            except Failure:
                raise failure from None
            max_age = min(max_age_until(resolved.fresh_until), 60)  # `url` may soon work again.
        picture, source = resolved.picture, resolved.source
        if picture.max_age is not None:
            max_age = min(max_age, picture.max_age)
        reply = Reply(picture.data, picture.content_type, 200, max_age, source, headers=_HEADERS)
        reply.public = signed  # Anyone who has the URL may fetch it, so a CDN bypasses no check.
        if transform.method != "plain" and not transform.format:
            reply.vary = ("Accept",)
        return reply

    def _parse_source(self, request: Request, signed: bool) -> tuple[str, Arguments]:
        if request.is_batch or not request.raw_urls:
            raise Failure(Cause.BAD_REQUEST, "Give the image's URL as url=")
        return (request.urls[0], request.arguments) if signed else _image_url(request)

    async def _source_picture(
        self,
        url: str,
        method: ImageMethod,
        arguments: Arguments,
        transform: Transform,
        force: bool,
        caller: Caller,
    ) -> ResolvedPicture:
        """`method` and `arguments` are passed for `/1/screenshot`, which overrides this."""
        return await self._picture(url, transform, force, caller)

    async def _picture(
        self, url: str, transform: Transform, force: bool, caller: Caller
    ) -> ResolvedPicture:
        target = checked_target(url, self._resolver.settings)
        if transform.referer == origin_of(target.url):  # That is the default, so share its entry.
            transform = replace(transform, referer="")
        return await self._resolver.picture(target.url, transform, force, caller)


def _image_url(request: Request) -> tuple[str, Arguments]:
    """Return the image's URL and our own arguments.

    If the caller did not escape the URL, its arguments are mixed with ours, so it is reassembled.
    """
    raw_url, arguments = request.raw_urls[0], request.arguments
    if not raw_url.startswith(("http://", "https://")):
        return decode(raw_url), arguments
    if "?" not in raw_url:
        return decode(raw_url.replace("+", "%2B")), arguments
    pairs, url_pairs = request.query.split("&"), (f"url={raw_url}", f"uri={raw_url}")
    position = max(index for index, pair in enumerate(pairs) if pair in url_pairs)
    theirs = [pair for pair in pairs[position + 1 :] if pair and not _is_our_argument(pair)]
    ours = [pair for pair in request.raw_arguments.split("&") if pair not in theirs]
    url = "&".join([raw_url, *theirs]).encode("latin-1").decode(errors="replace")
    return url, parse_arguments("&".join(ours))


def _is_our_argument(pair: str) -> bool:
    name, _, value = pair.lower().partition("=")
    # Image hosts have a `format` argument too, with values such as "auto".
    return value in FORMATS if name == "format" else name in _ARGUMENTS


def _parse_format(arguments: Arguments) -> ImageFormat | None:
    name = arguments.get("format", "").lower()
    if name and name not in FORMATS:
        raise Failure(Cause.BAD_REQUEST, "format must be jpeg, png, webp or avif")
    return FORMATS.get(name)


def _parse_referer(arguments: Arguments) -> str:
    """Only the origin is kept, as a browser would send to another site."""
    if not (text := arguments.get("referer")):
        return ""
    url = web_url(text, text)
    if url is None or len(origin_of(url)) > _MAX_ORIGIN_LENGTH:
        raise Failure(Cause.BAD_REQUEST, "referer must be an address such as https://example.com")
    return origin_of(url)


def _transform(method: ImageMethod, arguments: Arguments, webp: bool, max_side: int) -> Transform:
    """Arguments that have no effect are dropped, so that equal images share one cache entry."""
    image_format = _parse_format(arguments)
    if method == "plain" and not image_format:
        return Transform()
    quality = parse_int(arguments, "quality", 100)
    unscaled = Transform(format=image_format, quality=quality) if image_format else Transform()
    if method == "plain":
        return unscaled
    width, height = (parse_int(arguments, side, max_side) for side in ("width", "height"))
    grow = parse_bool(arguments, "grow") and method != "crop"
    if method != "resize" and not (width and height):
        raise Failure(Cause.BAD_REQUEST, f"{method} needs both width and height")
    if not (width or height):
        return unscaled
    color = parse_color(arguments, "color") if method == "fill" else "000000"
    red, green, blue = bytes.fromhex(color)
    return Transform(
        method=method,
        width=width,
        height=height,
        grow=grow,
        color=(red, green, blue),
        quality=quality,
        webp=webp and not image_format,
        format=image_format,
    )
