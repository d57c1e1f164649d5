"""A read-through cache of pictures: transformed images from workers, screenshots from browsers."""

from functools import partial

from unfurld import wire
from unfurld.errors import Failure
from unfurld.fetch_policy import check_urls
from unfurld.frontends.resolve.invalidation import Invalidator
from unfurld.frontends.resolve.lookup import Caller, ResolvedPicture
from unfurld.frontends.resolve.record_cache import PictureVariant, RecordCache
from unfurld.frontends.resolve.single_flight import Flight, SingleFlight
from unfurld.settings.fetch import FetchSettings


class PictureResolver:
    def __init__(self, cache: RecordCache, invalidator: Invalidator, flights: SingleFlight) -> None:
        self._cache, self._invalidator, self._flights = cache, invalidator, flights

    async def look_up(
        self, task: wire.PictureTask, force: bool, caller: Caller, limits: FetchSettings
    ) -> ResolvedPicture | Failure:
        """A failure of the job is returned. One that needs no job is raised."""
        check_urls([task.url], limits)
        if not force and (found := await self._cache.get_picture(task.url, _variant(task))):
            picture, redirects = found
            check_urls(redirects.hops, limits)
            return picture
        not_before = self._invalidator.not_before(task.url)
        key = task, force, not_before, self._cache.policy
        flight: Flight[ResolvedPicture | Failure] | Failure
        flight = self._flights.join(key, task, caller)
        if isinstance(flight, Failure):
            return flight
        if flight.job is None:
            flight.submit(task, force, not_before, partial(self._on_result, flight, task, force))
        return await flight.wait()

    def _on_result(
        self,
        flight: Flight[ResolvedPicture | Failure],
        task: wire.PictureTask,
        force: bool,
        result: wire.JobResult,
        is_retry: bool = False,
    ) -> None:
        key, outcome = self._cache.key(task.url, _variant(task), result.policy), result.outcome
        if isinstance(outcome, wire.Displayed) and outcome.final_url != task.url and not is_retry:
            at = self._invalidator.not_before(outcome.final_url)
            if at > result.began:  # The URL leads to an image that was purged since its download.
                on_result = partial(self._on_result, flight, task, force, is_retry=True)
                flight.submit(task, force, at, on_result)
                return
        failure = outcome.failure() if isinstance(outcome, wire.Failed) else None
        if force:
            self._invalidator.after_forced_picture(task.url, failure, result)
        if failure:
            self._cache.put_failure(key, failure, result)
            flight.end(failure)
        else:
            assert isinstance(outcome, wire.Displayed)
            flight.end(self._cache.put_picture(key, outcome, result))


def _variant(task: wire.PictureTask) -> PictureVariant:
    return task.transform if isinstance(task, wire.Display) else task
