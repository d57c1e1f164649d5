"""Plays one of scenarios.py under locust, and judges the run. `unfurld loadtest` starts it."""

import json
import os
import random
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from locust import FastHttpUser, events, task
from locust.env import Environment
from locust.stats import RequestStats

from unfurld.ops.load.origin import Origin
from unfurld.ops.load.scenarios import SCENARIOS, Plan
from unfurld.ops.load.traffic import Traffic, judge

PLAN = Plan(*json.loads(os.environ["LOAD_PLAN"]))
TRAFFIC = Traffic(Origin(PLAN.origin_port, PLAN.origin_hosts))
COUNTS: Counter[str] = Counter()  # Turns, and outcomes.


class Caller(FastHttpUser):
    network_timeout = connection_timeout = 30

    def on_start(self) -> None:
        self.began = time.monotonic()
        self.due = self.began + random.random()  # Or all would ask at the same instant.

    @task
    def take_turn(self) -> None:
        time.sleep(max(self.due - time.monotonic(), 0))
        self.due += 1
        passed = (time.monotonic() - self.began) / PLAN.seconds
        COUNTS["turns"] += 1
        if not (ask := SCENARIOS[PLAN.scenario].turn(TRAFFIC, passed)):
            return
        with self.client.get(ask.path, name=ask.label, catch_response=True) as reply:
            outcome = judge(ask, reply.status_code, reply.content or b"")
            COUNTS[outcome] += 1
            if outcome == "good":
                reply.success()
            else:
                reply.failure(f"{outcome}, with status {reply.status_code}")


def _misses(stats: RequestStats) -> Iterator[str]:
    if not COUNTS["good"]:
        yield "no request was answered well"
    if COUNTS["wrong"]:
        yield f"{COUNTS['wrong']} answers did not belong to the URL asked for"
    if (failed := stats.total.fail_ratio * 100) > PLAN.most_failed_percent:
        yield f"{failed:.2f}% of requests failed; the limit is {PLAN.most_failed_percent:g}%"
    if (pace := COUNTS["turns"] / (PLAN.users * PLAN.seconds) * 100) < PLAN.least_pace_percent:
        yield f"only {pace:.0f}% of the planned load was sent: the farm or locust fell behind"
    for (label, _), entry in stats.entries.items():
        p95 = entry.get_response_time_percentile(0.95)
        if label in PLAN.most_p95_ms and p95 > PLAN.most_p95_ms[label]:
            yield f"p95 of {label} was {p95} ms; the limit is {PLAN.most_p95_ms[label]:g} ms"


def _give_verdict(environment: Environment, **_: Any) -> None:
    misses = list(_misses(environment.stats))
    print("\n".join(f"MISSED: {miss}" for miss in misses) or "Every threshold was met.")
    environment.process_exit_code = 1 if misses else 0


events.quitting.add_listener(_give_verdict)  # type: ignore[no-untyped-call]
