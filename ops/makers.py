"""The class behind each role, imported only by the process that plays it."""

from collections.abc import Callable
from socket import socket

from unfurld.ops.roles import Role
from unfurld.rundir import RoleName, RunDir
from unfurld.settings import Settings


def role_maker(name: RoleName) -> Callable[[Settings, RunDir, list[socket]], Role]:
    if name == "frontend":
        from unfurld.frontends.frontend import Frontend

        return Frontend
    if name == "scheduler":
        from unfurld.ops.scheduling import Scheduling

        return lambda settings, rundir, _: Scheduling(settings, rundir)
    from unfurld.workers.worker import Worker

    return lambda settings, rundir, _: Worker(settings, rundir)
