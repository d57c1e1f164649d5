"""Starts a whole farm, or a single role, in this process."""

import asyncio
import logging
import os
import re
import socket
from contextlib import suppress

import click

from unfurld.ops.cli.options import with_sources
from unfurld.ops.process.reload import validated
from unfurld.ops.process.roles import role_factory
from unfurld.ops.process.runner import RoleRunner
from unfurld.ops.process.sockets import address_of, listen, listen_admin, listen_shared
from unfurld.ops.supervisor.supervisor import Supervisor
from unfurld.runtime.rundir import RoleName, RunDir
from unfurld.settings import Settings
from unfurld.settings.sources import Sources

log = logging.getLogger(__name__)


def run_farm(sources: Sources, hint: str) -> None:
    """Supervise a farm until it is stopped. `hint` is the last part of the start-up banner."""
    settings = validated(sources.load())
    runner = RoleRunner("supervisor", settings, sources)
    runner.rundir.lock_farm()
    _remove_stale_files(runner.rundir)
    supervisor = Supervisor(settings, runner.rundir, listen(settings))
    admin_listeners = listen_admin(settings)
    _warn_about_environment(settings)

    async def supervise() -> None:
        await supervisor.wait_until_ready()
        if settings.log.format != "json":  # A program that reads the log expects only JSON.
            _print_banner(supervisor.address, settings, hint)
        await supervisor.monitor()

    async def serve() -> None:
        if admin_listeners:
            from unfurld.ops.admin.server import AdminServer  # Tornado is slow to import.

            admin = AdminServer(settings, runner.rundir, lambda: not runner.is_stopping)
            admin.start(admin_listeners)
            log.info("The admin port is %s", address_of(admin_listeners[0]))
        await runner.run(supervisor, until=supervise)

    asyncio.run(serve())


def role_command(name: RoleName, help_text: str) -> click.Command:
    """Build the command that runs one role without a supervisor."""

    @click.command(name, help=help_text)
    @with_sources
    def command(sources: Sources) -> None:
        import uvloop

        settings = validated(sources.load())
        runner = RoleRunner(name, settings, sources)
        _remove_stale_files(runner.rundir)
        create_role = role_factory(name)
        listeners: list[socket.socket] = []
        if name == "frontend":
            listeners = listen_shared(settings, runner.rundir)
            log.info("Listening on %s", address_of(listeners[0]))
        if name == "worker":
            _warn_about_environment(settings)

        async def serve() -> None:
            await runner.run(create_role(settings, runner.rundir, listeners))

        uvloop.run(serve())

    return command


def _warn_about_environment(settings: Settings) -> None:
    names = [
        name
        for name, value in sorted(os.environ.items())
        if value and name.lower() in ("http_proxy", "https_proxy", "all_proxy")
    ]
    if names and not settings.fetch.proxy:
        log.warning("Ignoring %s. To use a proxy, set fetch.proxy.", " and ".join(names))
    if (bundle := os.environ.get("SSL_CERT_FILE")) and not os.access(bundle, os.R_OK):
        log.warning("SSL_CERT_FILE names %s, which cannot be read, so https will fail.", bundle)


def _print_banner(address: str, settings: Settings, hint: str) -> None:
    address = address.replace("//0.0.0.0", "//127.0.0.1").replace("//[::]", "//[::1]")
    sample = next(iter(settings.api.sample_urls), "https://example.com/")
    key = "&key=YOUR_KEY" if settings.api.keys else ""
    with suppress(OSError):  # A full disk or a closed pipe is no reason to stop serving.
        click.echo(
            f"\nunfurld is ready. Open {address}/ in a browser, or try:\n\n"
            f"    curl '{address}/1/oembed?url={sample}{key}'\n\n{hint}\n"
        )


def _remove_stale_files(rundir: RunDir) -> None:
    for path in rundir.folder.iterdir():
        owner = re.match(r"[a-z]+-(\d+)\.", path.name)
        if owner and not _is_another_process(int(owner[1])):
            path.unlink(missing_ok=True)


def _is_another_process(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return pid != os.getpid()  # In a container, an earlier run may have had this same pid.
