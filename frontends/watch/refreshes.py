"""How a scheduled refresh differs from a caller's request: its priority, and robots.txt."""

from unfurld.errors import Failure
from unfurld.frontends.resolve.lookup import Caller, LookupOptions, Resolved

# This is far below what callers wait, so a busy worker drops refreshes and keeps their requests.
_WAIT_SECONDS = 0.5


def refresh_caller(owner: str) -> Caller:
    """A key's refreshes have a share of their own, so that they do not slow its requests."""
    return Caller(f"watches {owner}", _WAIT_SECONDS)


def refresh_options(feed: bool) -> LookupOptions:
    """Like feed readers, we do not ask robots.txt about a feed that someone has asked for.

    Workers still ask it if `fetch.obey_robots` is set.
    """
    return LookupOptions("article", background=True, obey_robots=not feed)


def is_feed(outcome: Resolved | Failure | None) -> bool:
    if not isinstance(outcome, Resolved):
        return False
    record = outcome.record
    if record.kind == "json":  # All JSON has this kind, but only a JSON Feed yields any fields.
        return "json" in record.card.rules.values() or bool(
            record.article and record.article.entries
        )
    return record.kind in ("rss", "atom")
