"""What a client needs in order to turn one rendering into the next."""

from typing import Any

from msgspec import json

Fields = dict[str, Any]


def event(name: str, data: Fields) -> bytes:
    """JSON has no raw line breaks, so no text can end the event early."""
    return b"event: %b\ndata: %b\n\n" % (name.encode(), json.encode(data))


def difference(old: Fields, new: Fields) -> Fields:
    """Empty if there is none."""
    fields = {name: value for name, value in new.items() if name not in old or old[name] != value}
    entries = {}
    if "entries" in fields and _told_apart(old["entries"]) and _told_apart(new["entries"]):
        entries = _entries(old["entries"], fields.pop("entries"))
    cleared = [name for name in old if name not in new]
    return _unless_empty(fields=fields, cleared=cleared, entries=entries)


def _told_apart(entries: list[Fields]) -> bool:
    """Some feeds repeat an id. Their entries are sent whole, like any other field."""
    return len({entry["id"] for entry in entries}) == len(entries)


def _entries(old: list[Fields], new: list[Fields]) -> Fields:
    before, after = ({entry["id"]: entry for entry in entries} for entries in (old, new))
    return _unless_empty(
        added=[entry for name, entry in after.items() if name not in before],
        changed=[entry for name, entry in after.items() if before.get(name, entry) != entry],
        removed=[name for name in before if name not in after],
        order=list(after) if list(after) != list(before) else [],
    )


def _unless_empty(**parts: Any) -> Fields:
    return {name: part for name, part in parts.items() if part}
