"""Decorators that give a command the flags that commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from unfurld.runtime.rundir import RunDir
from unfurld.settings.load import Sources

Action = Callable[..., None]

_CONFIG = click.option("--config", metavar="FILE", help="A TOML file of settings.")
_STATE_DIR = click.option("--state-dir", metavar="DIR", help="The farm's private folder.")
_FLAGS = {
    "host": click.option("--host", metavar="ADDRESS", help="Where to listen. [127.0.0.1]"),
    "port": click.option("--port", type=int, help="The port to listen on. [8000]"),
    "frontends": click.option("--frontends", type=int, help="Frontend processes."),
    "workers": click.option("--workers", type=int, help="Worker processes."),
    "allow_network": click.option(
        "--allow-network", metavar="CIDR", multiple=True, help="A private range to fetch from."
    ),
    "tiers": click.option(
        "--tier", "tiers", metavar="URL", multiple=True, help="A cache tier; fastest first."
    ),
    "no_cache": click.option("--no-cache", is_flag=True, default=None, help="Remember nothing."),
    "statsd": click.option("--statsd", metavar="HOST:PORT", help="Where to send metrics."),
    "state_dir": _STATE_DIR,
}


def with_sources(action: Action, flags: tuple[str, ...] = tuple(_FLAGS)) -> Action:
    """Add the flags of `unfurld serve`, and pass `sources`, from which settings can be reloaded."""

    @wraps(action)
    def run(config: str | None, **arguments: Any) -> None:
        values = {name: arguments.pop(name) for name in flags}
        given = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in values.items()
            if value not in (None, ())
        }
        action(sources=Sources(given, config), **arguments)

    decorated: Action = _CONFIG(run)
    for name in reversed(flags):
        decorated = _FLAGS[name](decorated)
    return decorated


def with_settings(action: Action, flags: tuple[str, ...] = tuple(_FLAGS)) -> Action:
    """Add the flags of `unfurld serve`, and pass `settings`."""

    @wraps(action)
    def run(sources: Sources, **arguments: Any) -> None:
        action(settings=sources.load(), **arguments)

    return with_sources(run, flags)


def with_rundir(action: Action) -> Action:
    """Add the flags that lead to a running farm, and pass its `rundir`."""

    @wraps(action)
    def run(sources: Sources, **arguments: Any) -> None:
        action(rundir=RunDir(sources.state_dir()), **arguments)

    return with_sources(run, ("state_dir",))
