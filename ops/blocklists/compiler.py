"""Reads a blocklist from its file or URL. As a program, it writes the index to a file.

A farm runs this in a process of its own, because a million lines take several seconds to parse.
"""

import asyncio
import logging
import os
import sys
from array import array
from contextlib import closing
from pathlib import Path

from msgspec import json
from msgspec.structs import replace

from unfurld.errors import Failure, OperatorError
from unfurld.ops.blocklists.parsing import compile_list
from unfurld.runtime import logs
from unfurld.runtime.parent_death import die_with_parent
from unfurld.settings import Settings
from unfurld.urls import WEB_SCHEMES, host_of, parse_url, split_target
from unfurld.workers.fetch.curl_client import CurlClient
from unfurld.workers.fetch.dns import DnsBackend
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.queueing.ticket import Ticket

log = logging.getLogger("unfurld.blocklists")

_DOWNLOAD_SECONDS = 120


async def read_list(source: str, settings: Settings, dns: DnsBackend | None = None) -> array[int]:
    """An error names only the host of a URL, whose path or query may hold a secret."""
    is_url, limit = source.startswith(WEB_SCHEMES), settings.fetch.max_list_bytes
    name = f"the list from {host_of(source)}" if is_url else source
    try:
        if is_url:
            content = await asyncio.wait_for(_download(source, settings, dns), _DOWNLOAD_SECONDS)
        else:
            content = _read_file(source, limit + 1)
        if len(content) > limit:
            raise ValueError("it is larger than fetch.max_list_bytes")
        if is_url and not content.strip():
            raise ValueError("it is empty")
        hashes, skipped = compile_list(content)
    except (Failure, OSError, ValueError) as error:
        kind = "malware" if source in settings.fetch.malware_lists else "phishing"
        reason = getattr(error, "strerror", None) or str(error) or "it took too long"
        raise OperatorError(f"fetch.{kind}_lists: cannot read {name}: {reason}") from None
    level = logging.INFO if hashes else logging.WARNING
    log.log(level, "Read %s: %d entries, and %d lines skipped", name, len(hashes), skipped)
    return hashes


def _read_file(path: str, size: int) -> bytes:
    with Path(path).expanduser().open("rb") as file:
        return file.read(size)


async def _download(url: str, settings: Settings, dns: DnsBackend | None) -> bytes:
    """The SSRF guard applies as to any fetch, but `fetch.allow_hosts` and blocklists do not."""
    limit = settings.fetch.max_list_bytes + 1
    fetch = replace(
        settings.fetch, malware_lists=(), phishing_lists=(), allow_hosts=(), max_file_bytes=limit
    )
    ticket = Ticket("", _DOWNLOAD_SECONDS, _DOWNLOAD_SECONDS)
    client = CurlClient(replace(settings, fetch=fetch), dns)
    try:
        with closing(RedirectChain(client, ticket, split_target(parse_url(url)).url, {})) as chain:
            return await (await chain.open()).read(limit)
    finally:
        await client.close()


def main() -> None:
    """Read the arguments from standard input, as they may hold secrets, and print any error."""
    die_with_parent()
    os.nice(5)
    source, path, settings = json.decode(sys.stdin.buffer.read(), type=tuple[str, str, Settings])
    logs.configure(settings.log, "blocklist")
    try:
        index = asyncio.run(read_list(source, settings))
    except OperatorError as error:
        print(error)
        sys.exit(1)
    unfinished = Path(f"{path}.new")
    unfinished.write_bytes(index.tobytes())
    unfinished.replace(path)


if __name__ == "__main__":
    main()
