"""Settings for a box's processes: capacity, health checks and autoscaling."""

from typing import Annotated

from unfurld.settings.base import Section, doc


class FarmSettings(Section, frozen=True, kw_only=True):
    max_jobs: Annotated[
        int, doc("A worker runs this many jobs at once. Further jobs queue.", gt=1)
    ] = 640
    max_queued_jobs: Annotated[
        int, doc("A worker queues this many jobs. One caller may take half of that.", ge=0)
    ] = 10_000
    wait_seconds: Annotated[
        float, doc("A request without `wait` queues this long, and then gets 503.", ge=0, le=60)
    ] = 3.0
    side_processes: Annotated[
        int, doc("A worker starts up to this many processes for heavy work.", gt=0)
    ] = 3
    silence_seconds: Annotated[
        float, doc("A worker's jobs go to another if it is silent for this long.", gt=0)
    ] = 1.0
    hung_seconds: Annotated[
        float, doc("A process that ignores the supervisor for this long is killed.", ge=1)
    ] = 10.0
    drain_delay_seconds: Annotated[
        float, doc("After SIGTERM, readiness fails this long before the port closes.", ge=0, le=600)
    ] = 0.0
    max_worker_bytes: Annotated[
        int, doc("A worker is replaced at this resident memory, child processes included.", gt=0)
    ] = 1_500_000_000
    max_workers: (
        Annotated[int, doc("If set, workers autoscale up to this number.", gt=0, le=256)] | None
    ) = None
    min_workers: Annotated[int, doc("Autoscaling keeps at least this many workers.", gt=0)] = 1
    calm_seconds: Annotated[
        float, doc("Autoscaling removes a worker after the load has been low this long.", gt=0)
    ] = 60.0

    def __post_init__(self) -> None:
        if self.min_workers > (self.max_workers or 1):
            raise ValueError("min_workers needs a max_workers that is at least as large")
