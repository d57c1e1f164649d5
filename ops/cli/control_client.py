"""A running box, as the commands see it: whoever answers in its run folder."""

import asyncio
from collections.abc import Sequence
from typing import Any, get_args

from unfurld.errors import OperatorError
from unfurld.runtime import control
from unfurld.runtime.rundir import RoleName, RunDir

Member = tuple[RoleName, int]

ROLES: tuple[RoleName, ...] = get_args(RoleName)


async def survey(rundir: RunDir) -> dict[Member, dict[str, Any]]:
    """Each living process's status, asked directly, so that a frozen supervisor hides nothing."""

    async def status(role: RoleName, pid: int) -> Any:
        try:
            return await control.ask(rundir.path(role, pid, "control"), "status")
        except control.Unresponsive:
            return {"pid": pid, "state": "silent"}
        except control.Unreachable:
            return None

    members = [(role, pid) for role in ROLES for pid in rundir.pids(role)]
    statuses = await asyncio.gather(*(status(*member) for member in members))
    if not any(statuses):
        raise OperatorError(
            f"No farm is running in {rundir.state}. "
            "Start one with `unfurld serve`, or name its folder with --state-dir."
        )
    return {member: found for member, found in zip(members, statuses, strict=True) if found}


async def tell(
    rundir: RunDir, members: Sequence[Member], command: str, **arguments: Any
) -> list[Any]:
    """Give each process the command, even if another refuses it, then raise the first refusal."""
    asks = (control.ask(rundir.path(*m, "control"), command, **arguments) for m in members)
    results = await asyncio.gather(*asks, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results


async def change_settings(rundir: RunDir, command: str, **arguments: Any) -> list[Any]:
    """Tell those that own their settings: the supervisor, and any role that runs alone."""
    found = await survey(rundir)
    supervised = any(role == "supervisor" for role, _ in found)
    owners = [
        (role, pid)
        for (role, pid), status in found.items()
        # A silent process cannot say whose it is; a supervisor brings its own up to date.
        if role == "supervisor" or not status.get("supervised", supervised)
    ]
    return await tell(rundir, owners, command, wait_seconds=10, **arguments)


async def tell_supervisor(rundir: RunDir, command: str, **arguments: Any) -> None:
    """Wait for as long as the supervisor takes, which puts a limit on each step itself."""
    for (role, pid), status in (await survey(rundir)).items():
        if role == "supervisor":
            if status["state"] != "serving":
                raise OperatorError(f"The supervisor ({pid}) is {status['state']}")
            await tell(rundir, [(role, pid)], command, wait_seconds=None, **arguments)
            return
    raise OperatorError(f"These roles run without `unfurld serve`: {command} them where they do")
