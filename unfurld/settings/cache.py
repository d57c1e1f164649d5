"""The coffer's tiers, and how long entries last."""

from typing import Annotated, Literal

from unfurld.settings.base import Section, about

EntryKind = Literal["page", "provider", "feed", "alias", "failure", "image"]


class TierSettings(Section, frozen=True, kw_only=True):
    url: Annotated[str, about("Where the tier is, such as `memory://` or `redis://host`.")]
    name: Annotated[
        str, about("What commands, metrics and replies call it. By default, its URL's scheme.")
    ] = ""
    read: Annotated[bool, about("Look for entries in it.")] = True
    write: Annotated[bool, about("Store entries in it.")] = True
    kinds: Annotated[
        tuple[EntryKind, ...] | None,
        about("What it keeps. By default all, but a durable tier leaves the cheap to others."),
    ] = None
    durable: Annotated[
        bool | None, about("Keep feeds and provider replies for days. By default, MongoDB does.")
    ] = None
    ttl_seconds: (
        Annotated[
            float,
            about(
                "Longest that it holds an entry. By default the entry's whole life; "
                "a week if durable; a minute if local and a shared tier has the entry too.",
                gt=0,
                le=366 * 86_400,
            ),
        ]
        | None
    ) = None
    size_bytes: (
        Annotated[
            int,
            about(
                "Its size. By default 32 MB for memory (in each frontend), 1 GB for SQLite, "
                "and what a server reports.",
                ge=100_000,
            ),
        ]
        | None
    ) = None
    image_share: Annotated[
        float, about("The part of its size that is set aside for images.", ge=0, le=0.9)
    ] = 0.25
    high_water: (
        Annotated[
            float,
            about(
                "The fill past which new TTLs shrink; writes stop halfway from there to full. "
                "By default 0.6, or never where the store evicts.",
                gt=0,
                lt=1,
            ),
        ]
        | None
    ) = None
    deadline_ms: Annotated[
        float, about("Longest that a request waits for it.", gt=0, le=60_000)
    ] = 50


class CacheSettings(Section, frozen=True, kw_only=True):
    ttl_seconds: Annotated[float, about("How long an entry is fresh, less jitter.", gt=0)] = 10_800
    stale_seconds: Annotated[
        float, about("How long an expired entry may still be served while it is refreshed.", ge=0)
    ] = 3600
    failure_seconds: Annotated[
        float,
        about("How long a lasting failure is remembered. A passing one gets a sixth of it.", ge=0),
    ] = 60
    force_interval_seconds: Annotated[
        float, about("Least time between two forced fetches of one URL.", ge=0)
    ] = 5

    @property
    def transient_failure_seconds(self) -> float:
        return self.failure_seconds / 6
