"""A flat list of all settings by dotted name, for environment variables, errors and docs."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from msgspec import NODEFAULT, inspect, json

from unfurld.settings import Settings
from unfurld.settings.examples import EXAMPLES

_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
_TYPE_NAMES = {
    inspect.BoolType: "true or false",
    inspect.IntType: "a whole number",
    inspect.FloatType: "a number",
    inspect.StrType: "text",
}


class SettingInfo(NamedTuple):
    name: str  # Examples are `port`, `fetch.proxy` and `fetch.sites[].host`.
    kind: inspect.Type
    description: str
    default: Any
    required: bool

    @property
    def variable(self) -> str | None:
        if "[]" in self.name:
            return None
        name = "tier" if self.name == "tiers" else self.name  # This matches the `--tier` flag.
        return "UNFURLD_" + name.replace(".", "_").upper()

    @property
    def expects(self) -> str:
        if isinstance(self.kind, inspect.LiteralType):
            return "one of " + ", ".join(f'"{value}"' for value in self.kind.values)
        if isinstance(self.kind, inspect.CollectionType):
            is_of_tables = isinstance(self.kind.item_type, inspect.StructType)
            return "a list of tables" if is_of_tables and self.name != "tiers" else "a list"
        limits = [
            f"{words} {limit:g}"
            for bound, words in _BOUNDS.items()
            if (limit := getattr(self.kind, bound, None)) is not None
        ]
        if pattern := getattr(self.kind, "pattern", None):
            limits.append(f"matching `{pattern}`")
        if length := getattr(self.kind, "min_length", None):
            limits.append(f"of at least {length} characters" if length > 1 else "not empty")
        return ", ".join([_TYPE_NAMES.get(type(self.kind), "a table"), *limits])

    def example(self, as_toml: bool = False) -> str:
        """Return a good value, written for a flag or a variable, or else for a config file."""
        example = EXAMPLES.get(self.name) or self._plain_example()
        if as_toml or "{" in example:
            return example
        return example.strip("[]").replace('"', "").replace(", ", ",")

    def _plain_example(self) -> str:
        if self.default not in (None, (), ""):
            return json.encode(self.default).decode()
        if isinstance(self.kind, inspect.IntType | inspect.FloatType):
            return f"{max(self.kind.ge or 0, 10):.0f}"
        return "true" if isinstance(self.kind, inspect.BoolType) else ""


def setting_named(name: str) -> SettingInfo | None:
    """The name may have indexes, as in `tiers[1].url`. `tiers[1]` gives the list `tiers`."""
    name = re.sub(r"\[\d+]", "[]", name).removesuffix("[]")
    return next((entry for entry in catalogue() if entry.name == name), None)


@cache
def catalogue() -> tuple[SettingInfo, ...]:
    return tuple(_flatten(inspect.type_info(Settings), ""))


def _flatten(section: inspect.Type, prefix: str) -> Iterator[SettingInfo]:
    if not isinstance(section, inspect.StructType):
        return
    for field in section.fields:
        name = prefix + field.encode_name
        kind, description = _unwrap(field.type)
        if isinstance(kind, inspect.StructType):
            yield from _flatten(kind, f"{name}.")
            continue
        default = None if field.default is NODEFAULT else field.default
        yield SettingInfo(name, kind, description, default, field.required)
        if isinstance(kind, inspect.CollectionType):
            yield from _flatten(kind.item_type, f"{name}[].")


def _unwrap(kind: inspect.Type, description: str = "") -> tuple[inspect.Type, str]:
    if isinstance(kind, inspect.Metadata):
        description = (kind.extra_json_schema or {}).get("description", description)
        return _unwrap(kind.type, description)
    if isinstance(kind, inspect.UnionType):  # It is `X | None`, and TOML cannot express None.
        return _unwrap(kind.types[0], description)
    return kind, description
