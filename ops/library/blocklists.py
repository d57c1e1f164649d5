"""Loads the blocklists that the settings name. A farm keeps them in its state folder instead."""

import logging
import math
import time

from unfurld import blocklists
from unfurld.errors import Cause, Failure, OperatorError
from unfurld.ops.blocklists.compiler import read_list
from unfurld.settings import Settings
from unfurld.workers.fetch.dns import DnsBackend

log = logging.getLogger(__name__)

_read_at: dict[str, float] = {}  # Like the lists themselves, this is shared by the whole process.


async def refresh_blocklists(settings: Settings, dns: DnsBackend | None) -> None:
    """Read each list that is missing or old. Raise if one has never been read."""
    for source in blocklists.sources_of(settings.fetch):
        if time.monotonic() - _read_at.get(source, -math.inf) < settings.fetch.list_refresh_seconds:
            continue
        try:
            blocklists.indexes[source] = await read_list(source, settings, dns)
        except OperatorError as error:
            if source not in blocklists.indexes:
                raise Failure(Cause.BAD_REQUEST, str(error)) from None
            log.warning("%s. The earlier list stays in force.", error)
        _read_at[source] = time.monotonic()
