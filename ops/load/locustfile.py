"""The locustfile of `unfurld loadtest`. It runs one scenario, and checks the thresholds."""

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
from unfurld.ops.load.scenarios import SCENARIOS, LoadPlan
from unfurld.ops.load.traffic import Traffic, classify_reply

PLAN = LoadPlan(*json.loads(os.environ["LOAD_PLAN"]))
TRAFFIC = Traffic(Origin(*PLAN.origin))
COUNTS: Counter[str] = Counter()  # This counts each outcome, and the users' ticks.


class ApiUser(FastHttpUser):
    network_timeout = connection_timeout = 30

    def on_start(self) -> None:
        self.started_at = time.monotonic()
        self.due = self.started_at + random.random()  # This spreads the users over the second.

    @task
    def tick(self) -> None:
        time.sleep(max(self.due - time.monotonic(), 0))
        self.due += 1
        progress = (time.monotonic() - self.started_at) / PLAN.seconds
        COUNTS["ticks"] += 1
        if not (request := SCENARIOS[PLAN.scenario].next_request(TRAFFIC, progress)):
            return
        with self.client.get(request.path, name=request.label, catch_response=True) as reply:
            outcome = classify_reply(request, reply.status_code, reply.content or b"")
            COUNTS[outcome] += 1
            if outcome == "good":
                reply.success()
            else:
                reply.failure(f"{outcome}, with status {reply.status_code}")


def _missed_thresholds(stats: RequestStats) -> Iterator[str]:
    if not COUNTS["good"]:
        yield "no request was answered well"
    if COUNTS["wrong"]:
        yield f"{COUNTS['wrong']} answers did not belong to the URL asked for"
    if (failed := stats.total.fail_ratio * 100) > PLAN.max_failed_percent:
        yield f"{failed:.2f}% of requests failed; the limit is {PLAN.max_failed_percent:g}%"
    if (pace := COUNTS["ticks"] / (PLAN.users * PLAN.seconds) * 100) < PLAN.min_pace_percent:
        yield f"only {pace:.0f}% of the planned load was sent: the farm or locust fell behind"
    for (label, _), entry in stats.entries.items():
        p95 = entry.get_response_time_percentile(0.95)
        if label in PLAN.max_p95_ms and p95 > PLAN.max_p95_ms[label]:
            yield f"p95 of {label} was {p95} ms; the limit is {PLAN.max_p95_ms[label]:g} ms"


def _set_exit_code(environment: Environment, **_: Any) -> None:
    misses = list(_missed_thresholds(environment.stats))
    print("\n".join(f"MISSED: {miss}" for miss in misses) or "Every threshold was met.")
    environment.process_exit_code = 1 if misses else 0


events.quitting.add_listener(_set_exit_code)  # type: ignore[no-untyped-call]
