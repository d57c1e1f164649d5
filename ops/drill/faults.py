"""The fault drill: injects each fault into a farm under load, and counts the failed requests."""

import asyncio
import itertools
import math
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from signal import SIGKILL, SIGSTOP
from typing import NamedTuple

import uvloop

from unfurld.errors import OperatorError
from unfurld.ops.bench.browser_apps import OWN_PAGES_CONFIG
from unfurld.ops.drill import injectors
from unfurld.ops.drill.farm import HOT_PAGES, PROCESSES_PER_ROLE, DrillFarm
from unfurld.ops.drill.report import DrillReport
from unfurld.ops.drill.shells import running_shells
from unfurld.ops.load.driver import LoadStats, open_loop
from unfurld.ops.load.measure import warm_cache
from unfurld.ops.load.origin import running_origin
from unfurld.ops.load.traffic import LoadRequest, Traffic
from unfurld.ops.local_servers.processes import WaitTimeout, free_port, running_farm, wait_until
from unfurld.ops.local_servers.stores import STORE_KINDS
from unfurld.settings.browser import BrowserSettings
from unfurld.workers.browser.requirements import find_chromium

_ORIGIN_DELAY_MS = 100  # With this delay, a fault always finds jobs in progress.
_STEADY_SECONDS = 1  # The load runs for this long before each fault, and after the recovery.
_MOUNT_SMALL_DISK = 'mount -t tmpfs -o size=16m none "$0" && exec "$@"'


class _Fault(NamedTuple):
    name: str
    inject: Callable[[DrillFarm], float | None]  # It returns how many connections may break.
    recover: Callable[[DrillFarm], None] = lambda _: None  # Its time counts as recovery time.
    short: bool = False  # Whether `--short` includes this fault.


class _Suite(NamedTuple):
    """Faults that share one farm. A store under test is the only tier, so all requests use it."""

    faults: list[_Fault]
    flags: tuple[str, ...] = ()
    prefix: tuple[str, ...] = ()
    # This may add requests of the suite's own to the load.
    mix: Callable[[Iterator[LoadRequest]], Iterator[LoadRequest]] = lambda requests: requests


def _suites(stack: ExitStack, state: Path, report: DrillReport, short: bool) -> Iterator[_Suite]:
    statsd = stack.enter_context(closing(injectors.FakeStatsd()))
    signal_offload, respawn = injectors.signal_offload_processes, injectors.wait_for_offload_pools
    process_faults = [
        _Fault("no fault", lambda _: None),
        _Fault("worker killed", partial(injectors.signal_worker, SIGKILL), short=True),
        _Fault("worker paused", injectors.pause_worker, short=True),
        _Fault("worker frozen", partial(injectors.signal_worker, SIGSTOP)),
        _Fault("all workers killed", injectors.kill_all_workers),
        _Fault("side processes killed", partial(signal_offload, SIGKILL), respawn, short=True),
        _Fault("side processes frozen", partial(signal_offload, SIGSTOP), respawn),
        _Fault("frontend killed", partial(injectors.signal_frontend, SIGKILL), short=True),
        _Fault("frontend frozen", partial(injectors.signal_frontend, SIGSTOP)),
        _Fault("statsd killed", statsd.kill, statsd.wait_for_metrics),
        _Fault("statsd frozen", statsd.freeze, statsd.wait_for_metrics),
        _Fault("supervisor paused", injectors.pause_supervisor),
        _Fault("supervisor killed", injectors.kill_supervisor, injectors.restart_farm),
    ]
    yield _Suite(process_faults, ("--statsd", f"127.0.0.1:{statsd.port}"))
    if not short:
        yield from _browser_suites(stack, state.with_name("shells"), report)
    for kind in STORE_KINDS[:1] if short else STORE_KINDS:
        if not kind.is_installed():
            needs = f"{kind.program} and the {kind.client_module} module"
            report.notes.append(f"Skipped {kind.name}: it needs {needs}")
            continue
        store = kind.start(state.with_name(kind.name))
        stack.callback(store.kill)
        killed = _Fault(f"{kind.name} killed", partial(injectors.kill_store, store), short=True)
        frozen = _Fault(f"{kind.name} frozen", partial(injectors.freeze_store, store))
        yield _Suite([killed, frozen], ("--tier", store.url))
        store.kill()
    locked = _Fault("SQLite locked", injectors.lock_sqlite)
    corrupted = _Fault("SQLite corrupted", injectors.corrupt_sqlite)
    yield _Suite([locked, corrupted], ("--tier", "sqlite://"))
    # In its own mount namespace, only the farm sees the small disk at its state folder.
    small_disk = "unshare", "-rm", "sh", "-c", _MOUNT_SMALL_DISK, str(state)
    if subprocess.run(["env", *small_disk, "true"], capture_output=True).returncode == 0:
        yield _Suite([_Fault("disk full", injectors.fill_disk)], prefix=small_disk)
    else:
        report.notes.append("Skipped disk full: `unshare -rm` cannot mount a tmpfs here")


def _browser_suites(stack: ExitStack, folder: Path, report: DrillReport) -> Iterator[_Suite]:
    try:
        find_chromium(BrowserSettings(sandbox=False))
    except OperatorError as error:
        report.notes.append(f"Skipped browser workers: {error}")
        return
    shells = stack.enter_context(running_shells(folder))
    injections: dict[str, Callable[[DrillFarm], None]] = {
        "browser worker killed": partial(injectors.signal_worker, SIGKILL, role="browser"),
        "browser worker paused": partial(injectors.pause_worker, role="browser"),
        "all browser workers killed": partial(injectors.kill_all_workers, role="browser"),
        "every Chromium killed": injectors.kill_chromiums,
    }
    faults = [_Fault(name, each, shells.wait_for_render) for name, each in injections.items()]
    yield _Suite(faults, ("--browsers", str(PROCESSES_PER_ROLE)), mix=shells.mixed_into)


def run(short: bool) -> DrillReport:
    """The short form is meant for busy machines, so it has a light load and long timeouts."""
    headings = "fault", "requests", "failed", "excused", "wrong", "worst ms", "recovery s"
    report = DrillReport(headings)
    rate, config = (30, "[fetch]\ndeadline_seconds = 25") if short else (100, "")
    config = f"{OWN_PAGES_CONFIG}\n{config}"
    with ExitStack() as stack:
        state = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="unfurld-")), "state")
        state.mkdir()
        traffic = Traffic(stack.enter_context(running_origin(_ORIGIN_DELAY_MS)), HOT_PAGES)
        launch = partial(running_farm, frontends=PROCESSES_PER_ROLE, workers=PROCESSES_PER_ROLE)
        launch = partial(launch, config=config, state_dir=str(state))
        for suite in _suites(stack, state, report, short):
            if faults := [fault for fault in suite.faults if fault.short or not short]:
                # The port is chosen here, so that a restarted farm comes back on the same one.
                start = partial(launch, *suite.flags, port=free_port(), prefix=suite.prefix)
                with closing(DrillFarm(start)) as farm:
                    warm_cache(farm.service.port, traffic)
                    for fault in faults:
                        load = suite.mix(traffic.every_kind())
                        load = map(_with_long_wait, load) if short else load
                        uvloop.run(_run_fault(fault, farm, load, rate, report))
    return report


def _with_long_wait(request: LoadRequest) -> LoadRequest:
    """Requests queue while a process starts. On a busy machine, the default wait is too short."""
    return request._replace(path=f"{request.path}&wait=25")


async def _run_fault(
    fault: _Fault, farm: DrillFarm, load: Iterator[LoadRequest], rate: float, report: DrillReport
) -> None:
    def inject_and_recover() -> tuple[float, float]:
        time.sleep(_STEADY_SECONDS)
        may_break = fault.inject(farm) or 0
        start = time.monotonic()
        fault.recover(farm)
        wait_until(farm.is_healthy, "the farm to be whole")
        recovery = time.monotonic() - start
        time.sleep(_STEADY_SECONDS)
        return may_break, recovery

    injection = asyncio.create_task(asyncio.to_thread(inject_and_recover))
    requests = itertools.takewhile(lambda _: not injection.done(), load)
    stats = await open_loop(farm.service.port, requests, rate=rate)
    try:
        may_break, recovery = injection.result()
        checks = check_outcomes(stats, may_break)
    except WaitTimeout as error:
        may_break, recovery, checks = 0, math.nan, {str(error): False}
    sent, good, wrong = stats.outcomes.total(), stats.outcomes["good"], stats.outcomes["wrong"]
    cells = sent, sent - good, "all" if may_break == math.inf else may_break, wrong
    report.add(fault.name, *cells, stats.percentile(100), recovery, checks=checks)


def check_outcomes(stats: LoadStats, may_break: float) -> dict[str, bool]:
    """Up to `may_break` connections may break, but no error or wrong reply is ever allowed."""
    checks = {}
    for outcome, example in {fault.outcome: fault for fault in stats.faults}.items():
        count = stats.outcomes[outcome]
        message = f"{count} {outcome}, such as {example.request.path}: {example.detail}"
        checks[message] = outcome == "broken" and count <= may_break
    return checks
