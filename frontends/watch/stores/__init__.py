"""Chooses the watch store. It holds users' data, so no cache setting or purge affects it."""

from pathlib import Path

from msgspec.structs import replace

from unfurld.cache.tiers import check_tiers, scheme_name
from unfurld.errors import OperatorError
from unfurld.frontends.watch.stores.base import WatchStore
from unfurld.frontends.watch.stores.sqlite import SQLiteWatchStore
from unfurld.settings import Settings
from unfurld.settings.cache import TierSettings


def mongodb_url(settings: Settings) -> str | None:
    """Return None if watches are kept in SQLite."""
    chosen = settings.watch.store
    urls = [chosen] if chosen else [tier.url for tier in settings.tiers]
    return next((url for url in urls if scheme_name(url).startswith("mongodb")), None)


def check_store(settings: Settings) -> None:
    if url := settings.watch.store:
        try:
            check_tiers(replace(settings, tiers=(TierSettings(url=url),)))
        except OperatorError as error:
            raise OperatorError(str(error).replace("tiers:", "watch.store:", 1)) from None


def open_store(settings: Settings, state_folder: Path) -> WatchStore:
    """No file or connection is created until one is needed."""
    if url := mongodb_url(settings):
        from unfurld.frontends.watch.stores.migration import MigratingWatchStore

        return MigratingWatchStore(url, state_folder)
    return SQLiteWatchStore(state_folder)
