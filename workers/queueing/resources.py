"""What a worker's callers share, with the capacity and fairness threshold of each resource."""

import math

from unfurld.settings.farm import FarmSettings
from unfurld.settings.fetch import FetchSettings
from unfurld.workers.queueing.fair_semaphore import FairSemaphore

# One caller alone gets threshold / (threshold + 1) of a resource.
_JOB_THRESHOLD = 8
_HOST_THRESHOLD = 15
_BYTE_THRESHOLD = 3
# Downloads get this share of `fetch.max_held_bytes`. The rest caches the sources of resized images.
DOWNLOAD_SHARE = 3 / 4
# A job needs about ten turns of the event loop, so short turns keep a light caller's latency low.
TURN_MICROSECONDS = 2000


def job_slots(settings: FarmSettings) -> FairSemaphore:
    return FairSemaphore(settings.max_jobs, _JOB_THRESHOLD, isolate_flows=True)


def host_slots(settings: FetchSettings) -> FairSemaphore:
    return FairSemaphore(settings.max_per_host, _HOST_THRESHOLD)


def download_memory(settings: FetchSettings) -> FairSemaphore:
    return FairSemaphore(math.ceil(settings.max_held_bytes * DOWNLOAD_SHARE), _BYTE_THRESHOLD)


def pool_processes(size: int) -> FairSemaphore:
    """One caller may use every process but one, since a single call can last for seconds."""
    return FairSemaphore(size, max(1, size - 1))


def loop_time() -> FairSemaphore:
    """It is released at every turn of the loop, so nothing needs to be kept back."""
    return FairSemaphore(TURN_MICROSECONDS, math.inf)
