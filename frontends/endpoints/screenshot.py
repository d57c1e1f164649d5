"""The `/1/screenshot` endpoints. They are the `/1/display` endpoints with a page as the source."""

from msgspec.structs import replace

from unfurld.errors import Cause, Failure
from unfurld.frontends.endpoints.display import DisplayEndpoint
from unfurld.frontends.render.options import ImageMethod
from unfurld.frontends.resolve.lookup import Caller, ResolvedPicture
from unfurld.frontends.web.query import Arguments, parse_bool, parse_int
from unfurld.frontends.web.reply import Reply
from unfurld.frontends.web.request import Request
from unfurld.records import Transform
from unfurld.targets import checked_target
from unfurld.wire import Screenshot, Viewport

_DEFAULT = Viewport()


class ScreenshotEndpoint(DisplayEndpoint):
    async def handle(self, method: ImageMethod, request: Request) -> Reply:
        """Errors keep their usual statuses. Only `/1/display` has to turn them into 400."""
        return await self._serve(method, request)

    def _parse_source(self, request: Request, signed: bool) -> tuple[str, Arguments]:
        if request.is_batch or not request.raw_urls:
            raise Failure(Cause.BAD_REQUEST, "Give the page's URL as url=")
        return request.urls[0], request.arguments

    def _parse_viewport(self, method: ImageMethod, arguments: Arguments) -> Viewport:
        """`width` and `height` also size the viewport, but only if there is no transform."""

        def side(name: str) -> int | None:
            limit = self._settings.max_image_side
            own = parse_int(arguments, f"viewport_{name}", limit)
            return own or (parse_int(arguments, name, limit) if method == "plain" else None)

        width, height = side("width") or _DEFAULT.width, side("height") or _DEFAULT.height
        return Viewport(width, height, parse_bool(arguments, "full_page"))

    async def _source_picture(
        self,
        url: str,
        method: ImageMethod,
        arguments: Arguments,
        transform: Transform,
        force: bool,
        caller: Caller,
    ) -> ResolvedPicture:
        viewport = self._parse_viewport(method, arguments)
        target = checked_target(url, self._resolver.settings)
        task = Screenshot(target.url, target.fragment, viewport, replace(transform, referer=""))
        return await self._resolver.screenshot(task, force, caller)
