from functools import partial
from tempfile import TemporaryDirectory

import click

from unfurld.ops.cli.launch import run_farm
from unfurld.ops.cli.options import with_sources
from unfurld.ops.demo.site import HOST, SAMPLE_PATHS, sample_site
from unfurld.settings.sources import Sources


@click.command("demo")
@partial(with_sources, flags=("port", "frontends", "workers", "browsers", "statsd"))
def command(sources: Sources) -> None:
    """Run a farm with a sample site, which needs no internet."""
    with TemporaryDirectory(prefix="unfurld-demo-") as state_dir, sample_site() as site:
        samples = [site + path for path in SAMPLE_PATHS]
        # The sample player uses plain HTTP, which is allowed only for a configured provider.
        provider = {
            "name": "The Harbour Log",
            "endpoint": f"{site}/oembed.json",
            "schemes": [f"{site}/watch/*"],
        }
        # This farm may fetch from loopback, so it must not be public or use the real stores.
        overrides = {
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
        run_farm(sources._replace(flags=sources.flags | overrides), hint)
