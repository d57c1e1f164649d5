"""What every group of settings is made of."""

from typing import Any

from msgspec import Meta, Struct


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the config file. A `ValueError` from `__post_init__` stops the start."""


def about(description: str, **bounds: Any) -> Meta:
    """Describe a setting. The reference page is generated from these."""
    return Meta(description=description, **bounds)
