"""The runtime folder, where the processes of one box find each other's sockets."""

import os
import time
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Literal

from unfurld.errors import OperatorError

RoleName = Literal["supervisor", "frontend", "worker", "scheduler"]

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


class RunDir:
    """Each file is named `ROLE-PID.PURPOSE`, so no two processes ever bind one path."""

    def __init__(self, state_dir: str) -> None:
        self.state = private_folder(Path(state_dir).expanduser().resolve())
        folder = self.state / "run"
        if len(bytes(folder)) > _MAX_FOLDER_BYTES:
            folder = Path("/tmp", f"unfurld-{blake2b(bytes(folder), digest_size=8).hexdigest()}")
        self.folder = private_folder(folder)
        if folder.lstat().st_uid not in (os.geteuid(), self.state.stat().st_uid):
            raise OperatorError(f"state_dir: {folder} belongs to another user")

    def path(self, role: RoleName, pid: int, purpose: str) -> Path:
        return self.folder / f"{role}-{pid}.{purpose}"

    def address(self, role: RoleName, pid: int, purpose: str) -> str:
        """Return the same path as a ZeroMQ endpoint."""
        return f"ipc://{self.path(role, pid, purpose)}"

    def pids(self, role: RoleName, purpose: str = "control") -> list[int]:
        """List the processes that have such a file. Some of them may have died."""
        start, end = f"{role}-", f".{purpose}"
        return sorted(
            int(name[len(start) : -len(end)])
            for name in os.listdir(self.folder)
            if name.startswith(start) and name.endswith(end)
        )

    def remove_files(self, role: RoleName, pid: int) -> None:
        """Remove the files of a process that has ended."""
        for path in (*self.folder.glob(f"{role}-{pid}.*"), *self.folder.glob("*.suspects")):
            with suppress(OSError):
                # Frontends need time to read which URLs a crashed worker was parsing.
                if path.suffix != ".suspects" or time.time() - path.stat().st_mtime > 600:
                    path.unlink()
