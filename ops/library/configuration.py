"""Loads the farm's settings for use inside another program."""

import resource
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from unfurld.errors import OperatorError
from unfurld.settings import Settings
from unfurld.settings.sources import Sources

# Idle connections may take this share of the program's open files. A farm raises its own limit.
_OPEN_FILE_SHARE = 1 / 4


def load_settings(overrides: Mapping[str, Any] | None) -> Settings:
    """`overrides` has the shape of the config file, and takes the place of a command's flags."""
    try:
        settings = Sources(dict(overrides or {}), flags_origin="the parameter `settings`").load()
    except OperatorError as error:
        raise ValueError(str(error)) from None
    open_files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    idle = int(open_files * _OPEN_FILE_SHARE)
    if 0 < idle < settings.fetch.max_idle_connections:
        return replace(settings, fetch=replace(settings.fetch, max_idle_connections=idle))
    return settings
