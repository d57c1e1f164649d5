"""The interface of a process's role, and a factory that imports only the role that is needed."""

from collections.abc import Callable
from socket import socket
from typing import Any, Protocol

from unfurld.errors import OperatorError
from unfurld.runtime import control
from unfurld.runtime.rundir import RoleName, RunDir
from unfurld.settings import Settings


class PartlyApplied(OperatorError):
    """New settings are in force, but some supervised processes do not have them yet."""


class ProcessRole(Protocol):
    """A supervisor, frontend, worker, browser worker or scheduler."""

    @property
    def commands(self) -> control.Commands:
        """The role's own control commands, which are called with JSON keyword arguments."""

    async def start(self) -> None: ...

    async def drain(self) -> None:
        """Finish the work in progress, then close everything."""

    async def apply(self, settings: Settings) -> None:
        """Switch to new settings, which have already been validated."""

    def status(self) -> dict[str, Any]:
        """Return this process's part of `unfurld status --json`."""


def role_factory(name: RoleName) -> Callable[[Settings, RunDir, list[socket]], ProcessRole]:
    if name == "frontend":
        from unfurld.frontends.frontend import Frontend

        return Frontend
    if name == "scheduler":
        from unfurld.frontends.watch.scheduler.process import SchedulerProcess

        return lambda settings, rundir, _: SchedulerProcess(settings, rundir)
    if name == "browser":
        return _browser_worker
    from unfurld.workers.worker import Worker

    return lambda settings, rundir, _: Worker(settings, rundir)


def _browser_worker(settings: Settings, rundir: RunDir, _: list[socket]) -> ProcessRole:
    from unfurld.workers.browser.requirements import find_chromium

    find_chromium(settings.browser)  # If Playwright is missing, this says so more clearly.
    from unfurld.workers.browser.worker import BrowserWorker

    return BrowserWorker(settings, rundir)
