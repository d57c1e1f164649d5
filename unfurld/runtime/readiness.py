"""Tells a box's frontends that their port will soon close, so that their readiness can fail."""

import os

from unfurld.runtime.rundir import RoleName, RunDir

_MARKER = "stopping"


def announce_stop(rundir: RunDir, role: RoleName) -> None:
    """The announcement is a file, so that even a frontend that starts afterwards sees it."""
    rundir.path(role, os.getpid(), _MARKER).touch()


def is_stopping(rundir: RunDir) -> bool:
    """Whether this frontend or its supervisor has announced that it will stop."""
    markers = (
        rundir.path("frontend", os.getpid(), _MARKER),
        rundir.path("supervisor", os.getppid(), _MARKER),
    )
    return any(marker.exists() for marker in markers)
