"""The fault drill: which harms are done to which farm, and what each may cost."""

import asyncio
import itertools
import math
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from signal import SIGKILL, SIGSTOP
from typing import NamedTuple

import uvloop

from unfurld.ops.drill import injectors
from unfurld.ops.drill.farm import Farm, NeverHappened, can_mount, on_small_disk, wait_until
from unfurld.ops.drill.mix import HOT_PAGES, Mix
from unfurld.ops.drill.report import Report
from unfurld.ops.load.driver import Tally, open_loop
from unfurld.ops.load.measure import warm
from unfurld.ops.load.origin import running_origin
from unfurld.ops.local_servers import stores

SHORT = (
    "worker killed",
    "worker paused",
    "side processes killed",
    "frontend killed",
    "Redis killed",
)
_ORIGIN_DELAY_MS = 100  # So that there are always jobs in hand.
_CALM_SECONDS = 1  # Of load before each harm, and after the recovery.
# Each with its program, and the module that its tier needs.
_STORES = {
    "Redis": (stores.start_redis, "redis-server", "redis"),
    "memcached": (stores.start_memcached, "memcached", "emcache"),
    "MongoDB": (stores.start_mongod, "mongod", "pymongo"),
}


class Fault(NamedTuple):
    name: str
    harm: Callable[[Farm], injectors.Excused]
    then: Callable[[Farm], None] | None = None  # It counts as part of the recovery.


class Stage(NamedTuple):
    """One farm, and what is done to it. A store is its only tier, so every request needs it."""

    faults: list[Fault]
    flags: tuple[str, ...] = ()
    prefix: tuple[str, ...] = ()


def _stages(stack: ExitStack, state: Path, report: Report, short: bool) -> Iterator[Stage]:
    statsd = stack.enter_context(closing(injectors.Statsd()))
    sides = injectors.wait_for_side_processes
    processes = [
        Fault("no fault", lambda _: None),
        Fault("worker killed", partial(injectors.signal_worker, SIGKILL)),
        Fault("worker paused", injectors.pause_worker),
        Fault("worker frozen", partial(injectors.signal_worker, SIGSTOP)),
        Fault("all workers killed", injectors.kill_all_workers),
        Fault("side processes killed", partial(injectors.signal_side_processes, SIGKILL), sides),
        Fault("side processes frozen", partial(injectors.signal_side_processes, SIGSTOP), sides),
        Fault("frontend killed", partial(injectors.signal_frontend, SIGKILL)),
        Fault("frontend frozen", partial(injectors.signal_frontend, SIGSTOP)),
        Fault("statsd killed", statsd.kill, statsd.wait_for_metrics),
        Fault("statsd frozen", statsd.freeze, statsd.wait_for_metrics),
        Fault("supervisor paused", injectors.pause_supervisor),
        Fault("supervisor killed", injectors.kill_supervisor, injectors.restart),
    ]
    yield Stage(processes, ("--statsd", f"127.0.0.1:{statsd.port}"))
    for name, (start, program, module) in itertools.islice(_STORES.items(), 1 if short else None):
        if not (shutil.which(program) and find_spec(module)):
            report.notes.append(f"Skipped {name}: it needs {program} and the {module} module")
            continue
        store = start(state.with_name(name))
        stack.callback(store.kill)
        killed = Fault(f"{name} killed", partial(injectors.kill_store, store))
        frozen = Fault(f"{name} frozen", partial(injectors.freeze_store, store))
        yield Stage([killed, frozen], ("--tier", store.url))
        store.kill()
    locked = Fault("SQLite locked", injectors.lock_sqlite)
    yield Stage(
        [locked, Fault("SQLite corrupted", injectors.corrupt_sqlite)], ("--tier", "sqlite://")
    )
    if can_mount(state):
        yield Stage([Fault("disk full", injectors.fill_disk)], prefix=on_small_disk(state))
    else:
        report.notes.append("Skipped disk full: `unshare -rm` cannot mount a tmpfs here")


def drill(short: bool) -> Report:
    """The short form is for busy machines, so its load is light and its deadline long."""
    report = Report(("fault", "requests", "failed", "excused", "wrong", "worst ms", "recovery s"))
    rate, config = (30, "[fetch]\ndeadline_seconds = 25") if short else (100, "")
    with ExitStack() as stack:
        state = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="unfurld-")), "state")
        state.mkdir()
        mix = Mix(stack.enter_context(running_origin(_ORIGIN_DELAY_MS)), HOT_PAGES)
        for stage in _stages(stack, state, report, short):
            if faults := [fault for fault in stage.faults if fault.name in SHORT or not short]:
                with closing(Farm(state, stage.flags, config, stage.prefix)) as farm:
                    warm(farm.port, mix)
                    for fault in faults:
                        uvloop.run(_try(fault, farm, mix, rate, report))
    return report


async def _try(fault: Fault, farm: Farm, mix: Mix, rate: float, report: Report) -> None:
    def strike() -> tuple[float, float]:
        time.sleep(_CALM_SECONDS)
        excused = fault.harm(farm) or 0
        began = time.monotonic()
        if fault.then:
            fault.then(farm)
        wait_until(farm.is_whole, "the farm to be whole")
        recovery = time.monotonic() - began
        time.sleep(_CALM_SECONDS)
        return excused, recovery

    striking = asyncio.create_task(asyncio.to_thread(strike))
    asks = itertools.takewhile(lambda _: not striking.done(), mix.everything())
    tally = await open_loop(farm.port, asks, rate=rate)
    try:
        excused, recovery = striking.result()
        broken = broken_promises(tally, excused)
    except NeverHappened as error:
        excused, recovery, broken = 0, math.nan, [str(error)]
    sent, good, wrong = tally.outcomes.total(), tally.outcomes["good"], tally.outcomes["wrong"]
    cells = sent, sent - good, "all" if excused == math.inf else excused, wrong
    report.add(fault.name, *cells, tally.percentile(100), recovery, broken=broken)


def broken_promises(tally: Tally, excused: float) -> list[str]:
    """Only a connection that breaks can be excused, never an error or a wrong answer."""
    allowed = {"good": math.inf, "broken": excused}
    examples = {fault.outcome: fault for fault in tally.faults}
    return [
        f"{count} {outcome}, such as {examples[outcome].ask.path}: {examples[outcome].detail}"
        for outcome, count in tally.outcomes.items()
        if count > allowed.get(outcome, 0)
    ]
