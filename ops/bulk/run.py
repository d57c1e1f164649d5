"""Runs a list of URLs through worker processes or a farm, and writes a line for each."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import aclosing, nullcontext
from typing import BinaryIO, NamedTuple

import uvloop

from unfurld.errors import Failure
from unfurld.ops.bulk.output import OK, line_for, open_output, skip_written
from unfurld.ops.bulk.processes import ProcessBackend
from unfurld.ops.bulk.progress import ProgressBar
from unfurld.ops.bulk.source import read_in_thread
from unfurld.ops.library.backend import Backend, EndpointName
from unfurld.ops.library.remote import RemoteBackend
from unfurld.ops.library.scheduler import CallScheduler
from unfurld.ops.process.runner import raise_open_file_limit
from unfurld.runtime.cores import usable_cores
from unfurld.settings import Settings

# This many URLs at once keep a core busy while it waits for distant sites.
_CALLS_PER_PROCESS = 256
_CALLS_TO_A_FARM = 256


class BulkRun(NamedTuple):
    settings: Settings
    endpoint: EndpointName
    query: str
    farm: str | None
    key: str | None

    def write(self, urls: Iterator[str], total: int | None, path: str | None, resume: bool) -> None:
        """Write to the file at `path`, or else to standard output."""
        raise_open_file_limit()
        with open_output(path, resume) if path else nullcontext(sys.stdout.buffer) as file:
            written = skip_written(path, urls, self.endpoint) if path and resume else Counter()
            with ProgressBar(total, written) as progress:
                uvloop.run(self._write_lines(urls, file, progress))

    async def _write_lines(
        self, urls: Iterator[str], file: BinaryIO, progress: ProgressBar
    ) -> None:
        backend, concurrency = self._open_backend()
        per_host, is_terminal = self.settings.fetch.max_per_host, file.isatty()
        scheduler = CallScheduler(backend, self.endpoint, self.query, concurrency, per_host)
        async with aclosing(backend), aclosing(scheduler.results(read_in_thread(urls))) as results:
            async for url, result in results:
                if is_terminal:
                    progress.erase()
                file.write(line_for(self.endpoint, url, result))
                file.flush()  # A run that is killed then loses nothing that it has finished.
                progress.add(result.cause.value if isinstance(result, Failure) else OK)

    def _open_backend(self) -> tuple[Backend, int]:
        """Return the backend, and the number of calls that it should be given at once."""
        if self.farm:
            return RemoteBackend(self.farm, self.key), _CALLS_TO_A_FARM
        backend = ProcessBackend(self.settings, usable_cores())
        return backend, backend.size * _CALLS_PER_PROCESS
