import click

from unfurld.errors import OperatorError
from unfurld.ops.cli.control_client import ControlClient
from unfurld.ops.cli.options import with_client
from unfurld.urls import parse_target


@click.command("purge")
@click.argument("url")
@with_client
async def command(client: ControlClient, url: str) -> None:
    """Remove a URL from every cache tier and frontend of this box."""
    url = parse_target(url).url
    statuses = await client.statuses()
    states = {each: status["state"] for each, status in statuses.items() if each.role == "frontend"}
    serving = [frontend for frontend, state in states.items() if state == "serving"]
    await client.ask_all(serving, "purge", wait_seconds=10, url=url)
    # A draining frontend takes no new requests, but a silent one may go on to serve the old entry.
    if silent := [str(frontend.pid) for frontend, state in states.items() if state == "silent"]:
        raise OperatorError(
            f"The purge has not reached every frontend: no answer from {', '.join(silent)}. "
            "Repeat it when `unfurld status` shows no silent frontend."
        )
    if not serving:
        raise OperatorError("No frontend is serving, and only frontends reach the tiers")
    click.echo(f"Purged {url}")
