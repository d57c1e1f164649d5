"""What is logged, and in which form."""

from typing import Annotated, Literal

from unfurld.settings.base import Section, about


class LogSettings(Section, frozen=True, kw_only=True):
    level: Annotated[
        Literal["debug", "info", "warning", "error"], about("The least that is worth a line.")
    ] = "info"
    format: Annotated[Literal["text", "json"], about("The form of each line.")] = "text"
    access: Annotated[bool, about("Log every request.")] = False
