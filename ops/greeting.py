"""What a person sees when a farm has started."""

import click

from unfurld.settings import Settings


def greet(address: str, settings: Settings, sample_url: str = "https://example.com/") -> None:
    address = address.replace("//0.0.0.0", "//127.0.0.1").replace("//[::]", "//[::1]")
    click.echo(f"\nunfurld is ready at {address}\n\n  curl '{address}/1/oembed?url={sample_url}'\n")
