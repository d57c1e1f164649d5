"""Checking settings, and working out what a reload or a tier switch makes of them."""

from msgspec.structs import asdict, replace

from unfurld.errors import OperatorError
from unfurld.settings import Settings

_FIXED_AT_START = ("host", "port", "state_dir")


def checked(settings: Settings) -> Settings:
    """Refuse what only the cache and the frontends know to be wrong."""
    # Imported here so that the supervisor's children, which never check, do not load both halves.
    from unfurld.cache.tiers import check_tiers
    from unfurld.frontends.access import check_exposure
    from unfurld.frontends.watch.stores import check_store

    check_tiers(settings)
    check_store(settings)
    check_exposure(settings)
    return settings


def differences(old: Settings, new: Settings) -> list[str]:
    """Name the top-level settings and sections that a reload changes."""
    changed = [name for name, value in asdict(new).items() if value != getattr(old, name)]
    if fixed := [name for name in changed if name in _FIXED_AT_START]:
        raise OperatorError(
            f"{', '.join(fixed)}: cannot change while the farm runs; stop it and start it again"
        )
    return changed


def with_tier_switched(settings: Settings, name: str, switches: dict[str, bool]) -> Settings:
    from unfurld.cache.tiers import effective_tiers

    tiers = effective_tiers(settings)
    names = [str(tier.name) for tier in tiers]
    if name not in names:
        raise OperatorError(f"No tier is called {name!r}. There are: {', '.join(names) or 'none'}")
    switched = (replace(tier, **switches) if tier.name == name else tier for tier in tiers)
    return replace(settings, tiers=tuple(switched))
