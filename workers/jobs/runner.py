"""Where a worker's jobs meet: those that ask the same thing share one piece of work."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from unfurld.errors import Cause, Failure
from unfurld.metrics.names import STAGE_TIME, UNCACHED
from unfurld.wire import Display, Displayed, Failed, Job, JobResult, Outcome, Task
from unfurld.workers.jobs.suspects import Suspects
from unfurld.workers.pipeline.pipeline import Pipeline
from unfurld.workers.pipeline.thumbnails import SIZES_KEPT_SECONDS

log = logging.getLogger(__name__)

# Long enough for a frontend to write a result where the others will find it.
_KEEP_SECONDS = 1.0
_LARGEST_KEPT_PICTURE = 500_000
_FORESIGHT_SECONDS = 1.0
_Key = tuple[Task, bool]


@dataclass(slots=True, eq=False)
class _Piece:
    made_at: float
    jobs: list[Job] = field(default_factory=list)
    work: JobResult | None = None


class JobRunner:
    def __init__(
        self,
        unfurler: Pipeline,
        suspects: Suspects,
        answer: Callable[[Job, JobResult | None], None],
    ) -> None:
        self.unfurler = unfurler
        self.running: set[asyncio.Task[None]] = set()
        self._suspects, self._answer = suspects, answer
        self._settings = unfurler.settings
        self._pieces: dict[_Key, _Piece] = {}
        # Side calls that jobs will soon make. Those that wait long for a host are left out,
        # or one slow host would get every article refused.
        self._foreseen: dict[_Piece, int] = {}

    @property
    def full(self) -> bool:
        return (
            len(self.running) >= self._settings.farm.max_jobs
            or self.unfurler.pacer.backlog_seconds > self._settings.fetch.deadline_seconds / 5
        )

    def take(self, job: Job) -> None:
        now = time.monotonic()
        if job.deadline <= now:  # It sat here while this worker was frozen.
            return
        STAGE_TIME.record((now - job.sent_at) * 1000, "queue")
        key = job.task, job.force
        piece = self._pieces.get(key)
        if piece is None or piece.made_at < job.not_before:
            if not self._has_room(job.task):
                self._answer(job, None)
                return
            piece = self._pieces[key] = _Piece(time.time())
            if calls := _side_calls(job.task):
                self._foreseen[piece] = calls
                loop = asyncio.get_running_loop()
                loop.call_later(_FORESIGHT_SECONDS, self._foreseen.pop, piece, None)
            run = asyncio.create_task(self._run(key, piece, job))
            self.running.add(run)
            run.add_done_callback(self.running.discard)
        if piece.work:
            self._answer(job, piece.work)
        else:
            piece.jobs.append(job)

    def _has_room(self, task: Task) -> bool:
        if not isinstance(task, Display) and task.background:
            return len(self.running) < self._settings.farm.max_jobs / 4 and not self._is_behind(8)
        return not (self.full or (_side_calls(task) and self._is_behind(3)))

    def _is_behind(self, share_of_deadline: int) -> bool:
        """Heavy work that would only time out in the queue is better refused at once."""
        backlog = self.unfurler.sideline.seconds_for(sum(self._foreseen.values()))
        return backlog > self._settings.fetch.deadline_seconds / share_of_deadline

    async def _run(self, key: _Key, piece: _Piece, job: Job) -> None:
        if job.crash_count:
            async with self._suspects.watch(job.task.url, alone=job.crash_count > 1):
                outcome = await self._attempt(job)
        else:
            outcome = await self._attempt(job)
        self._foreseen.pop(piece, None)
        piece.work = JobResult(outcome, piece.made_at, self.unfurler.policy)
        for waiting in piece.jobs:
            self._answer(waiting, piece.work)
        if seconds := self._keep_seconds(job, outcome):
            asyncio.get_running_loop().call_later(seconds, self._forget, key, piece)
        else:
            self._forget(key, piece)

    async def _attempt(self, job: Job) -> Outcome:
        UNCACHED.add()
        just_purged = job.not_before > time.time() - SIZES_KEPT_SECONDS
        try:
            return await self.unfurler.do(job.task, job.deadline, job.force or just_purged)
        except Failure as failure:
            return Failed.of(failure)
        except asyncio.CancelledError:
            raise
        except BaseException:  # A Rust library's panic is no Exception.
            log.exception("A job failed unexpectedly")
            return Failed(Cause.INTERNAL, "Reading this URL failed unexpectedly; see the log")

    def _keep_seconds(self, job: Job, outcome: Outcome) -> float:
        cache = self._settings.cache
        if self._settings.no_cache:
            return 0
        if isinstance(outcome, Displayed) and len(outcome.picture.data) > _LARGEST_KEPT_PICTURE:
            return 0
        if job.force:  # Repeats get this same result, which is what limits forcing.
            return cache.force_interval_seconds
        if not isinstance(job.task, Display) and job.task.background:
            return 0
        if isinstance(outcome, Failed):
            return min(_KEEP_SECONDS, cache.failure_seconds / 6)
        return min(_KEEP_SECONDS, cache.ttl_seconds / 2)

    def _forget(self, key: _Key, piece: _Piece) -> None:
        if self._pieces.get(key) is piece:
            del self._pieces[key]


def _side_calls(task: Task) -> int:
    if isinstance(task, Display):
        return 1
    return 2 if task.depth == "article" else 0  # Its text, and then its images.
