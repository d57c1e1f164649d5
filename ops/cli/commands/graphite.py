import sys
import time
from pathlib import Path

import click
import psutil
from platformdirs import user_data_dir

from unfurld.errors import OperatorError
from unfurld.metrics.graphite_dashboard import check_alerts, dashboard_page
from unfurld.ops.local_servers.graphite import DASHBOARD, running_pipeline
from unfurld.ops.local_servers.processes import exit_on_signals
from unfurld.ops.terminal_output import table
from unfurld.runtime.rundir import private_folder
from unfurld.settings.metrics import MetricsSettings

_PORT = click.IntRange(1, 65535)


def _validate_prefix(_context: click.Context, _option: click.Parameter, prefix: str) -> str:
    try:
        return MetricsSettings(prefix=prefix).prefix
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


_prefix_option = click.option(
    "--prefix", default="unfurld", callback=_validate_prefix, help="The farm's metrics.prefix."
)
_url_argument = click.argument("url", default="http://127.0.0.1:8080")


@click.group(invoke_without_command=True, context_settings={"show_default": True})
@click.option("--port", type=_PORT, default=8080, help="Graphite's web port.")
@click.option("--statsd-port", type=_PORT, default=8125, help="statsd's UDP port.")
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=user_data_dir("unfurld-graphite"),
    help="Where Graphite stores its data.",
)
@click.option(
    "--flush-seconds",
    type=click.Choice([1, 2, 5, 10]),
    default=10,
    help="The resolution of the graphs. Data is stored separately for each resolution.",
)
@_prefix_option
@click.pass_context
def command(
    context: click.Context,
    port: int,
    statsd_port: int,
    data_dir: Path,
    flush_seconds: int,
    prefix: str,
) -> None:
    """Run statsd and Graphite on loopback, with a dashboard."""
    if context.invoked_subcommand:
        return
    exit_on_signals()
    # A series' resolution is fixed when it is created, and flushing faster would lose counts.
    folder = private_folder(data_dir / f"every-{flush_seconds}s")
    with running_pipeline(folder, port, statsd_port, flush_seconds, prefix) as services:
        click.echo(f"Dashboard:    http://127.0.0.1:{port}/{DASHBOARD}")
        click.echo(f"Feed it with: unfurld serve --statsd 127.0.0.1:{statsd_port}")
        while True:
            time.sleep(1)
            for name, service in services.items():
                if psutil.Process(service.pid).status() == psutil.STATUS_ZOMBIE:
                    raise OperatorError(f"{name} has stopped")


@command.command()
@_url_argument
@_prefix_option
def dashboard(url: str, prefix: str) -> None:
    """Print the dashboard, as an HTML page that loads its graphs from the Graphite at URL."""
    click.echo(dashboard_page(url, prefix))


@command.command()
@_url_argument
@_prefix_option
def alerts(url: str, prefix: str) -> None:
    """Check the alerts against the Graphite at URL. Exit with 2 if any is firing."""
    results = list(check_alerts(url, prefix))
    rows = [
        ("FIRING" if each.firing else "ok", each.name, each.value, each.threshold, each.description)
        for each in results
    ]
    click.echo(table(("", "alert", "now", "fires", "meaning"), rows))
    if any(each.firing for each in results):
        sys.exit(2)
