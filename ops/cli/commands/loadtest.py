import json
import subprocess
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import click

from unfurld.errors import OperatorError
from unfurld.ops.load import scenarios
from unfurld.ops.load.measure import warm_cache
from unfurld.ops.load.origin import running_origin
from unfurld.ops.load.traffic import Traffic
from unfurld.ops.local_servers.processes import clean_environment, prepare_for_load, running_farm

_LOCUSTFILE = Path(scenarios.__file__).with_name("locustfile.py")
_PERCENT, _MS, _COUNT = click.FloatRange(0, 100), click.FloatRange(0), click.IntRange(1)
_FOLDER = click.Path(file_okay=False, path_type=Path)


def _run_locust(plan: scenarios.LoadPlan, port: int, report: Path) -> int:
    command = [
        *(sys.executable, "-m", "locust", "-f", str(_LOCUSTFILE), "--headless", "--only-summary"),
        *("--host", f"http://127.0.0.1:{port}", "--loglevel", "WARNING"),
        *("--users", str(plan.users), "--spawn-rate", str(plan.users)),
        *("--run-time", f"{plan.seconds}s", "--stop-timeout", "15"),
        *("--html", f"{report}.html", "--csv", str(report)),
    ]
    return subprocess.call(command, env=clean_environment() | {"LOAD_PLAN": json.dumps(plan)})


@click.command(context_settings={"show_default": True})
@click.argument("scenario", type=click.Choice(list(scenarios.SCENARIOS)))
@click.option("--scale", type=click.FloatRange(0.001, 4), default=0.25, help="1 is Embedly's load.")
@click.option("--seconds", type=click.IntRange(1, 86_400), default=60, help="Length of the test.")
@click.option("--delay", type=click.FloatRange(0, 2000), default=50, help="Origin latency in ms.")
@click.option("--port", type=click.IntRange(1, 65535), help="Test the farm on this loopback port.")
@click.option("--frontends", type=_COUNT, default=1, help="Frontends in the temporary farm.")
@click.option("--workers", type=_COUNT, default=2, help="Workers in the temporary farm.")
@click.option("--statsd", metavar="HOST:PORT", help="Where the temporary farm sends metrics.")
@click.option("--reports", type=_FOLDER, default="reports", help="The folder for the reports.")
@click.option("--max-failed", type=_PERCENT, default=0.1, help="Percent of requests that may fail.")
@click.option("--min-pace", type=_PERCENT, default=90, help="Percent of the load it must send.")
@click.option("--max-hit-ms", type=_MS, default=100, help="Highest p95 for hits and batches.")
@click.option("--max-miss-ms", type=_MS, default=500, help="Highest p95 for misses, after --delay.")
def command(
    scenario: str,
    scale: float,
    seconds: int,
    delay: float,
    port: int | None,
    frontends: int,
    workers: int,
    statsd: str | None,
    reports: Path,
    max_failed: float,
    min_pace: float,
    max_hit_ms: float,
    max_miss_ms: float,
) -> None:
    """Run a locust load test on loopback. It exits with 1 if a threshold is missed."""
    if not find_spec("locust"):
        raise OperatorError("locust is not installed; in a checkout, run `pip install '.[load]'`")
    try:
        reports.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OperatorError(f"--reports: cannot make {reports}: {error.strerror}") from None
    prepare_for_load()
    with ExitStack() as stack:
        origin = stack.enter_context(running_origin(delay))
        if port is None:
            flags = ("--statsd", statsd) if statsd else ()
            farm = running_farm(*flags, frontends=frontends, workers=workers)
            port = stack.enter_context(farm).port
        warm_cache(port, Traffic(origin))
        users = max(round(scenarios.SCENARIOS[scenario].users * scale), 1)
        # A miss waits for the origin twice: once for the page, and once for its image.
        p95 = {"hit": max_hit_ms, "batch": max_hit_ms, "uncached": max_miss_ms + 2 * delay}
        plan = scenarios.LoadPlan(scenario, users, seconds, origin, max_failed, min_pace, p95)
        exit_code = _run_locust(plan, port, reports / scenario)
    click.echo(f"Report: {reports / scenario}.html")
    sys.exit(exit_code)
