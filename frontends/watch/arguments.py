"""The arguments of `/1/live`."""

import re
from typing import NamedTuple, cast, get_args

from unfurld.errors import Cause, Failure
from unfurld.frontends.render.options import Endpoint, RenderOptions, parse_options
from unfurld.frontends.watch.lookout import Manner
from unfurld.frontends.web.query import Arguments, parse_bool, parse_int
from unfurld.frontends.web.request import Request
from unfurld.settings import Settings
from unfurld.settings.watch import MAX_INTERVAL_SECONDS

DURATION = re.compile(r"([0-9]{1,6}(?:\.[0-9]{1,9})?|\.[0-9]{1,9})(s|ms)?")


class Subscription(NamedTuple):
    urls: list[str]  # As the client spelled them.
    options: RenderOptions
    interval: int
    manner: Manner


def parse_subscription(request: Request, settings: Settings) -> Subscription:
    """A time below the operator's floor is raised to it."""
    arguments, watch, most = request.arguments, settings.watch, settings.api.max_batch_urls
    if not 0 < len(request.raw_urls) <= most:
        raise Failure(Cause.BAD_REQUEST, f"Give from 1 to {most} URLs as urls=")
    endpoint = arguments.get("endpoint") or "extract"
    if endpoint not in get_args(Endpoint):
        raise Failure(Cause.BAD_REQUEST, f"endpoint must be one of {', '.join(get_args(Endpoint))}")
    options = parse_options(
        cast(Endpoint, endpoint), arguments, request.key_name, settings.api.max_image_side
    )
    if options.lang:
        raise Failure(Cause.BAD_REQUEST, "lang cannot be used: pages are watched without one")
    interval = parse_int(arguments, "interval", MAX_INTERVAL_SECONDS) or 0
    polling = _seconds(arguments, "polling_interval", watch.polling_interval_seconds)
    throttle = max(_seconds(arguments, "polling_throttle", 0), watch.polling_throttle_seconds)
    manner = Manner(
        not parse_bool(arguments, "disable_oplog"),
        max(polling, watch.min_polling_interval_seconds, throttle),
        throttle,
    )
    urls = list(dict.fromkeys(request.urls))
    return Subscription(urls, options, max(interval, watch.min_interval_seconds), manner)


def _seconds(arguments: Arguments, name: str, default: float) -> float:
    if not (text := arguments.get(name, "").strip()):
        return default
    if not (found := DURATION.fullmatch(text)):
        raise Failure(Cause.BAD_REQUEST, f"{name} must be in seconds, such as 0.5, or be like 50ms")
    return float(found[1]) / (1000 if found[2] == "ms" else 1)
