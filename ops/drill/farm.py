"""The farm that faults are injected into. It can be restarted, and asked for its health."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import Any

from unfurld.ops.local_servers.processes import Service
from unfurld.runtime import control

HOT_PAGES = 50
PROCESSES_PER_ROLE = 2


class DrillFarm:
    def __init__(self, launch: Callable[[], AbstractContextManager[Service]]) -> None:
        self._launch, self._stack = launch, ExitStack()
        self.start()

    def start(self) -> None:
        self.service = self._stack.enter_context(self._launch())

    def close(self) -> None:
        self._stack.close()

    @property
    def state(self) -> Path:
        """The state folder as the farm sees it, since it may have its own mount namespace."""
        return Path(f"/proc/{self.service.pid}/root{self.service.state_dir}")

    def statuses(self, role: str) -> dict[int, dict[str, Any]]:
        """Return the status of each process of this role that answers, by its pid."""
        statuses = {}
        for path in self.state.glob(f"run/{role}-*.control"):
            with suppress(control.Unreachable):
                status = asyncio.run(control.ask(path, "status"))
                statuses[status["pid"]] = status
        return statuses

    def tier_states(self) -> set[str]:
        frontends = self.statuses("frontend").values()
        return {tier["state"] for frontend in frontends for tier in frontend["tiers"]}

    def is_healthy(self) -> bool:
        frontends, workers = self.statuses("frontend"), self.statuses("worker")
        return (
            len(frontends) == len(workers) == PROCESSES_PER_ROLE
            and all(set(status["workers_seen"]) == set(workers) for status in frontends.values())
            and self.tier_states() == {"ok"}
        )
