from functools import partial
from tempfile import TemporaryDirectory

import click

from unfurld.ops.cli.options import with_sources
from unfurld.ops.demo.site import HOST, SAMPLE_PATHS, sample_site
from unfurld.ops.process.launch import run_farm
from unfurld.settings.load import Sources


@click.command("demo")
@partial(with_sources, flags=("port", "frontends", "workers", "statsd"))
def command(sources: Sources) -> None:
    """Run a farm beside a sample site, with no need of the internet."""
    with TemporaryDirectory(prefix="unfurld-demo-") as state_dir, sample_site() as site:
        samples = [site + path for path in SAMPLE_PATHS]
        # Only a provider that we trust may have a player that is not on https.
        provider = {
            "name": "The Harbour Log",
            "endpoint": f"{site}/oembed.json",
            "schemes": [f"{site}/watch/*"],
        }
        # Whatever else is configured: a farm that may fetch from loopback keeps to itself.
        fixed = {
            "host": HOST,
            "state_dir": state_dir,
            "tiers": [],
            "watch": {"store": "sqlite://"},
            "allow_network": [HOST],
            "api": {"sample_urls": samples},
            "embeds": {"providers": [provider]},
        }
        hint = "\n    ".join(["The sample site also has:\n", *samples[1:]])
        hint += f"\n\nLook inside with `unfurld status --state-dir {state_dir}`. Stop with Ctrl-C."
        run_farm(sources._replace(flags=sources.flags | fixed), hint)
