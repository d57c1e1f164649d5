"""Settings for watches, their schedulers and live updates."""

from typing import Annotated

from unfurld.settings.base import Section, doc

MAX_INTERVAL_SECONDS = 30 * 86_400


class WatchSettings(Section, frozen=True, kw_only=True):
    store: Annotated[
        str | None,
        doc(
            "Watches are stored at this `mongodb://` URL, or in the state folder for `sqlite://`. "
            "The default is the first MongoDB tier's database, or else SQLite."
        ),
    ] = None
    quota: Annotated[int, doc("One key may have this many watches.", ge=0, le=1_000_000)] = 1000
    interval_seconds: Annotated[
        int, doc("A watch has this interval by default.", gt=0, le=MAX_INTERVAL_SECONDS)
    ] = 900
    min_interval_seconds: Annotated[
        int,
        doc(
            "No watch has a shorter interval, and subscriptions usually have this one.",
            gt=0,
            le=MAX_INTERVAL_SECONDS,
        ),
    ] = 60
    max_backoff_seconds: Annotated[
        float, doc("Failures lengthen an interval up to this. Retry-After may ask for more.", gt=0)
    ] = 21_600
    refreshes_at_once: Annotated[
        int,
        doc(
            "A scheduler runs up to this many refreshes at once, shared by key and host.",
            gt=0,
            le=1000,
        ),
    ] = 32
    lease_seconds: Annotated[
        float, doc("A scheduler or subscriber counts as gone after this long in silence.", ge=1)
    ] = 30
    polling_interval_seconds: Annotated[
        float, doc("Poll-and-diff runs this often unless the client sets an interval.", gt=0)
    ] = 10
    min_polling_interval_seconds: Annotated[
        float, doc("A client's `polling_interval` is at least this.", gt=0)
    ] = 1
    polling_throttle_seconds: Annotated[
        float, doc("This is the default and the minimum of `polling_throttle`.", ge=0.001)
    ] = 0.05
    max_events_behind: Annotated[
        int, doc("If tailing falls further behind than this, it skips ahead and polls.", gt=0)
    ] = 2000
    max_subscribers: Annotated[
        int, doc("A frontend serves up to this many live streams.", ge=0)
    ] = 6000
    max_live_urls: Annotated[
        int, doc("One key may subscribe to this many different URLs on each frontend.", gt=0)
    ] = 1000
    max_unsent_bytes: Annotated[
        int, doc("A subscriber that falls further behind is dropped.", gt=0)
    ] = 262_144

    def __post_init__(self) -> None:
        if self.store not in (None, "sqlite://") and not str(self.store).startswith("mongodb"):
            raise ValueError("store: must be sqlite:// or a mongodb:// URL")
