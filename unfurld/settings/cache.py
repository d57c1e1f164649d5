"""Settings for the cache's tiers and TTLs."""

from typing import Annotated, Literal

from msgspec import Meta

from unfurld.settings.base import Section, doc

EntryKind = Literal["page", "provider", "feed", "alias", "failure", "image"]


class TierSettings(Section, frozen=True, kw_only=True):
    url: Annotated[str, doc("The tier is at this URL, such as `memory://` or `redis://host`.")]
    name: Annotated[
        str, doc("Commands, metrics and replies use this name. It defaults to the URL's scheme.")
    ] = ""
    read: Annotated[bool, doc("Entries are read from the tier.")] = True
    write: Annotated[bool, doc("Entries are written to the tier.")] = True
    kinds: Annotated[
        tuple[EntryKind, ...] | None,
        doc(
            "The tier stores these kinds of entry. By default it stores all, "
            "but a shared durable tier leaves those that are cheap to refetch to other tiers."
        ),
    ] = None
    durable: Annotated[
        bool | None, doc("Feeds and provider replies are kept for days, by default in MongoDB.")
    ] = None
    ttl_seconds: Annotated[
        Annotated[float, Meta(gt=0, le=366 * 86_400)] | None,
        doc(
            "The tier holds an entry for at most this long. The default is the entry's whole life, "
            "a week if durable, or a minute if local and a shared tier also has the entry."
        ),
    ] = None
    size_bytes: Annotated[
        Annotated[int, Meta(ge=100_000)] | None,
        doc(
            "The tier holds this much. The default is 32 MB for memory (in each frontend), "
            "1 GB for SQLite, and the size that a server reports."
        ),
    ] = None
    image_share: Annotated[
        float, doc("This fraction of its size is reserved for images.", ge=0, le=0.9)
    ] = 0.25
    high_water: Annotated[
        Annotated[float, Meta(gt=0, lt=1)] | None,
        doc(
            "Above this fill, new TTLs shrink, and halfway from there to full, writes stop. "
            "The default is 0.6, or no limit for a store that evicts."
        ),
    ] = None
    deadline_ms: Annotated[
        float, doc("A request waits at most this long for the tier.", gt=0, le=60_000)
    ] = 50


class CacheSettings(Section, frozen=True, kw_only=True):
    ttl_seconds: Annotated[float, doc("An entry is fresh for this long, minus jitter.", gt=0)] = (
        10_800
    )
    stale_seconds: Annotated[
        float, doc("An expired entry may be served this long while it is refreshed.", ge=0)
    ] = 3600
    failure_seconds: Annotated[
        float,
        doc(
            "A permanent failure is cached for this long, and a transient one for a sixth of it.",
            ge=0,
        ),
    ] = 60
    force_interval_seconds: Annotated[
        float, doc("Two forced fetches of one URL are at least this far apart.", ge=0)
    ] = 5

    @property
    def transient_failure_seconds(self) -> float:
        return self.failure_seconds / 6
