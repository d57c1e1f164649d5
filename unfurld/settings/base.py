"""The base class and the helpers from which every section of the settings is built."""

from collections.abc import Iterable
from ipaddress import ip_network
from typing import Any

from msgspec import Meta, Struct


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the config file. To reject a value, raise `ValueError` in `__post_init__`."""


def doc(description: str, **constraints: Any) -> Meta:
    """Describe a setting for users. docs/settings.md is generated from these descriptions."""
    return Meta(description=description, **constraints)


def check_cidr_ranges(setting: str, ranges: Iterable[str]) -> None:
    for text in ranges:
        try:
            ip_network(text, strict=False)
        except ValueError:
            raise ValueError(f"{setting}: {text!r} is not a range such as 10.0.0.0/8") from None
