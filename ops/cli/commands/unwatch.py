import asyncio

import click

from unfurld.errors import OperatorError
from unfurld.frontends.watch.stores import check_store, open_store
from unfurld.frontends.watch.stores.base import StoreDown
from unfurld.ops.cli.options import with_settings
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings


@click.command("unwatch")
@click.argument("key_name")
@with_settings
def command(settings: Settings, key_name: str) -> None:
    """Delete all the watches of one API key. Use "" as the name for those made without a key."""
    check_store(settings)
    click.echo(f"Watches ended: {asyncio.run(_unwatch(settings, key_name))}")


async def _unwatch(settings: Settings, owner: str) -> int:
    store, count = open_store(settings, RunDir(settings.state_dir).state), 0
    try:
        while watches := await store.list_watches(owner, "", 100):
            for watch in watches:
                await store.delete(owner, watch.url)
            count += len(watches)
    except StoreDown as error:
        raise OperatorError(error.reason) from None
    finally:
        await store.close()
    return count
