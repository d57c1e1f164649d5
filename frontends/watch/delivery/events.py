"""Server-sent events, and the diffs that spare a client from receiving unchanged fields."""

from typing import Any

from msgspec import json

from unfurld.errors import Failure

Fields = dict[str, Any]


def encode_event(name: str, data: Fields) -> bytes:
    """JSON has no raw line breaks, so no text can end the event early."""
    return b"event: %b\ndata: %b\n\n" % (name.encode(), json.encode(data))


def state_event(url: str, state: Fields | Failure) -> bytes:
    if isinstance(state, Failure):
        error = {"status": state.status, "cause": state.cause, "message": state.message}
        return encode_event("removed", {"url": url, "error": error})
    return encode_event("added", {"url": url, "fields": state})


def refresh_event(url: str, error: str | None) -> bytes:
    if error:
        return encode_event("failing", {"url": url, "cause": error})
    return encode_event("recovered", {"url": url})


def changed_event(url: str, old: Fields, new: Fields) -> bytes:
    """Return no bytes if nothing has changed."""
    fields = {name: value for name, value in new.items() if name not in old or old[name] != value}
    entries = {}
    # Some feeds repeat an id. Their entries are sent whole, like any other field.
    if "entries" in fields and _has_unique_ids(old["entries"]) and _has_unique_ids(new["entries"]):
        entries = _diff_entries(old["entries"], fields.pop("entries"))
    cleared = [name for name in old if name not in new]
    diff = _non_empty(fields=fields, cleared=cleared, entries=entries)
    return encode_event("changed", {"url": url} | diff) if diff else b""


def _has_unique_ids(entries: list[Fields]) -> bool:
    return len({entry["id"] for entry in entries}) == len(entries)


def _diff_entries(old: list[Fields], new: list[Fields]) -> Fields:
    before, after = ({entry["id"]: entry for entry in entries} for entries in (old, new))
    return _non_empty(
        added=[entry for key, entry in after.items() if key not in before],
        changed=[entry for key, entry in after.items() if before.get(key, entry) != entry],
        removed=[key for key in before if key not in after],
        order=list(after) if list(after) != list(before) else [],
    )


def _non_empty(**parts: Any) -> Fields:
    return {name: part for name, part in parts.items() if part}
