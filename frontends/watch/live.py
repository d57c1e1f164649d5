"""`/1/live`: subscribers, from their request until they go."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial

from unfurld.errors import Cause, Failure
from unfurld.fetch_policy import check_host
from unfurld.frontends.access.signed_urls import Signer
from unfurld.frontends.endpoints.embeds import checked_target
from unfurld.frontends.render import RENDERERS
from unfurld.frontends.render.view import RecordView
from unfurld.frontends.resolve.lookup import Resolved
from unfurld.frontends.watch.arguments import Subscription, parse_subscription
from unfurld.frontends.watch.counting import count_down
from unfurld.frontends.watch.diffs import Fields, event
from unfurld.frontends.watch.hub import Hub
from unfurld.frontends.watch.observer import Observer, removal
from unfurld.frontends.watch.subscriber import Subscriber
from unfurld.frontends.web.request import Request
from unfurld.frontends.web.stream import Stream
from unfurld.metrics.names import SUBSCRIBERS
from unfurld.settings import Settings
from unfurld.urls import Target

_BEAT_SECONDS = 20


class Live:
    def __init__(self, settings: Settings, signer: Signer, make_hub: Callable[[], Hub]) -> None:
        self.subscribers: dict[Subscriber, Callable[[], None]] = {}  # Each with how it leaves.
        self.hub: Hub | None = None
        self._settings, self._signer, self._make_hub = settings, signer, make_hub
        self._urls: dict[str, Counter[str]] = defaultdict(Counter)  # By the key's name.

    def subscribe(self, request: Request) -> Stream:
        wanted, key_name = parse_subscription(request, self._settings), request.key_name
        targets, refusals = self._targets(wanted.urls)
        self._check_room(key_name, {target.url for target in targets.values()})
        if not self.hub:
            self.hub, self._beating = self._make_hub(), asyncio.create_task(self._beat())
        stream = Stream(request, "text/event-stream", lambda: self._remove(subscriber))
        stream.write(b"retry: 1000\n\n")
        most, ready = self._settings.watch.max_unsent_bytes, partial(_ready, wanted, self.hub)
        subscriber = Subscriber(stream, len(wanted.urls), most, ready)
        joined: dict[str, Observer] = {}
        self.subscribers[subscriber] = partial(self._leave, subscriber, key_name, wanted, joined)
        SUBSCRIBERS.set(len(self.subscribers))
        for refusal in refusals:
            subscriber.greet(refusal)
        for url, target in targets.items():
            observer = joined[url] = self.hub.observe(target.url, wanted.manner)
            observer.intervals[wanted.interval] += 1
            self._urls[key_name][target.url] += 1
            render = partial(self._render, url, target, wanted)
            observer.audience((url, wanted.options), url, render).add(subscriber)
        return stream

    def close(self) -> None:
        for subscriber in list(self.subscribers):
            self._remove(subscriber)
            subscriber.stream.close()

    def _targets(self, urls: list[str]) -> tuple[dict[str, Target], list[bytes]]:
        """As in any batch, a bad URL spoils only its own part."""
        targets, refusals = {}, []
        for url in urls:
            try:
                target = checked_target(url, self._settings.api)
                check_host(target.url, self._settings.fetch)
                targets[url] = target
            except Failure as failure:
                if len(urls) == 1:
                    raise
                refusals.append(removal(url, failure))
        return targets, refusals

    def _check_room(self, key_name: str, urls: set[str]) -> None:
        watch, held = self._settings.watch, self._urls[key_name]
        if len(self.subscribers) >= watch.max_subscribers:
            raise Failure(Cause.OVERLOADED, "There are too many live streams; try again soon", 5)
        if len(held) + sum(url not in held for url in urls) > watch.max_live_urls:
            message = f"A key may listen to {watch.max_live_urls} different URLs at once"
            raise Failure(Cause.FORBIDDEN, message)

    def _render(self, url: str, target: Target, wanted: Subscription, answer: Resolved) -> Fields:
        view = RecordView(url, target, answer, wanted.options, self._signer)
        return RENDERERS[wanted.options.endpoint](view)

    def _remove(self, subscriber: Subscriber) -> None:
        if leave := self.subscribers.pop(subscriber, None):
            leave()
            SUBSCRIBERS.set(len(self.subscribers))
        if self.hub and not self.subscribers:
            self._beating.cancel()
            self.hub.close()
            self.hub = None

    def _leave(
        self, who: Subscriber, key_name: str, wanted: Subscription, joined: dict[str, Observer]
    ) -> None:
        assert self.hub
        for url, observer in joined.items():
            count_down(self._urls[key_name], observer.url)
            count_down(observer.intervals, wanted.interval)
            subscribers = observer.audiences[url, wanted.options].subscribers
            subscribers.remove(who)
            if not subscribers:
                del observer.audiences[url, wanted.options]
            if not observer.audiences:
                self.hub.release(observer, wanted.manner)

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(_BEAT_SECONDS)
            for subscriber in list(self.subscribers):
                subscriber.beat()


def _ready(wanted: Subscription, hub: Hub) -> bytes:
    tailing, polling_interval, polling_throttle = wanted.manner
    terms = {
        "mode": "tail" if tailing and hub.following() else "poll",
        "interval": wanted.interval,
        "polling_interval": polling_interval,
        "polling_throttle": polling_throttle,
    }
    return event("ready", terms)
