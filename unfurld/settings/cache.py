"""The coffer's tiers, and how long entries last."""

from typing import Annotated

from unfurld.settings.base import Section, about


class TierSettings(Section, frozen=True, kw_only=True):
    url: Annotated[str, about("Where the tier is, such as `memory://` or `redis://host`.")]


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
