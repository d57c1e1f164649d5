"""A farm to do harm to. The drill is its init system, and asks its processes how they are."""

import asyncio
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from unfurld.ops.local_servers.processes import UNFURLD, free_port, http_status, running
from unfurld.runtime import control

_EACH = 2  # Frontends, and workers.
_PATIENCE_SECONDS = 60


class NeverHappened(Exception):
    pass


def wait_until(condition: Callable[[], object], what: str) -> None:
    give_up = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > give_up:
            raise NeverHappened(f"waited {_PATIENCE_SECONDS} s for {what}")
        time.sleep(0.05)


def on_small_disk(folder: Path) -> tuple[str, ...]:
    """A command's prefix that gives it, and nobody else, 16 MB of disk at `folder`."""
    mount = 'mount -t tmpfs -o size=16m none "$0" && exec "$@"'
    return "unshare", "-rm", "sh", "-c", mount, str(folder)


def can_mount(folder: Path) -> bool:
    trial = ["env", *on_small_disk(folder), "true"]
    return subprocess.run(trial, capture_output=True).returncode == 0


class Farm:
    def __init__(
        self, folder: Path, flags: Sequence[str], config: str, prefix: Sequence[str] = ()
    ) -> None:
        self.port, self._folder = free_port(), folder
        config_file = folder.with_suffix(".toml")
        config_file.write_text(config)
        self._command = [
            *(*prefix, *UNFURLD, "serve", "--port", str(self.port), "--state-dir", str(folder)),
            *("--frontends", str(_EACH), "--workers", str(_EACH), "--config", str(config_file)),
            *("--allow-network", "127.0.0.0/8", *flags),
        ]
        self._running = ExitStack()
        self.start()

    def start(self) -> None:
        self.service = self._running.enter_context(
            running(
                self._command, self.port, ready=lambda port: http_status(port, "/health") == 200
            )
        )

    def close(self) -> None:
        self._running.close()

    @property
    def state(self) -> Path:
        """The state folder as the farm sees it, which may be on a disk of its own."""
        return Path(f"/proc/{self.service.pid}/root{self._folder}")

    def members(self, role: str) -> dict[int, dict[str, Any]]:
        """The status of each that answers, by its process id."""
        found = {}
        for path in self.state.glob(f"run/{role}-*.control"):
            with suppress(control.Unreachable):
                status = asyncio.run(control.ask(path, "status"))
                found[status["pid"]] = status
        return found

    def tier_states(self) -> set[str]:
        return {tier["state"] for one in self.members("frontend").values() for tier in one["tiers"]}

    def is_whole(self) -> bool:
        frontends, workers = self.members("frontend"), self.members("worker")
        return (
            len(frontends) == len(workers) == _EACH
            and all(set(one["workers_seen"]) == set(workers) for one in frontends.values())
            and self.tier_states() == {"ok"}
        )
