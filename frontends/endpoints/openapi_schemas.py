"""The JSON Schema of each kind of reply, for the OpenAPI document."""

from typing import Any, get_args

from unfurld.errors import Cause
from unfurld.records import Kind, Truncation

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


def _nullable(schema: Schema) -> Schema:
    return schema | {"type": [schema["type"], "null"]}


def _object(required: dict[str, Schema], optional: dict[str, Schema] | None = None) -> Schema:
    properties = required | (optional or {})
    closed = {"type": "object", "additionalProperties": False}
    return closed | {"properties": properties, "required": list(required)}


def _fields(schema: Schema, names: str) -> dict[str, Schema]:
    return dict.fromkeys(names.split(), schema)


_IMAGE = {"url": STRING, "width": INTEGER, "height": INTEGER}
_COLORS = list_of(_object({"color": list_of(INTEGER), "weight": NUMBER}))
_AUTHORS = list_of(_object({"name": STRING, "url": _nullable(STRING)}))
_COMMON_FIELDS: dict[str, Schema] = (
    _fields(STRING, "original_url url provider_name provider_url provider_display")
    | _fields(_nullable(STRING), "favicon_url title description")
    | _fields(BOOLEAN, "safe safe_checked")
    | {
        "type": {"enum": list(get_args(Kind))},
        "cache_age": INTEGER,
        "embeds": list_of(ref("Media")),
    }
)
_SAFE_TYPE: Schema = {"enum": [cause for cause in Cause if cause.is_unsafe]}
_OPTIONAL_FIELDS = {
    "safe_type": _SAFE_TYPE,
    "safe_message": STRING,
    "screenshot_url": STRING,
    "truncated": list_of({"enum": list(get_args(Truncation))})
    | {"description": "Why a part of the document was left out. It is absent if none was."},
}
_EXTRACTED_IMAGE = _IMAGE | {
    "size": _nullable(INTEGER),
    "caption": _nullable(STRING),
    "entropy": _nullable(NUMBER),
    "colors": _COLORS,
}
_ENTRY = {"id": STRING, "authors": _AUTHORS, "published": _nullable(INTEGER)} | _fields(
    _nullable(STRING), "title url description"
)
_FAILURE: dict[str, Schema] = {
    "cause": {"enum": list(Cause)},
    "status": INTEGER,
    "message": STRING,
    "retry_after": _nullable(NUMBER),
}
_ERROR = {"type": {"const": "error"}, "error_code": INTEGER, "error_message": STRING}
_OPTIONAL_ERROR_FIELDS = _fields(STRING, "url original_url") | {
    "safe": BOOLEAN,
    "safe_type": _SAFE_TYPE,
}
_IFRAMELY_LINKS = list_of(
    _object(
        {"type": STRING, "rel": list_of(STRING)},
        _fields(STRING, "href html")
        | {"media": _object({}, _fields(INTEGER, "width height") | {"aspect-ratio": NUMBER})},
    )
)

SCHEMAS = {
    "Error": _object(_ERROR, _OPTIONAL_ERROR_FIELDS),
    "Media": _object(
        {},
        _fields(STRING, "url html")
        | _fields(_nullable(INTEGER), "width height")
        | {"type": {"enum": ["photo", "video", "rich"]}, "duration": INTEGER},
    ),
    "Oembed": _object(
        _fields(STRING, "url provider_name provider_url")
        | {"type": {"enum": ["photo", "video", "rich", "link"]}, "version": {"const": "1.0"}},
        _fields(
            STRING, "title description author_name author_url html thumbnail_url screenshot_url"
        )
        | _fields(INTEGER, "width height thumbnail_width thumbnail_height cache_age"),
    ),
    "Card": _object(_fields(STRING, "url title layout html") | _fields(INTEGER, "width height")),
    "Extract": _object(
        _COMMON_FIELDS
        | _fields(_nullable(STRING), "language content lead")
        | _fields(_nullable(INTEGER), "published offset")
        | _fields(list_of(OBJECT), "entities related app_links")
        | {
            "images": list_of(_object(_EXTRACTED_IMAGE)),
            "favicon_colors": _COLORS,
            "media": ref("Media"),
            "authors": _AUTHORS,
            "keywords": list_of(_object({"name": STRING, "score": INTEGER})),
            "entries": list_of(_object(_ENTRY)),
        },
        _OPTIONAL_FIELDS,
    ),
    "Preview": _object(
        _COMMON_FIELDS
        | _fields(_nullable(STRING), "author_name author_url content")
        | _fields(OBJECT, "place event")
        | {
            "images": list_of(_object(_IMAGE | {"size": _nullable(INTEGER)})),
            "object": ref("Media"),
        },
        _OPTIONAL_FIELDS,
    ),
    "Objectify": _object(
        _COMMON_FIELDS
        | _fields(OBJECT, "place event meta open_graph microformats entry payload")
        | {"images": list_of(_object(_IMAGE)), "oembed": ref("Oembed")},
        _OPTIONAL_FIELDS,
    ),
    "Iframely": _object(
        {
            "url": STRING,
            "meta": _object(
                _fields(STRING, "site canonical"),
                _fields(STRING, "title description author author_url date medium")
                | {"duration": INTEGER},
            ),
            "links": {
                "anyOf": [OBJECT | {"additionalProperties": _IFRAMELY_LINKS}, _IFRAMELY_LINKS]
            },
            "rel": list_of(STRING),
        },
        {"html": STRING},
    ),
    "IframelyError": _object(
        {"error": _object({"source": {"const": "iframely"}, "code": INTEGER, "message": STRING})}
    ),
    "Summaly": _object(
        _fields(STRING, "url sitename")
        | _fields(_nullable(STRING), "title description icon thumbnail thumbnailStyle")
        | _fields(_nullable(STRING), "activityPub fediverseCreator")
        | {
            "sensitive": BOOLEAN,
            "player": _object(
                {"url": _nullable(STRING), "allow": list_of(STRING)}
                | _fields(_nullable(INTEGER), "width height")
            ),
        }
    ),
    "Editorjs": _object(
        {
            "success": {"const": 1},
            "link": STRING,
            "meta": _object(
                {"site_name": STRING},
                _fields(STRING, "title description") | {"image": _object({"url": STRING})},
            ),
        }
    ),
    "EditorjsError": _object({"success": {"const": 0}} | _ERROR, _OPTIONAL_ERROR_FIELDS),
    "Service": _object(
        _fields(STRING, "name displayname provider_name domain favicon about type")
        | _fields(list_of(STRING), "subdomains regex")
    ),
    "Explanation": _object(
        {"original_url": STRING, "milliseconds": NUMBER, "failure": _nullable(_object(_FAILURE))},
        _fields(STRING, "target url kind source")
        | _fields(INTEGER, "age_seconds fresh_seconds")
        | _fields(OBJECT, "timings rules values replies")
        | {"rejected": list_of(_object(_fields(STRING, "field rule value reason")))}
        | {"hops": list_of(STRING), "from_provider": BOOLEAN},
    ),
    "Health": _object({"status": {"const": "ok"}}),
}
