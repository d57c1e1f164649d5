"""The admission policy: every threshold that decides whether work starts, queues or is refused.

Frontends, workers and the scheduler each enforce a part of it. The numbers depend on each other, so
they are all kept here. `docs/architecture.md` explains them under "Fair queueing".
"""

from unfurld.settings.farm import FarmSettings

# A caller may hold this multiple of what is still free of a resource. One caller alone therefore
# gets threshold / (threshold + 1) of it.
JOB_THRESHOLD = 8
HOST_THRESHOLD = 15
BYTE_THRESHOLD = 3
REFRESH_THRESHOLD = 4
# Downloads get this share of `fetch.max_held_bytes`. The rest caches the sources of resized images.
DOWNLOAD_SHARE = 3 / 4

# A job is refused at once if a queue would take more than this share of its wait. It queues for a
# slot and then for the event loop, and both estimates may be too low.
QUEUE_WAIT_SHARE = 1 / 3
POOL_WAIT_SHARE = 2 / 3  # An article makes two calls, and the second queues too.
# A frontend repeats a worker's refusal for this long, since more than this much work is queued.
REFUSAL_SECONDS = 0.3

# A job needs about ten turns of the event loop, so short turns keep a light caller's latency low.
TURN_MICROSECONDS = 2000
# A reply passes through about this many callbacks, each in its own iteration, to the next request.
ITERATIONS_BETWEEN_TURNS = 8
# Long turns are cheaper, so a caller who has had the worker to itself for a while gets those.
SOLE_CALLER_TURN_MICROSECONDS = 30_000
SOLE_CALLER_AFTER_SECONDS = 10
# A new job will cost about this much on the loop. Charging it at the start keeps a burst of jobs
# from opening more transfers than the loop can serve.
JOB_MICROSECONDS = 500
# What may take longer than this is parsed in the process pool, so that the loop keeps turning.
MAX_INLINE_MICROSECONDS = 15_000
# A parse that takes this much CPU time has blocked the loop. While the worker has other callers,
# that caller's pages are then parsed in the process pool for `BLOCKER_SECONDS`.
BLOCKING_SECONDS = 0.04
BLOCKER_SECONDS = 60


def decompress_microseconds(size: int) -> int:
    return size // 700


def parse_microseconds(size: int) -> int:
    """The cost of a large page's card is mostly that of scanning its scripts and styles."""
    return 150 + size // 200


def pool_threshold(processes: int) -> int:
    """One caller may use every process but one, since a single call can last for seconds."""
    return max(1, processes - 1)


def has_place_in_queue(own: float, queued: int, capacity: int) -> bool:
    """A caller may fill only half of the places that the others leave in a queue."""
    return own < capacity - queued


def max_pending_jobs(farm: FarmSettings, workers: int) -> int:
    """Workers bound their own queues. A frontend needs this bound for when they do not answer."""
    return 2 * (farm.max_jobs + farm.max_queued_jobs) * max(1, workers)
