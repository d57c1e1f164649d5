"""The routing table: every path, with its handler and its OpenAPI description."""

from collections.abc import Callable, Mapping
from functools import partial

from unfurld.errors import Cause, Failure
from unfurld.frontends.access.api_keys import ApiKeyAuth
from unfurld.frontends.access.origin_policy import FRAME_PATH
from unfurld.frontends.endpoints import openapi
from unfurld.frontends.endpoints.card.page import CardPageFormat
from unfurld.frontends.endpoints.card.routes import card_routes
from unfurld.frontends.endpoints.display import DisplayEndpoint
from unfurld.frontends.endpoints.embeds import EmbedApi, EmbedEndpoints
from unfurld.frontends.endpoints.explain import explain
from unfurld.frontends.endpoints.frame import frame
from unfurld.frontends.endpoints.openapi_schemas import Schema
from unfurld.frontends.endpoints.screenshot import ScreenshotEndpoint
from unfurld.frontends.endpoints.services import LANGUAGES, PLATFORMS, ServicesEndpoint
from unfurld.frontends.playground import playground_routes
from unfurld.frontends.render.apps.editorjs import EditorJsFormat
from unfurld.frontends.render.apps.iframely import IframelyFormat
from unfurld.frontends.render.options import Endpoint, ImageMethod
from unfurld.frontends.resolve.resolver import Resolver
from unfurld.frontends.router import Route
from unfurld.frontends.web.reply import Reply, json_reply
from unfurld.frontends.web.request import Request
from unfurld.settings import Settings
from unfurld.settings.fetch import FetchSettings


def build_routes(
    settings: Settings,
    resolver: Resolver,
    auth: ApiKeyAuth,
    embeds: EmbedEndpoints,
    watch_routes: Mapping[str, Route],
    is_stopping: Callable[[], bool],
) -> dict[str, Route]:
    display = DisplayEndpoint(settings.api, resolver, auth)
    screenshot = ScreenshotEndpoint(settings.api, resolver, auth)
    services = ServicesEndpoint(settings.embeds, auth.origins)

    def api_route(api: EmbedApi, spec: Schema | None) -> Route:
        handler = partial(embeds.handle, api)
        return Route(handler, allows_xml=api.allows_xml, spec=spec, format_class=api.format_class)

    def embed_route(endpoint: Endpoint, summary: str = "", extra: str = "") -> Route:
        spec = openapi.embed_spec(endpoint, summary, extra) if summary else None
        return api_route(EmbedApi(endpoint), spec)

    def iframely_routes(endpoint: Endpoint, spec: Schema) -> dict[str, Route]:
        # Iframely's hosted service has its paths under /api, and its open-source server does not.
        api = EmbedApi(endpoint, IframelyFormat, force_arguments=("force", "refresh"))
        return {f"{prefix}/{endpoint}": api_route(api, spec) for prefix in ("", "/api")}

    def display_route(method: ImageMethod, summary: str) -> Route:
        # The handler authenticates by itself, because it accepts a signature in place of a key.
        spec = openapi.display_spec(method, summary)
        return Route(partial(display.handle, method), needs_key=False, spec=spec)

    def screenshot_route(method: ImageMethod, summary: str) -> Route:
        spec = openapi.screenshot_spec(method, summary)
        return Route(partial(screenshot.handle, method), needs_key=False, spec=spec)

    def health(_: Request) -> Reply:
        if is_stopping():
            raise Failure(Cause.UNAVAILABLE, "This service is about to stop")
        if not resolver.ready:
            raise Failure(Cause.UNAVAILABLE, "No worker is running")
        return json_reply({"status": "ok"})

    def openapi_document(_: Request) -> Reply:
        return json_reply(openapi.document(routes, settings.api), max_age=0)

    routes = {
        "/1/oembed": embed_route("oembed", "A card or a player"),
        "/v1/api/oembed": embed_route("oembed"),
        "/oembed/api/v1": embed_route("oembed"),
        "/1/extract": embed_route("extract", "An article, images and metadata", "content_format"),
        "/1/preview": embed_route("preview", "A preview with a choice of images"),
        "/2/objectify": embed_route("objectify", "All of a page's metadata"),
        "/1/objectify": embed_route("objectify"),
        **iframely_routes("iframely", openapi.IFRAMELY_SPEC),
        **iframely_routes("oembed", openapi.IFRAMELY_OEMBED_SPEC),
        "/summaly": embed_route("summaly", "A preview for Misskey"),
        "/editorjs": api_route(EmbedApi("editorjs", EditorJsFormat), openapi.EDITORJS_SPEC),
        "/1/card": api_route(EmbedApi("card", CardPageFormat), openapi.CARD_SPEC),
        **card_routes(settings.api, auth, embeds),
        "/1/display": display_route("plain", "An image, unchanged"),
        "/1/display/resize": display_route("resize", "An image that fits inside a box"),
        "/1/display/crop": display_route("crop", "An image cropped to a box"),
        "/1/display/fill": display_route("fill", "An image padded to a box"),
        "/1/screenshot": screenshot_route("plain", "A screenshot of a page"),
        "/1/screenshot/resize": screenshot_route("resize", "A screenshot that fits inside a box"),
        "/1/screenshot/crop": screenshot_route("crop", "A screenshot cropped to a box"),
        "/1/screenshot/fill": screenshot_route("fill", "A screenshot padded to a box"),
        FRAME_PATH: Route(partial(frame, auth, embeds), needs_key=False),
        **{
            f"/1/services{platform}{language}": Route(
                partial(services.handle, language),
                needs_key=False,
                spec=None if platform else openapi.SERVICES_SPEC,
            )
            for platform in PLATFORMS
            for language in LANGUAGES
        },
        "/1/explain": Route(partial(explain, embeds), spec=openapi.EXPLAIN_SPEC),
        "/health": Route(health, needs_key=False, spec=openapi.HEALTH_SPEC),
        "/openapi.json": Route(openapi_document, needs_key=False, spec=openapi.DOCUMENT_SPEC),
        "/health_check": Route(health, needs_key=False),  # Iframely's deployments probe this path.
        **playground_routes(settings.api, settings.cache.force_interval_seconds),
        **watch_routes,
    }
    for path in "/1/oembed", "/1/extract":
        routes[path] = _accepting_pages(routes[path], settings.fetch)
    return routes


def _accepting_pages(route: Route, limits: FetchSettings) -> Route:
    """Let an endpoint also take a page as the body of a POST request."""
    assert route.spec
    # As with a fetched page, what lies beyond `max_page_bytes` is ignored and is not an error.
    max_bytes = max(limits.max_page_bytes, limits.max_file_bytes)
    spec = openapi.with_supplied_page(route.spec)
    return route._replace(methods=(*route.methods, "POST"), spec=spec, max_body_bytes=max_bytes)
