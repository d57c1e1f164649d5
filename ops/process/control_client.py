"""The client for the control sockets of a running farm, which it finds in the run folder."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple, get_args

from unfurld.errors import OperatorError
from unfurld.runtime import control
from unfurld.runtime.rundir import RoleName, RunDir
from unfurld.urls import parse_target

ROLES: tuple[RoleName, ...] = get_args(RoleName)
_RESTORE_WAIT_SECONDS = 2


class FarmProcess(NamedTuple):
    role: RoleName
    pid: int


Statuses = dict[FarmProcess, dict[str, Any]]


class ControlClient:
    def __init__(self, rundir: RunDir) -> None:
        self._rundir = rundir

    async def ask(self, process: FarmProcess, command: str, **arguments: Any) -> Any:
        return await control.ask(self._rundir.path(*process, "control"), command, **arguments)

    async def statuses(self) -> Statuses:
        """Ask each process directly, so that this works even if the supervisor is frozen."""
        unreachable = await self._wait_for_sockets()
        listed = {FarmProcess(role, pid) for role in ROLES for pid in self._rundir.pids(role)}
        processes = sorted(
            listed | unreachable, key=lambda each: (ROLES.index(each.role), each.pid)
        )
        replies = await asyncio.gather(*(self._status(each, unreachable) for each in processes))
        if not any(replies):
            raise OperatorError(
                f"No farm is running in {self._rundir.state}. "
                "Start one with `unfurld serve`, or name its folder with --state-dir."
            )
        return {process: reply for process, reply in zip(processes, replies, strict=True) if reply}

    async def _wait_for_sockets(self) -> set[FarmProcess]:
        """Give processes time to recreate deleted control sockets, and return those that do not."""
        deadline = time.monotonic() + _RESTORE_WAIT_SECONDS
        while True:
            unreachable = {
                FarmProcess(role, pid)
                for role in ROLES
                for pid in self._rundir.unreachable_pids(role)
            }
            if not unreachable or time.monotonic() > deadline:
                return unreachable
            await asyncio.sleep(0.05)

    async def _status(self, process: FarmProcess, unreachable: set[FarmProcess]) -> Any:
        try:
            return await self.ask(process, "status")
        except control.Unreachable as error:
            running = isinstance(error, control.Unresponsive) or process in unreachable
            return {"pid": process.pid, "state": "silent"} if running else None

    async def ask_all(
        self, processes: Iterable[FarmProcess], command: str, **arguments: Any
    ) -> list[Any]:
        """Send the command to every process even if one fails, then raise the first error."""
        calls = (self.ask(process, command, **arguments) for process in processes)
        results = await asyncio.gather(*calls, return_exceptions=True)
        for result in results:
            if isinstance(result, BaseException):
                raise result
        return results

    async def change_settings(self, command: str, **arguments: Any) -> list[Any]:
        """Send the command to the supervisor and to each process that runs without one."""
        statuses = await self.statuses()
        has_supervisor = any(process.role == "supervisor" for process in statuses)
        if not has_supervisor and any(status.get("supervised") for status in statuses.values()):
            raise OperatorError("The supervisor cannot be reached, so nothing was changed")
        owners = [
            process
            for process, status in statuses.items()
            # An unresponsive process is assumed to be supervised if there is a supervisor.
            if process.role == "supervisor" or not status.get("supervised", has_supervisor)
        ]
        return await self.ask_all(owners, command, wait_seconds=10, **arguments)

    async def ask_supervisor(self, command: str, **arguments: Any) -> Any:
        """There is no timeout here, because the supervisor has its own for each step."""
        for process, status in (await self.statuses()).items():
            if process.role == "supervisor":
                if status["state"] != "serving":
                    raise OperatorError(f"The supervisor ({process.pid}) is {status['state']}")
                return await self.ask(process, command, wait_seconds=None, **arguments)
        raise OperatorError(
            f"These roles run without `unfurld serve`: {command} them where they do"
        )

    async def purge(self, url: str) -> str:
        """Return the URL as the cache knows it."""
        canonical, statuses = parse_target(url).url, await self.statuses()
        # Frozen frontends are left out, since they read the same tombstones when they resume.
        frontends = (process for process in statuses if process.role == "frontend")
        serving = [process for process in frontends if statuses[process]["state"] == "serving"]
        if not serving:
            raise OperatorError("No frontend is serving, and only frontends reach the tiers")
        await self.ask_all(serving, "purge", wait_seconds=10, url=url)
        return canonical


def status_report(statuses: Statuses) -> dict[str, Any]:
    """Group the statuses by role, as `unfurld status --json` prints them."""
    report: dict[str, Any] = {
        f"{role}s": [status for process, status in statuses.items() if process.role == role]
        for role in ROLES
    }
    report["supervisor"] = next(iter(report.pop("supervisors")), None)
    return report


def tier_reports(statuses: Statuses) -> dict[str, list[dict[str, Any]]]:
    """Group the tier statuses by name. Each frontend reports on every tier separately."""
    reports = defaultdict(list)
    for status in statuses.values():
        for tier in status.get("tiers", ()):
            reports[tier["name"]].append(tier)
    return reports
