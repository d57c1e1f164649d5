"""`/1/live` streams the changes of URLs as server-sent events, so that clients need not poll."""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, cast, get_args

from msgspec.structs import replace

from unfurld.errors import Cause, Failure
from unfurld.fetch_policy import check_url
from unfurld.frontends.access.signed_urls import Signer
from unfurld.frontends.render import RENDERERS
from unfurld.frontends.render.options import (
    Endpoint,
    RenderOptions,
    add_request_origin,
    parse_options,
)
from unfurld.frontends.render.view import RecordView
from unfurld.frontends.resolve.lookup import Caller, Resolved
from unfurld.frontends.watch.delivery.events import Fields, encode_event, state_event
from unfurld.frontends.watch.delivery.observer import Subscriber, UrlObserver
from unfurld.frontends.watch.delivery.poller import PollOptions
from unfurld.frontends.watch.delivery.registry import ObserverRegistry
from unfurld.frontends.web.query import Arguments, parse_arguments, parse_bool, parse_int
from unfurld.frontends.web.request import Request
from unfurld.frontends.web.stream import Stream
from unfurld.metrics.names import SUBSCRIBERS
from unfurld.settings import Settings
from unfurld.settings.watch import MAX_INTERVAL_SECONDS
from unfurld.targets import checked_target
from unfurld.urls import Target

DURATION = re.compile(r"([0-9]{1,6}(?:\.[0-9]{1,9})?|\.[0-9]{1,9})(s|ms)?")
_KEEPALIVE_SECONDS = 20


class _LiveQuery(NamedTuple):
    key_name: str
    urls: list[str]  # They are kept as the client spelled them, because events repeat them.
    options: RenderOptions
    interval: int
    polling: PollOptions
    refresh_now: bool


class LiveEndpoint:
    def __init__(
        self,
        settings: Settings,
        signer: Signer,
        caller_of: Callable[[Request], Caller],
        make_registry: Callable[[], ObserverRegistry],
    ) -> None:
        self._caller_of = caller_of
        self._settings, self._signer, self._make_registry = settings, signer, make_registry
        self._registry: ObserverRegistry | None = None
        self._subscribers: dict[Subscriber, tuple[_LiveQuery, dict[str, UrlObserver]]] = {}
        self._urls_by_key: dict[str, Counter[str]] = defaultdict(Counter)

    def subscribe(self, request: Request) -> Stream:
        query = _parse_query(request, self._settings, self._signer)
        caller = self._caller_of(request)
        targets, refusals = self._check_urls(query.urls)
        self._check_limits(query.key_name, {target.url for target in targets.values()})
        if not self._registry:
            self._registry = self._make_registry()
            self._keepalive_task = asyncio.create_task(self._keep_alive())
        stream = Stream(request, "text/event-stream", lambda: self._unsubscribe(subscriber))
        stream.write(b"retry: 1000\n\n")
        max_unsent = self._settings.watch.max_unsent_bytes
        ready_event = partial(_ready_event, query, self._registry)
        subscriber = Subscriber(stream, len(query.urls), max_unsent, ready_event)
        observers: dict[str, UrlObserver] = {}
        self._subscribers[subscriber] = query, observers
        SUBSCRIBERS.set(len(self._subscribers))
        for refusal in refusals:
            subscriber.send_initial(refusal)
        for url, target in targets.items():
            observer = observers[url] = self._registry.observe(target.url, query.polling, caller)
            observer.subscriptions[query.key_name, query.interval] += 1
            observer.refresh_now |= query.refresh_now
            self._urls_by_key[query.key_name][target.url] += 1
            render = partial(self._render, url, target, query.options)
            observer.group((url, query.options), url, render).add(subscriber)
        return stream

    def status(self) -> dict[str, Any]:
        stream = self._registry.change_stream if self._registry else None
        return {
            "subscribers": len(self._subscribers),
            "observers": len(self._registry.observers) if self._registry else 0,
            "tailing": stream.connected if stream else False,
            "fallbacks": stream.fallbacks if stream else 0,
        }

    def close(self) -> None:
        for subscriber in list(self._subscribers):
            self._unsubscribe(subscriber)
            subscriber.stream.close()

    def _check_urls(self, urls: list[str]) -> tuple[dict[str, Target], list[bytes]]:
        """As in any batch, a bad URL gets an error of its own and does not fail the others."""
        targets, refusals = {}, []
        for url in urls:
            try:
                target = checked_target(url, self._settings)
                check_url(target.url, self._settings.fetch)
                targets[url] = target
            except Failure as failure:
                if len(urls) == 1:
                    raise
                refusals.append(state_event(url, failure))
        return targets, refusals

    def _check_limits(self, key_name: str, urls: set[str]) -> None:
        limits, current = self._settings.watch, self._urls_by_key[key_name]
        if len(self._subscribers) >= limits.max_subscribers:
            raise Failure(Cause.OVERLOADED, "There are too many live streams; try again soon", 5)
        if len(current) + sum(url not in current for url in urls) > limits.max_live_urls:
            message = f"A key may listen to {limits.max_live_urls} different URLs at once"
            raise Failure(Cause.FORBIDDEN, message)

    def _render(self, url: str, target: Target, options: RenderOptions, found: Resolved) -> Fields:
        fields = RENDERERS[options.endpoint](RecordView(url, target, found, options, self._signer))
        fields.pop("cache_age", None)  # It drops when a record is incomplete, which is no change.
        return fields

    def _unsubscribe(self, subscriber: Subscriber) -> None:
        if not self._registry or subscriber not in self._subscribers:
            return
        query, observers = self._subscribers.pop(subscriber)
        for url, observer in observers.items():
            _decrement(self._urls_by_key[query.key_name], observer.url)
            _decrement(observer.subscriptions, (query.key_name, query.interval))
            group = observer.groups[url, query.options]
            group.subscribers.remove(subscriber)
            if not group.subscribers:
                del observer.groups[url, query.options]
            if not observer.groups:
                self._registry.remove(observer, query.polling)
        SUBSCRIBERS.set(len(self._subscribers))
        if not self._subscribers:
            self._keepalive_task.cancel()
            self._registry.close()
            self._registry = None

    async def _keep_alive(self) -> None:
        while True:
            await asyncio.sleep(_KEEPALIVE_SECONDS)
            for subscriber in list(self._subscribers):
                subscriber.keep_alive()


def _parse_query(request: Request, settings: Settings, signer: Signer) -> _LiveQuery:
    """A duration below the operator's minimum is raised to it, and is not an error."""
    arguments, watch, api = request.arguments, settings.watch, settings.api
    if not 0 < len(request.raw_urls) <= api.max_batch_urls:
        raise Failure(Cause.BAD_REQUEST, f"Give from 1 to {api.max_batch_urls} URLs as urls=")
    endpoint = cast(Endpoint, arguments.get("endpoint") or "extract")
    if endpoint not in get_args(Endpoint):
        raise Failure(Cause.BAD_REQUEST, f"endpoint must be one of {', '.join(get_args(Endpoint))}")
    options = parse_options(endpoint, arguments, request.key_name, api.max_image_side)
    # A key's default `lang` is meant for other endpoints, so only the caller's own is an error.
    options = replace(options, lang="", screenshot=options.screenshot and settings.browsers > 0)
    options = add_request_origin(options, request, signer)
    if parse_arguments(request.query).get("lang"):
        raise Failure(Cause.BAD_REQUEST, "lang cannot be used: pages are watched without one")
    interval = parse_int(arguments, "interval", MAX_INTERVAL_SECONDS) or 0
    interval = max(interval, watch.min_interval_seconds)
    poll_interval = _seconds(arguments, "polling_interval", watch.polling_interval_seconds)
    throttle = max(_seconds(arguments, "polling_throttle", 0), watch.polling_throttle_seconds)
    poll_interval = max(poll_interval, watch.min_polling_interval_seconds, throttle)
    polling = PollOptions(not parse_bool(arguments, "disable_oplog"), poll_interval, throttle)
    urls = list(dict.fromkeys(request.urls))
    refresh_now = parse_bool(arguments, "refresh_now")
    return _LiveQuery(request.key_name, urls, options, interval, polling, refresh_now)


def _seconds(arguments: Arguments, name: str, default: float) -> float:
    if not (text := arguments.get(name, "").strip()):
        return default
    if not (match := DURATION.fullmatch(text)):
        raise Failure(Cause.BAD_REQUEST, f"{name} must be in seconds, such as 0.5, or be like 50ms")
    return float(match[1]) / (1000 if match[2] == "ms" else 1)


def _ready_event(query: _LiveQuery, registry: ObserverRegistry) -> bytes:
    data = {
        "mode": "tail" if query.polling.tail and registry.is_tailing() else "poll",
        "interval": query.interval,
        "polling_interval": query.polling.interval,
        "polling_throttle": query.polling.throttle,
    }
    return encode_event("ready", data)


def _decrement(counts: Counter[Any], key: object) -> None:
    """Zero counts are deleted, because `len` and `min` must see only the keys in use."""
    counts[key] -= 1
    if not counts[key]:
        del counts[key]
