"""The `unfurld` command. Each file in `commands/` is one subcommand, imported only to run it."""

import pkgutil
from importlib import import_module
from typing import Any

import click

from unfurld import __version__
from unfurld.errors import Failure, OperatorError
from unfurld.ops.cli import commands


class _CommandFiles(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (OperatorError, Failure) as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            if not error.filename:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}") from None


@click.group("unfurld", cls=_CommandFiles, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="unfurld")
def main() -> None:
    """Turn URLs into embeds. Start with `unfurld demo` or `unfurld serve`."""
