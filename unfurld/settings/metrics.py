"""Settings for the metrics that are sent to statsd."""

import re
from typing import Annotated

from unfurld.settings.base import Section, doc

_ADDRESS = re.compile(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w.-]+)):([0-9]{1,5})")


def statsd_address(text: str) -> tuple[str, int]:
    found = _ADDRESS.fullmatch(text.strip())
    if not found or not 0 < int(found[3]) < 65536:
        raise ValueError(f"statsd: {text!r} is not HOST:PORT, such as 127.0.0.1:8125")
    return found[1] or found[2], int(found[3])


class MetricsSettings(Section, frozen=True, kw_only=True):
    prefix: Annotated[
        str, doc("Every metric's name starts with this. Boxes that share it are added up.")
    ] = "unfurld"
    timing_step: Annotated[
        int, doc("statsd gets one timing in this many. Use one value on all boxes.", gt=0, le=1000)
    ] = 4

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", self.prefix, re.ASCII):
            raise ValueError(
                f"prefix: {self.prefix!r} must be letters, digits, - and _, with dots between parts"
            )
