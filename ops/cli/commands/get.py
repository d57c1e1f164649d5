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
@click.option("--extract", is_flag=True, help="Include the article, as /1/extract does.")
@click.option("--query", default="", help="API arguments, such as 'maxwidth=400&words=20'.")
@partial(with_settings, flags=("allow_network", "no_cache", "state_dir"))
def command(settings: Settings, url: str, extract: bool, query: str) -> None:
    """Print the embed for one URL. It needs no running farm, and uses no cache."""
    logs.configure(settings.log, "get")
    result = asyncio.run(_unfurl(settings, parse_target(url).url, "article" if extract else "card"))
    embed = render_one("extract" if extract else "oembed", url, result, query)
    click.echo(json.dumps(embed, indent=2, ensure_ascii=False).encode())


async def _unfurl(settings: Settings, url: str, depth: Depth) -> Resolved:
    pipeline = Pipeline(settings)
    try:
        result = await pipeline.unfurl(url, depth)
    finally:
        await pipeline.close()
    now = time.time()
    return Resolved(result.record, result.redirects, "origin", now, now, ())
