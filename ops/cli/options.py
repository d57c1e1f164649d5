"""Decorators that add the shared flags to a command, and pass it what those flags describe."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any

import click

from unfurld.ops.process.control_client import ControlClient
from unfurld.runtime.rundir import RunDir
from unfurld.settings.sources import Sources

_Callback = Callable[..., None]

_CONFIG = click.option("--config", metavar="FILE", help="A TOML file of settings.")
_FLAGS = {
    "host": click.option("--host", metavar="ADDRESS", help="The address to listen on. [127.0.0.1]"),
    "port": click.option("--port", type=int, help="The port to listen on. [8000]"),
    "admin_port": click.option("--admin-port", type=int, help="Serve metrics and probes here."),
    "admin_host": click.option("--admin-host", metavar="ADDRESS", help="Its address. [127.0.0.1]"),
    "frontends": click.option("--frontends", type=int, help="The number of frontend processes."),
    "workers": click.option("--workers", type=int, help="The number of worker processes."),
    "browsers": click.option("--browsers", type=int, help="The number of browser workers. [0]"),
    "allow_network": click.option(
        "--allow-network", metavar="CIDR", multiple=True, help="Allow fetches from a private range."
    ),
    "tiers": click.option(
        "--tier", "tiers", metavar="URL", multiple=True, help="A cache tier. Repeat, fastest first."
    ),
    "no_cache": click.option("--no-cache", is_flag=True, default=None, help="Turn caching off."),
    "statsd": click.option("--statsd", metavar="HOST:PORT", help="Where to send metrics."),
    "state_dir": click.option(
        "--state-dir", metavar="DIR", help="The folder for the farm's sockets and SQLite files."
    ),
}


def with_sources(callback: _Callback, flags: tuple[str, ...] = tuple(_FLAGS)) -> _Callback:
    """Add the flags of `unfurld serve`, and pass `sources`, from which settings can be reloaded."""

    @wraps(callback)
    def run(config: str | None, **arguments: Any) -> None:
        values = {name: arguments.pop(name) for name in flags}
        given = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in values.items()
            if value not in (None, ())
        }
        is_serve = click.get_current_context().info_name == "serve"
        sources = Sources(given, config, reads_port=is_serve)
        with sources.naming_origins():
            callback(sources=sources, **arguments)

    decorated: _Callback = _CONFIG(run)
    for name in reversed(flags):
        decorated = _FLAGS[name](decorated)
    return decorated


def with_settings(callback: _Callback, flags: tuple[str, ...] = tuple(_FLAGS)) -> _Callback:
    """Add the flags of `unfurld serve`, and pass `settings`."""

    @wraps(callback)
    def run(sources: Sources, **arguments: Any) -> None:
        callback(settings=sources.load(), **arguments)

    return with_sources(run, flags)


def with_client(callback: Callable[..., Coroutine[Any, Any, None]]) -> _Callback:
    """Add the flags that locate a running farm, and run an async command with a `client` for it."""

    @wraps(callback)
    def run(sources: Sources, **arguments: Any) -> None:
        asyncio.run(callback(client=ControlClient(RunDir(sources.state_dir())), **arguments))

    return with_sources(run, ("state_dir",))
