"""The `unfurld` command. Each file in `commands/` is one subcommand, and is imported lazily."""

import pkgutil
from importlib import import_module
from typing import Any

import click

from unfurld import __version__
from unfurld.errors import Failure, OperatorError
from unfurld.ops.cli import commands

_HELP_SECTIONS = {
    "Run": ("serve", "demo", "get", "frontend", "worker", "browser", "scheduler"),
    "Operate": ("status", "top", "scale", "restart", "reload", "unwatch", "sites", "graphite"),
    "Cache": ("tier", "purge", "capacity"),
    "MongoDB": ("setup", "migrate"),
    "Measure": ("tune", "loadtest", "bench", "drill"),
}


def _import_command(name: str) -> click.Command:
    command: click.Command = import_module(f"{commands.__name__}.{name}").command
    return command


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _import_command(cmd_name) if cmd_name in self.list_commands(ctx) else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        others = sorted(set(self.list_commands(ctx)).difference(*_HELP_SECTIONS.values()))
        for title, names in [*_HELP_SECTIONS.items(), ("Other", others)]:
            if rows := [(name, _import_command(name).get_short_help_str(80)) for name in names]:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (OperatorError, Failure) as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            if not error.filename:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}") from None


@click.group("unfurld", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="unfurld")
def main() -> None:
    """Turn URLs into embeds. Start with `unfurld demo` or `unfurld serve`."""
