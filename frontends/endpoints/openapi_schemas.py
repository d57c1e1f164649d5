"""The shapes of replies, as JSON Schema for the OpenAPI document."""

from typing import Any, get_args

from unfurld.errors import Cause
from unfurld.records import Kind

Schema = dict[str, Any]

STRING: Schema = {"type": "string"}
INTEGER: Schema = {"type": "integer"}
NUMBER: Schema = {"type": "number"}
BOOLEAN: Schema = {"type": "boolean"}
OBJECT: Schema = {"type": "object"}


def ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def list_of(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _or_null(schema: Schema) -> Schema:
    return schema | {"type": [schema["type"], "null"]}


def _object(always: dict[str, Schema], sometimes: dict[str, Schema] | None = None) -> Schema:
    properties = always | (sometimes or {})
    closed = {"type": "object", "additionalProperties": False}
    return closed | {"properties": properties, "required": list(always)}


def _all(schema: Schema, names: str) -> dict[str, Schema]:
    return dict.fromkeys(names.split(), schema)


_IMAGE = {"url": STRING, "width": INTEGER, "height": INTEGER}
_COLORS = list_of(_object({"color": list_of(INTEGER), "weight": NUMBER}))
_AUTHORS = list_of(_object({"name": STRING, "url": _or_null(STRING)}))
_DOCUMENT: dict[str, Schema] = (
    _all(STRING, "original_url url provider_name provider_url provider_display")
    | _all(_or_null(STRING), "favicon_url title description")
    | _all(BOOLEAN, "safe safe_checked")
    | {
        "type": {"enum": list(get_args(Kind))},
        "cache_age": INTEGER,
        "embeds": list_of(ref("Media")),
    }
)
_EXTRACTED_IMAGE = _IMAGE | {
    "size": _or_null(INTEGER),
    "caption": _or_null(STRING),
    "entropy": _or_null(NUMBER),
    "colors": _COLORS,
}
_ENTRY = {"id": STRING, "authors": _AUTHORS, "published": _or_null(INTEGER)} | _all(
    _or_null(STRING), "title url description"
)
_FAILURE: dict[str, Schema] = {
    "cause": {"enum": list(Cause)},
    "status": INTEGER,
    "message": STRING,
    "retry_after": _or_null(NUMBER),
}

SCHEMAS = {
    "Error": _object(
        {"type": {"const": "error"}, "error_code": INTEGER, "error_message": STRING},
        _all(STRING, "url original_url"),
    ),
    "Media": _object(
        {},
        _all(STRING, "url html")
        | _all(_or_null(INTEGER), "width height")
        | {"type": {"enum": ["photo", "video", "rich"]}, "duration": INTEGER},
    ),
    "Oembed": _object(
        _all(STRING, "url provider_name provider_url")
        | {"type": {"enum": ["photo", "video", "rich", "link"]}, "version": {"const": "1.0"}},
        _all(STRING, "title description author_name author_url html thumbnail_url")
        | _all(INTEGER, "width height thumbnail_width thumbnail_height cache_age"),
    ),
    "Extract": _object(
        _DOCUMENT
        | _all(_or_null(STRING), "language content lead")
        | _all(_or_null(INTEGER), "published offset")
        | _all(list_of(OBJECT), "entities related app_links")
        | {
            "images": list_of(_object(_EXTRACTED_IMAGE)),
            "favicon_colors": _COLORS,
            "media": ref("Media"),
            "authors": _AUTHORS,
            "keywords": list_of(_object({"name": STRING, "score": INTEGER})),
            "entries": list_of(_object(_ENTRY)),
        }
    ),
    "Preview": _object(
        _DOCUMENT
        | _all(_or_null(STRING), "author_name author_url content")
        | _all(OBJECT, "place event")
        | {"images": list_of(_object(_IMAGE | {"size": _or_null(INTEGER)})), "object": ref("Media")}
    ),
    "Objectify": _object(
        _DOCUMENT
        | _all(OBJECT, "place event meta open_graph microformats entry payload")
        | {"images": list_of(_object(_IMAGE)), "oembed": ref("Oembed")}
    ),
    "Service": _object(
        _all(STRING, "name displayname provider_name domain favicon about type")
        | _all(list_of(STRING), "subdomains regex")
    ),
    "Explanation": _object(
        {"original_url": STRING, "milliseconds": NUMBER, "failure": _or_null(_object(_FAILURE))},
        _all(STRING, "target url kind source")
        | _all(INTEGER, "age_seconds fresh_seconds")
        | _all(OBJECT, "timings rules")
        | {"hops": list_of(STRING), "from_provider": BOOLEAN},
    ),
    "Health": _object({"status": {"const": "ok"}}),
}
