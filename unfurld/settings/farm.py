"""How a box's processes are run."""

from typing import Annotated

from unfurld.settings.base import Section, about


class FarmSettings(Section, frozen=True, kw_only=True):
    max_jobs: Annotated[
        int, about("Jobs that one worker holds at once. Past it callers get 503.", gt=1)
    ] = 640
    side_processes: Annotated[
        int, about("Most processes that one worker starts for heavy work.", gt=0)
    ] = 3
    silence_seconds: Annotated[
        float, about("How long a worker may be silent before its jobs go to another.", gt=0)
    ] = 1.0
    hung_seconds: Annotated[
        float, about("How long a process may ignore the supervisor before it is killed.", ge=1)
    ] = 10.0
    max_worker_bytes: Annotated[
        int, about("Resident memory, side processes included, at which a worker is replaced.", gt=0)
    ] = 1_500_000_000
    max_workers: (
        Annotated[
            int, about("Setting this lets the number of workers follow the load.", gt=0, le=256)
        ]
        | None
    ) = None
    min_workers: Annotated[int, about("Fewest workers when they follow the load.", gt=0)] = 1
    calm_seconds: Annotated[
        float, about("How long the load must be low before a worker is given up.", gt=0)
    ] = 60.0

    def __post_init__(self) -> None:
        if self.min_workers > (self.max_workers or 1):
            raise ValueError("min_workers needs a max_workers that is at least as large")
