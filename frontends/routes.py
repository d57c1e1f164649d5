"""Which path leads where."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from unfurld.errors import Cause, Failure
from unfurld.frontends.access.origin_policy import FRAME_PATH
from unfurld.frontends.endpoints.explain import explain
from unfurld.frontends.endpoints.frame import frame
from unfurld.frontends.endpoints.openapi import display_item, document, embeds_item, json_item
from unfurld.frontends.endpoints.openapi_schemas import OBJECT, list_of, ref
from unfurld.frontends.endpoints.services import DIALECTS, PLATFORMS
from unfurld.frontends.render.options import Endpoint, Method
from unfurld.frontends.router import Route
from unfurld.frontends.web.reply import Reply, json_reply
from unfurld.frontends.web.request import Request

if TYPE_CHECKING:
    from unfurld.frontends.frontend import Frontend


def api_routes(frontend: "Frontend", every_route: Mapping[str, Route]) -> dict[str, Route]:
    """A reload replaces the frontend's parts, so each handler looks them up when it is called."""

    def embeds(endpoint: Endpoint, summary: str = "") -> Route:
        return Route(
            lambda request: frontend.embeds.answer(endpoint, request),
            xml=endpoint == "oembed",
            spec=embeds_item(endpoint, summary) if summary else None,
        )

    def display(method: Method, summary: str) -> Route:
        return Route(
            lambda request: frontend.display.answer(method, request),
            keyed=False,  # It takes a key or a signature.
            spec=display_item(method, summary),
        )

    def services(dialect: str, request: Request) -> Reply:
        frontend.gate.origins.refuse_cross_site(request)  # It names the operator's own providers.
        return frontend.services.answer(dialect, request)

    def health(_: Request) -> Reply:
        if not frontend.resolver.ready:
            raise Failure(Cause.UNAVAILABLE, "No worker is running")
        return json_reply({"status": "ok"})

    services_item = json_item("Providers and their URLs", list_of(ref("Service")), "callback")
    return {
        "/1/oembed": embeds("oembed", "A card or a player"),
        "/v1/api/oembed": embeds("oembed"),
        "/oembed/api/v1": embeds("oembed"),
        "/1/extract": embeds("extract", "An article, its images and its metadata"),
        "/1/preview": embeds("preview", "A preview with a choice of images"),
        "/2/objectify": embeds("objectify", "All of a page's metadata"),
        "/1/objectify": embeds("objectify"),
        "/1/display": display("plain", "An image, unchanged"),
        "/1/display/resize": display("resize", "An image that fits inside a box"),
        "/1/display/crop": display("crop", "An image cropped to a box"),
        "/1/display/fill": display("fill", "An image padded to a box"),
        FRAME_PATH: Route(
            lambda request: frame(request, frontend.gate, frontend.embeds), keyed=False
        ),
        **{
            f"/1/services{platform}{dialect}": Route(
                partial(services, dialect), keyed=False, spec=None if platform else services_item
            )
            for platform in PLATFORMS
            for dialect in DIALECTS
        },
        "/1/explain": Route(
            lambda request: explain(request, frontend.embeds),
            spec=json_item("An answer's reasons", ref("Explanation"), "target depth force lang"),
        ),
        "/health": Route(
            health, keyed=False, spec=json_item("Whether requests can be served", ref("Health"))
        ),
        "/openapi.json": Route(
            lambda _: json_reply(document(every_route, frontend.settings.api), max_age=0),
            keyed=False,
            spec=json_item("This document", OBJECT),
        ),
    }
