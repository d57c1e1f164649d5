"""Builds the OpenAPI document from each route's path item and the components that they share."""

from collections.abc import Iterable, Mapping
from typing import Any, get_args

from unfurld import __version__
from unfurld.frontends.endpoints.display import FORMATS
from unfurld.frontends.endpoints.openapi_schemas import (
    BOOLEAN,
    SCHEMAS,
    STRING,
    Schema,
    list_of,
    ref,
)
from unfurld.frontends.render.options import (
    COLOR,
    LANGUAGE,
    ContentFormat,
    Endpoint,
    ImageMethod,
    Layout,
    Theme,
)
from unfurld.frontends.router import Route
from unfurld.frontends.web.formats import CALLBACK
from unfurld.frontends.web.query import MAX_INT
from unfurld.settings.api import ApiSettings
from unfurld.wire import MAX_WAIT_SECONDS

_KEY_SCHEMES = {
    "key": {"type": "apiKey", "in": "query", "name": "key"},
    "api_key": {"type": "apiKey", "in": "query", "name": "api_key"},
    "header": {"type": "apiKey", "in": "header", "name": "X-Api-Key"},
    "bearer": {"type": "http", "scheme": "bearer"},
}
_KEY_AUTH: list[Schema] = [{name: []} for name in _KEY_SCHEMES]
_ERRORS = {
    "400": "A bad argument or URL.",
    "401": "A wrong key, or a target that is private.",
    "403": "No key, or a caller that the key does not allow.",
    "404": "The target is not found, or may not be fetched.",
    "429": "The key is past its rate limit. See Retry-After.",
    "500": "Any other trouble with the target.",
    "501": "The format is not supported.",
    "503": "The service is overloaded. See Retry-After.",
}
_IFRAMELY_ERRORS = _ERRORS | {
    "401": "It is never sent, because Iframely gives 403 in its place.",
    "403": "A missing or wrong key, a caller that the key does not allow, or a private target.",
    "408": "The target timed out.",
    "417": "Any other trouble with the target.",
    "500": "A fault in this service.",
}
_NOT_FOR_POST = ("url", "urls", "force", "lang", "render")
RENDER_PARAMETERS = (
    "maxwidth maxheight width height words chars autoplay videosrc allowscripts nostyle frame "
    "secure image_method image_width image_height image_grow image_color image_error_url "
    "card layout theme"
)


def _matching(pattern: str) -> Schema:
    return {"type": "string", "pattern": f"^(?:{pattern})?$"}


def _int_up_to(maximum: int) -> Schema:
    return {"type": "integer", "minimum": 0, "maximum": maximum}


def _parameters(settings: ApiSettings) -> dict[str, Schema]:
    number, side = _int_up_to(MAX_INT), _int_up_to(settings.max_image_side)
    color = _matching(COLOR.pattern)
    url = STRING | {"examples": list(settings.sample_urls)} if settings.sample_urls else STRING
    batch = list_of(url) | {"minItems": 1, "maxItems": settings.max_batch_urls}
    described = {
        "url": (url, "One URL. The reply is one object."),
        "urls": (batch, "Several URLs, repeated or joined by commas. The reply is an array."),
        "uri": (url, "Another name for `url`."),
        "group": (BOOLEAN, "Give `links` as an object by `rel`, and not as an array (true)."),
        "refresh": (BOOLEAN, "Another name for `force`."),
        "format": ({"type": "string", "enum": ["json", "xml"]}, "The reply's format."),
        "callback": (_matching(CALLBACK.pattern), "A JSONP function. The status is then 200."),
        "wait": (
            {"type": "number", "minimum": 0, "maximum": MAX_WAIT_SECONDS},
            "Seconds to queue when the service is busy, before answering 503.",
        ),
        "render": (
            BOOLEAN,
            "Use a browser, or forbid one. By default only an empty shell gets one.",
        ),
        "screenshot": (BOOLEAN, "Add a signed `screenshot_url`, if browser workers run."),
        "full_page": (BOOLEAN, "Capture the page below the viewport too."),
        "viewport_width": (side, "The width of the browser's window (1280)."),
        "viewport_height": (side, "The height of the browser's window (720)."),
        "force": (BOOLEAN, "Fetch again, whatever is cached."),
        "lang": (_matching(LANGUAGE.pattern), "The Accept-Language to send to the target."),
        "maxwidth": (number, "Shrink a player to at most this width."),
        "maxheight": (number, "Shrink a player to at most this height."),
        "width": (number, "Scale to this width."),
        "height": (number, "Scale to this height."),
        "words": (number, "End the description at the sentence nearest this many words (50)."),
        "chars": (number, "Cut the description to this many characters."),
        "autoplay": (BOOLEAN, "Make the player start by itself."),
        "videosrc": (BOOLEAN, "Build a player from the page's own video tags."),
        "allowscripts": (BOOLEAN, "Keep embeds that need a script in a JSONP reply."),
        "nostyle": (BOOLEAN, "Drop the styling of players that this service builds."),
        "frame": (BOOLEAN, "Wrap the embed in an iframe that this service serves."),
        "secure": (BOOLEAN, "Load embeds over HTTPS, and images through /1/display."),
        "image_method": (
            {"type": "string", "enum": ["resize", "crop", "fill"]},
            "The display endpoint that image URLs are rewritten to.",
        ),
        "image_width": (side, "The width of rewritten images."),
        "image_height": (side, "The height of rewritten images."),
        "image_grow": (BOOLEAN, "Let rewritten images be enlarged."),
        "image_color": (color, "The padding of rewritten images, in hex."),
        "image_error_url": (STRING, "The image to show where a rewritten one fails."),
        "card": (BOOLEAN, "Give a link the type `rich`, with a ready-made card as its `html`."),
        "layout": (STRING | {"enum": list(get_args(Layout))}, "A card's layout (auto)."),
        "theme": (STRING | {"enum": list(get_args(Theme))}, "A card's colours (auto)."),
        "replies": (BOOLEAN, "Add what each endpoint would reply, from this one lookup."),
        "grow": (BOOLEAN, "Enlarge an image that is smaller than the box."),
        "color": (color, "The padding, in hex (000)."),
        "quality": (_int_up_to(100), "The quality of a JPEG, WebP or AVIF."),
        "errorurl": (STRING, "The image to use if `url` fails."),
        "referer": (STRING, "The origin of the page that shows the image, to send as Referer."),
        "content_format": (
            {"type": "string", "enum": list(get_args(ContentFormat))},
            "The format of `content` (html).",
        ),
        "depth": ({"type": "string", "enum": ["card", "article"]}, "How much to read (article)."),
    }
    parameters: dict[str, Schema] = {
        name: {"name": name, "in": "query", "description": text, "schema": schema}
        for name, (schema, text) in described.items()
    }
    parameters["target"] = parameters["url"] | {"required": True, "description": "The URL."}
    parameters["card_format"] = parameters["format"] | {
        "description": "Reply with JSON, which a batch needs, instead of a page.",
        "schema": {"type": "string", "enum": ["json"]},
    }
    parameters["image_format"] = parameters["format"] | {
        "description": "The image's format, whatever the Accept header says.",
        "schema": {"type": "string", "enum": list(FORMATS)},
    }
    for name in "width", "height":
        box = parameters[name] | {"description": f"The box's {name}.", "schema": side}
        parameters[f"box_{name}"] = box
        parameters[f"exact_box_{name}"] = box | {"required": True, "schema": side | {"minimum": 1}}
    return parameters


def argument_names(settings: ApiSettings) -> set[str]:
    return {parameter["name"] for parameter in _parameters(settings).values()}


def parameter_refs(names: str) -> list[Schema]:
    return [{"$ref": f"#/components/parameters/{name}"} for name in names.split()]


def _path_item(summary: str, parameters: str, content: Mapping[str, Schema | None]) -> Schema:
    bodies = {kind: {"schema": schema} if schema else {} for kind, schema in content.items()}
    return {
        "get": {
            "summary": summary,
            "parameters": parameter_refs(parameters),
            "responses": {"200": {"description": summary, "content": bodies}},
        }
    }


def embed_spec(endpoint: Endpoint, summary: str, extra: str = "", error: str = "Error") -> Schema:
    """`extra` lists further parameters, and `error` names the schema of a URL that fails."""
    one = ref(endpoint.capitalize())
    content = {
        "application/json": {"anyOf": [one, list_of({"anyOf": [one, ref(error)]})]},
        "application/javascript": None,
    }
    parameters = f"url urls callback force wait lang render screenshot {RENDER_PARAMETERS} {extra}"
    if endpoint == "oembed":
        return _path_item(summary, f"{parameters} format", content | {"text/xml": None})
    return _path_item(summary, parameters, content)


def with_supplied_page(spec: Mapping[str, Any]) -> Schema:
    """Add to an endpoint's path item the POST operation, whose body is the page."""
    get = spec["get"]
    kept = [each for each in get["parameters"] if each["$ref"].split("/")[-1] not in _NOT_FOR_POST]
    post = get | {
        "summary": f"{get['summary']}, from a page that the caller holds",
        "description": "`url` is the page's address. Nothing is fetched, and nothing is cached.",
        "parameters": [*parameter_refs("target"), *kept],
        "requestBody": {"required": True, "content": {"text/html": {"schema": STRING}}},
    }
    return {**spec, "post": post}


def _iframely_spec(endpoint: Endpoint, summary: str, extra: str = "") -> Schema:
    item = embed_spec(endpoint, summary, f"uri refresh {extra}", "IframelyError")
    item["get"]["responses"] |= _error_responses("IframelyError", _IFRAMELY_ERRORS)
    return item


def _editorjs_spec() -> Schema:
    item = embed_spec("editorjs", "A preview for Editor.js's link tool", error="EditorjsError")
    responses = item["get"]["responses"]
    # A URL that fails is reported with status 200.
    responses["200"]["content"]["application/json"]["schema"]["anyOf"].append(ref("EditorjsError"))
    responses |= _error_responses("EditorjsError", _ERRORS)
    return item


def _error_responses(schema: str, descriptions: Mapping[str, str]) -> Schema:
    content = {"application/json": {"schema": ref(schema)}, "text/xml": {}, "text/html": {}}
    return {code: {"description": text, "content": content} for code, text in descriptions.items()}


def display_spec(method: ImageMethod, summary: str) -> Schema:
    extra = {"resize": "grow", "fill": "grow color"}.get(method, "")
    parameters = f"target errorurl referer force wait image_format quality {extra}"
    item = _path_item(summary, parameters, {"image/*": None})
    if method != "plain":
        prefix = "" if method == "resize" else "exact_"
        item["get"]["parameters"] += parameter_refs(f"{prefix}box_width {prefix}box_height")
    item["get"]["security"] = _KEY_AUTH
    return item


def screenshot_spec(method: ImageMethod, summary: str) -> Schema:
    item = display_spec(method, summary)
    size = "box_width box_height" if method == "plain" else ""  # Here the box is the viewport.
    item["get"]["parameters"] += parameter_refs(f"{size} viewport_width viewport_height full_page")
    return item


def _json_spec(summary: str, schema: Schema, parameters: str = "") -> Schema:
    jsonp = {"application/javascript": None} if "callback" in parameters else {}
    return _path_item(summary, parameters, {"application/json": schema, **jsonp})


IFRAMELY_SPEC = _iframely_spec("iframely", "Metadata and links, as Iframely gives them", "group")
IFRAMELY_OEMBED_SPEC = _iframely_spec("oembed", "A card or a player, with Iframely's errors")
EDITORJS_SPEC = _editorjs_spec()
SERVICES_SPEC = _json_spec("Providers and their URLs", list_of(ref("Service")), "callback")
CARD_SPEC = _path_item(
    "A ready-made card, as a page for an iframe",
    f"url urls card_format force wait lang render {RENDER_PARAMETERS}",
    {
        "text/html": None,
        "application/json": {
            "anyOf": [ref("Card"), list_of({"anyOf": [ref("Card"), ref("Error")]})]
        },
    },
)
EXPLAIN_SPEC = _json_spec(
    "An answer's reasons",
    ref("Explanation"),
    f"target depth replies force wait lang render screenshot {RENDER_PARAMETERS}",
)
HEALTH_SPEC = _json_spec("Whether requests can be served", ref("Health"))
DOCUMENT_SPEC = _json_spec("This document", {"type": "object"})


def document(routes: Mapping[str, Route], settings: ApiSettings) -> Schema:
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "unfurld",
            "version": __version__,
            "description": "Turns a URL into an embed. It speaks the Embedly API, and those of "
            "Iframely, summaly and Editor.js. A key may also be a prefix of any path: /key/KEY.",
        },
        "servers": [{"url": (settings.public_url or "").rstrip("/") or "/"}],
        "paths": {
            path: dict(_operations(route, bool(settings.keys)))
            for path, route in routes.items()
            if route.spec
        },
        "components": {
            "schemas": SCHEMAS,
            "parameters": _parameters(settings),
            "responses": _error_responses("Error", _ERRORS),
            "securitySchemes": _KEY_SCHEMES,
        },
    }


def _operations(route: Route, has_keys: bool) -> Iterable[tuple[str, Any]]:
    """Add the shared error responses and the key requirement to each of a route's operations."""
    errors = {status: {"$ref": f"#/components/responses/{status}"} for status in _ERRORS}
    for name, operation in (route.spec or {}).items():
        if name.upper() not in route.methods:
            yield name, operation
            continue
        security = _KEY_AUTH if has_keys and (route.needs_key or "security" in operation) else []
        responses = errors | operation["responses"]
        yield name, operation | {"responses": responses, "security": security}
