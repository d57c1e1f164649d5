import asyncio
import gc
import json
import signal
import sys
from contextlib import aclosing
from functools import partial
from urllib.parse import parse_qsl, urlencode

import click

from unfurld.errors import OperatorError
from unfurld.ops.cli.options import with_settings
from unfurld.ops.library.backend import Call, EndpointName
from unfurld.ops.library.remote import RemoteBackend, farm_address
from unfurld.runtime import logs
from unfurld.settings import Settings


@click.command("get")
@click.argument("urls", nargs=-1, metavar="[URL]...")
@click.option("--extract", is_flag=True, help="Include the article, as /1/extract does.")
@click.option("--query", default="", help="API arguments, such as 'maxwidth=400&words=20'.")
@click.option("--from", "source", metavar="FILE", help="A list or CSV of URLs, or - for stdin.")
@click.option("--column", metavar="NAME", help="The name or number of the CSV's column of URLs.")
@click.option("--output", "-o", metavar="FILE", help="Write the JSON lines to this file.")
@click.option("--resume", is_flag=True, help="Continue the run that wrote the --output file.")
@click.option("--farm", metavar="URL", help="Send the work to this running farm.")
@click.option("--key", help="The farm's API key.")
@partial(with_settings, flags=("allow_network", "no_cache", "state_dir"))
def command(
    settings: Settings,
    urls: tuple[str, ...],
    extract: bool,
    query: str,
    source: str | None,
    column: str | None,
    output: str | None,
    resume: bool,
    farm: str | None,
    key: str | None,
) -> None:
    """Print the embed for one URL, or a JSON line for each of many. It needs no running farm.

    Lines are in input order, and a URL that fails gets an error item.
    """
    is_one_url = len(urls) == 1 and not output
    output = None if output == "-" else output
    if bool(urls) == bool(source):
        raise click.UsageError("Give either one or more URLs, or --from FILE")
    for flag, value, needed, given in (
        ("--column", column, "--from", source),
        ("--resume", resume, "--output FILE, which it reads and then appends to", output),
        ("--key", key, "--farm", farm),
    ):
        if value and not given:
            raise click.UsageError(f"{flag} needs {needed}")
    logs.configure(settings.log, "get")
    endpoint: EndpointName = "extract" if extract else "oembed"
    farm = None if farm is None else farm_address(farm)
    if is_one_url:
        gc.disable()  # Collecting during imports and at exit would add a tenth to the run's time.
        query = query if farm else _without_signed_url_arguments(query)
        reply = asyncio.run(_send_one(settings, Call(endpoint, urls[0], query), farm, key))
        click.echo(json.dumps(json.loads(reply), indent=2, ensure_ascii=False).encode())
        gc.freeze()
        return

    # One URL and many need different modules, and either set is slow to import.
    from unfurld.ops.bulk.run import BulkRun
    from unfurld.ops.bulk.source import count_urls, urls_in

    run = BulkRun(settings, endpoint, query, farm, key)
    hint = " To continue, run the same command with --resume." if output else ""
    try:
        if source:
            run.write(urls_in(source, column), count_urls(source, column), output, resume)
        else:
            run.write(iter(urls), len(urls), output, resume)
    except KeyboardInterrupt:
        click.echo(f"Interrupted.{hint}", err=True)
        sys.exit(128 + signal.SIGINT)
    except OSError as error:
        if error.filename or isinstance(error, BrokenPipeError):  # Our callers report these.
            raise
        raise OperatorError(f"{error.strerror}.{hint}") from None


def _without_signed_url_arguments(query: str) -> str:
    """Operators paste a farm's query here to check one embed, so these must not be an error."""
    pairs = parse_qsl(query, keep_blank_values=True)
    ignored = [
        name for name, _ in pairs if name in ("secure", "frame") or name.startswith("image_")
    ]
    if not ignored:
        return query
    click.echo(f"Ignored without --farm: {', '.join(ignored)}", err=True)
    return urlencode([(name, value) for name, value in pairs if name not in ignored])


async def _send_one(settings: Settings, call: Call, farm: str | None, key: str | None) -> bytes:
    if farm:
        async with aclosing(RemoteBackend(farm, key)) as backend:
            return await backend.send(call)
    from unfurld.ops.library.local import send_once

    return await send_once(settings, call)
