"""The OpenAPI descriptions of `/1/watch` and `/1/live`."""

from typing import Any, get_args

from unfurld.frontends.endpoints.openapi import RENDER_PARAMETERS, parameter_refs
from unfurld.frontends.endpoints.openapi_schemas import (
    BOOLEAN,
    INTEGER,
    NUMBER,
    STRING,
    Schema,
    list_of,
)
from unfurld.frontends.render.options import Endpoint
from unfurld.frontends.watch.endpoints.live import DURATION
from unfurld.settings.watch import MAX_INTERVAL_SECONDS


def _param(name: str, schema: Schema, description: str) -> Schema:
    return {"name": name, "in": "query", "description": description, "schema": schema}


def _operation(summary: str, parameters: list[Schema], content: Schema | None) -> Schema:
    reply: Schema = {"description": summary}
    responses = {"200": reply | {"content": content}} if content else {"204": reply}
    return {"summary": summary, "parameters": parameters, "responses": responses}


def _object(**properties: Any) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


_INTERVAL = _param(
    "interval",
    INTEGER | {"minimum": 1, "maximum": MAX_INTERVAL_SECONDS},
    "Seconds between refreshes. The operator sets the least.",
)
_ENDPOINT = STRING | {"enum": list(get_args(Endpoint))}
_DURATION = STRING | {"pattern": f"^(?:{DURATION.pattern})?$"}
_TEXT_OR_NULL = {"type": ["string", "null"]}
_WATCH = _object(url=STRING, interval=INTEGER)
_WATCH_STATUS = _object(
    **_WATCH["properties"],
    due_at=NUMBER,
    refreshed_at={"type": ["number", "null"]},
    failures=INTEGER,
    error=_TEXT_OR_NULL,
)
_WATCH_LIST = _object(watches=list_of(_WATCH), next=_TEXT_OR_NULL, quota=INTEGER)

WATCH = {
    "put": _operation(
        "Keep a URL fresh",
        [*parameter_refs("url"), _INTERVAL],
        {"application/json": {"schema": _WATCH}},
    ),
    "get": _operation(
        "One watch, or without `url`, all of the key's",
        [
            *parameter_refs("url"),
            _param("after", STRING, "The `next` of the list's previous page."),
        ],
        {"application/json": {"schema": {"anyOf": [_WATCH_STATUS, _WATCH_LIST]}}},
    ),
    "delete": _operation("End a watch", parameter_refs("url"), None),
}
LIVE = {
    "get": _operation(
        "An endless stream of events: added, changed, removed, ready, failing and recovered",
        [
            *parameter_refs(f"url urls wait {RENDER_PARAMETERS}"),
            _param("endpoint", _ENDPOINT, "Whose fields (extract)."),
            _INTERVAL,
            _param("refresh_now", BOOLEAN, "Make the first scheduled refresh due at once."),
            _param("disable_oplog", BOOLEAN, "Poll, even where changes can be tailed."),
            _param("polling_interval", _DURATION, "Seconds between polls."),
            _param("polling_throttle", _DURATION, "Least seconds between two looks at the store."),
        ],
        {"text/event-stream": {}},
    )
    | {
        "description": "`failing` has `url` and `cause`, and says that the URL's scheduled "
        "refreshes fail, so its state may be out of date. `recovered` has `url`, and says that "
        "they no longer do. Both come only after `ready`. Ignore events that you do not know."
    }
}
