"""The class behind each role, imported only by the process that plays it."""

from collections.abc import Callable
from socket import socket

from unfurld.ops.process.runner import Role
from unfurld.runtime.rundir import RoleName, RunDir
from unfurld.settings import Settings


def role_maker(name: RoleName) -> Callable[[Settings, RunDir, list[socket]], Role]:
    if name == "frontend":
        from unfurld.frontends.frontend import Frontend

        return Frontend
    if name == "scheduler":
        from unfurld.frontends.watch.scheduler.process import SchedulerProcess

        return lambda settings, rundir, _: SchedulerProcess(settings, rundir)
    from unfurld.workers.worker import Worker

    return lambda settings, rundir, _: Worker(settings, rundir)
