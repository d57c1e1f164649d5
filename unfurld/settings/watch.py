"""Watches, their schedulers, and live updates."""

from typing import Annotated

from unfurld.settings.base import Section, about

MAX_INTERVAL_SECONDS = 30 * 86_400


class WatchSettings(Section, frozen=True, kw_only=True):
    store: Annotated[
        str | None,
        about(
            "Where watches are kept: a `mongodb://` URL, or `sqlite://` for the state folder. "
            "By default the first MongoDB tier's database, or else SQLite."
        ),
    ] = None
    quota: Annotated[int, about("Most watches for one key.", ge=0, le=1_000_000)] = 1000
    interval_seconds: Annotated[
        int, about("The interval of a watch that names none.", gt=0, le=MAX_INTERVAL_SECONDS)
    ] = 900
    min_interval_seconds: Annotated[
        int,
        about(
            "Shortest interval of a watch, and the usual one of a subscription.",
            gt=0,
            le=MAX_INTERVAL_SECONDS,
        ),
    ] = 60
    max_backoff_seconds: Annotated[
        float, about("How far failures may stretch an interval. Retry-After may ask more.", gt=0)
    ] = 21_600
    refreshes_at_once: Annotated[
        int, about("Most refreshes that one scheduler has under way.", gt=0, le=1000)
    ] = 32
    lease_seconds: Annotated[
        float,
        about("How long a scheduler or subscriber that has gone still counts as there.", ge=1),
    ] = 30
    polling_interval_seconds: Annotated[
        float, about("How often poll-and-diff reruns, unless the client says.", gt=0)
    ] = 10
    min_polling_interval_seconds: Annotated[
        float, about("The floor of a client's `polling_interval`.", gt=0)
    ] = 1
    polling_throttle_seconds: Annotated[
        float, about("The default and the floor of a client's `polling_throttle`.", ge=0.001)
    ] = 0.05
    max_events_behind: Annotated[
        int, about("How far tailing may fall behind before it skips ahead and polls.", gt=0)
    ] = 2000
    max_subscribers: Annotated[int, about("Most live streams from one frontend.", ge=0)] = 6000
    max_live_urls: Annotated[
        int, about("Most different URLs that one key may listen to through one frontend.", gt=0)
    ] = 1000
    max_unsent_bytes: Annotated[
        int, about("How far a subscriber may fall behind before it is dropped.", gt=0)
    ] = 262_144

    def __post_init__(self) -> None:
        if self.store not in (None, "sqlite://") and not str(self.store).startswith("mongodb"):
            raise ValueError("store: must be sqlite:// or a mongodb:// URL")
