"""Validates settings, and works out the new ones after a reload or a tier switch.

The imports inside the functions keep workers, which never call them, from loading frontend code.
"""

from msgspec.structs import asdict, replace

from unfurld.errors import OperatorError
from unfurld.settings import Settings

_FIXED_AT_START = ("host", "port", "admin_host", "admin_port", "admin_names", "state_dir")


def validated(settings: Settings) -> Settings:
    """Run the checks that need the cache's or the frontend's code, and return the settings."""
    from unfurld.cache.tiers import check_tiers
    from unfurld.frontends.access import check_exposure
    from unfurld.frontends.watch.stores import check_store

    check_tiers(settings)
    check_store(settings)
    check_exposure(settings)
    if any(key.defaults for key in settings.api.keys):  # The check imports most of a frontend.
        from unfurld.frontends.config_checks import check_key_defaults

        check_key_defaults(settings.api)
    return settings


def changed_names(old: Settings, new: Settings) -> list[str]:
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
