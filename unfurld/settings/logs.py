"""Settings for logging."""

from typing import Annotated, Literal

from unfurld.settings.base import Section, doc


class LogSettings(Section, frozen=True, kw_only=True):
    level: Annotated[
        Literal["debug", "info", "warning", "error"], doc("Less severe messages are not logged.")
    ] = "info"
    format: Annotated[Literal["text", "json"], doc("Each line has this format.")] = "text"
    access: Annotated[bool, doc("Every request is logged.")] = False
