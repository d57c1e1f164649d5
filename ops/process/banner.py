"""What a person sees when a farm has started."""

from contextlib import suppress

import click

from unfurld.settings import Settings


def greet(address: str, settings: Settings, hint: str) -> None:
    """Write to standard output, which the log leaves free, unless programs read the output."""
    if settings.log.format == "json":
        return
    address = address.replace("//0.0.0.0", "//127.0.0.1").replace("//[::]", "//[::1]")
    sample = next(iter(settings.api.sample_urls), "https://example.com/")
    key = "&key=YOUR_KEY" if settings.api.keys else ""
    with suppress(OSError):  # A full disk or a closed pipe is no reason to stop serving.
        click.echo(
            f"\nunfurld is ready. Open {address}/ in a browser, or try:\n\n"
            f"    curl '{address}/1/oembed?url={sample}{key}'\n\n{hint}\n"
        )
