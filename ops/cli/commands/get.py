import asyncio
import json
import time
from functools import partial

import click

from unfurld.frontends.render import render_one
from unfurld.frontends.resolve.lookup import Resolved
from unfurld.ops.cli.options import with_settings
from unfurld.records import Depth
from unfurld.runtime import logs
from unfurld.settings import Settings
from unfurld.urls import parse_target
from unfurld.workers.pipeline.pipeline import Pipeline


@click.command("get")
@click.argument("url")
@click.option("--extract", is_flag=True, help="Answer as /1/extract does, with the article.")
@click.option("--query", default="", help="The API's arguments, such as 'maxwidth=400&words=20'.")
@partial(with_settings, flags=("allow_network", "no_cache", "state_dir"))
def command(settings: Settings, url: str, extract: bool, query: str) -> None:
    """Print one URL's embed. It needs no farm, and uses no cache."""
    logs.configure(settings.log, "get")
    answer = asyncio.run(_unfurl(settings, parse_target(url).url, "article" if extract else "card"))
    embed = render_one("extract" if extract else "oembed", url, answer, query)
    click.echo(json.dumps(embed, indent=2, ensure_ascii=False).encode())


async def _unfurl(settings: Settings, url: str, depth: Depth) -> Resolved:
    unfurler = Pipeline(settings)
    try:
        unfurled = await unfurler.unfurl(url, depth)
    finally:
        await unfurler.close()
    now = time.time()
    return Resolved(unfurled.record, unfurled.redirects, "origin", now, now, ())
