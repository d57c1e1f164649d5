"""Updates the oEmbed registry from npm. Run it as `python -m unfurld.ops.update_providers`."""

import subprocess
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from unfurld import registry

_FILES = ("providers.json", "LICENSE")


@click.command()
@click.option("--package", default="oembed-providers@latest", help="The npm package to download.")
@click.option(
    "--into",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=Path(registry.__file__).parent,
    help="The folder that holds the registry.",
)
def command(package: str, into: Path) -> None:
    """Replace the registry and its licence, and list the endpoints added and removed."""
    try:
        files = _download(package)
        new = _endpoints(files["providers.json"])
    except (OSError, KeyError, ValueError, subprocess.SubprocessError, tarfile.TarError) as error:
        raise click.ClickException(f"Could not get a registry from {package}: {error}") from None
    if not new:
        raise click.ClickException(f"{package} lists no providers")
    old = _endpoints((into / "providers.json").read_bytes())
    for name, content in files.items():
        (into / name).write_bytes(content)
    for sign, endpoints in ("-", old - new), ("+", new - old):
        for endpoint in sorted(endpoints):
            click.echo(f"{sign} {endpoint}")
    click.echo(f"{len(new)} endpoints. Review the new ones: their HTML is passed on unchanged.")


def _download(package: str) -> dict[str, bytes]:
    with TemporaryDirectory() as folder:
        pack = ["npm", "pack", "--ignore-scripts", "--loglevel=error", "--pack-destination", folder]
        subprocess.run([*pack, package], check=True, stdout=subprocess.DEVNULL, timeout=300)
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
            members = {name: archive.extractfile(f"package/{name}") for name in _FILES}
            return {name: member.read() for name, member in members.items() if member}


def _endpoints(data: bytes) -> set[str]:
    return {
        f"{provider.name}: {endpoint.url}"
        for provider in registry.read_registry(data)
        for endpoint in provider.endpoints
    }


if __name__ == "__main__":
    command()
