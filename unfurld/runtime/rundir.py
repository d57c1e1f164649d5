"""The runtime folder, where the processes of one box find each other's sockets."""

import fcntl
import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Literal

import psutil

from unfurld.errors import OperatorError

log = logging.getLogger(__name__)

RoleName = Literal["supervisor", "frontend", "worker", "browser", "scheduler"]

# A socket's path may have 103 bytes on macOS and 107 on Linux, and our file names take up to 27.
_MAX_FOLDER_BYTES = 75


def private_folder(path: Path) -> Path:
    """Make a folder that only this user can enter."""
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.geteuid() not in (0, path.stat().st_uid):
            raise OperatorError(f"state_dir: {path} belongs to another user")
        if not os.listdir(path):  # A folder that is already in use keeps its permissions.
            path.chmod(0o700)
    except OSError as error:
        raise OperatorError(f"state_dir: cannot use {path}: {error.strerror}") from None
    return path


def inode_of(path: Path) -> int | None:
    """While a file is open no other gets its inode number, so this shows if it was replaced."""
    with suppress(OSError):
        return path.stat().st_ino
    return None


class RunDir:
    """A process's own files are named `ROLE-PID.PURPOSE`, so no two processes bind one path.

    The folder may be deleted while the farm runs. Each process then recreates the files it uses.
    """

    def __init__(self, state_dir: str) -> None:
        self.state = Path(state_dir).expanduser().resolve()
        folder = self.state / "run"
        if len(bytes(folder)) > _MAX_FOLDER_BYTES:
            folder = Path("/tmp", f"unfurld-{blake2b(bytes(folder), digest_size=8).hexdigest()}")
        self.folder = folder
        self._make_folders()
        self._maintained: dict[Path, tuple[Callable[[], object], int | None]] = {}
        self._restore_failed = False

    def maintain(self, path: Path, create: Callable[[], object]) -> None:
        """Call `create` now, and from `restore` whenever the file has been deleted or replaced."""
        self._maintained[path] = create, None  # If `create` fails, `restore` tries again.
        if not self.folder.exists():  # It may have been deleted while this process was starting.
            with suppress(OperatorError):  # `create` then fails in the way that its caller expects.
                self._make_folders()
        create()
        self.recreate_if_deleted(path, create)

    def recreate_if_deleted(self, path: Path, create: Callable[[], object]) -> None:
        """Like `maintain`, for a file that this process has already created."""
        self._maintained[path] = create, inode_of(path)

    def forget(self, path: Path) -> None:
        self._maintained.pop(path, None)

    def restore(self) -> None:
        """Recreate the folders and this process's files, if any of them is missing."""
        errors = []
        for path, (create, inode) in list(self._maintained.items()):
            lost = inode is None or inode != inode_of(path)
            try:
                if lost or not self.state.exists():  # The run folder may be somewhere else.
                    self._make_folders()
                if lost:
                    self.maintain(path, create)
            except Exception as error:  # Open sockets still work, so the process carries on.
                errors.append(f"{path}: {error}")
        if errors and not self._restore_failed:
            log.warning("Cannot recreate %s; will keep trying", errors[0])
        self._restore_failed = bool(errors)

    def lock_farm(self) -> None:
        """Allow one farm per state folder. The kernel releases the lock even after a crash."""
        lock = os.open(self.folder / "farm.lock", os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
            raise OperatorError(
                f"state_dir: {self.state} is in use by another farm; "
                "stop that one, or give this one its own --state-dir"
            ) from None

    def path(self, role: RoleName, pid: int, purpose: str) -> Path:
        return self.folder / f"{role}-{pid}.{purpose}"

    def address(self, role: RoleName, pid: int, purpose: str) -> str:
        """Return the same path as a ZeroMQ endpoint."""
        return f"ipc://{self.path(role, pid, purpose)}"

    def pids(self, role: RoleName, purpose: str = "control") -> list[int]:
        """List the processes that have such a file. Some of them may have died."""
        start, end = f"{role}-", f".{purpose}"
        try:
            names = os.listdir(self.folder)
        except FileNotFoundError:
            return []
        return sorted(
            int(name[len(start) : -len(end)])
            for name in names
            if name.startswith(start) and name.endswith(end)
        )

    def unreachable_pids(self, role: RoleName) -> set[int]:
        """List the running processes whose control socket has been deleted and not yet recreated.

        Only Linux lists such sockets. Elsewhere the result is empty.
        """
        try:
            sockets = Path("/proc/net/unix").read_text(errors="surrogateescape")
        except OSError:
            return set()
        pattern = rf" {re.escape(str(self.folder))}/{role}-(\d+)\.control$"
        listed = set(map(int, re.findall(pattern, sockets, re.MULTILINE)))
        missing = listed.difference(self.pids(role))
        # Another container on the same network may use the same path for a folder of its own.
        return {pid for pid in missing if _has_socket(pid, self.path(role, pid, "control"))}

    def remove_files(self, role: RoleName, pid: int) -> None:
        """Remove the files of a process that has ended."""
        with suppress(OSError):
            for path in self.folder.glob(f"{role}-{pid}.*"):
                path.unlink(missing_ok=True)

    def _make_folders(self) -> None:
        private_folder(self.state)
        owner = private_folder(self.folder).lstat().st_uid
        if owner not in (os.geteuid(), self.state.stat().st_uid):
            raise OperatorError(f"state_dir: {self.folder} belongs to another user")


def _has_socket(pid: int, path: Path) -> bool:
    with suppress(psutil.Error):
        return any(
            str(each.laddr) == str(path) for each in psutil.Process(pid).net_connections("unix")
        )
    return False
