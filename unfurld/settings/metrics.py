"""Metrics and logs."""

from typing import Annotated

from unfurld.settings.base import Section, about


class MetricsSettings(Section, frozen=True, kw_only=True):
    prefix: Annotated[str, about("What every metric's name starts with.")] = "unfurld"


class LogSettings(Section, frozen=True, kw_only=True):
    access: Annotated[bool, about("Log every request.")] = False
