"""The short drill passes, and the drill's checks are able to fail."""

import asyncio
import subprocess
import sys

import pytest

from tests.support.farm import UNFURLD
from tests.support.needs import program
from unfurld.ops.drill.faults import check_outcomes
from unfurld.ops.drill.soak import is_stable
from unfurld.ops.load.driver import LoadStats, closed_loop
from unfurld.ops.load.origin import running_origin
from unfurld.ops.load.traffic import LoadRequest, Traffic


@pytest.mark.skipif(sys.platform != "linux", reason="the drill needs Linux")
@pytest.mark.timeout(300)
@pytest.mark.slow
def test_the_short_drill_passes():
    program("redis-server")

    done = subprocess.run([*UNFURLD, "drill", "--short"], capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    rows = [line for line in done.stdout.splitlines() if line.endswith("held")]
    assert [row.partition("  ")[0] for row in rows] == [
        "worker killed",
        "worker paused",
        "side processes killed",
        "frontend killed",
        "Redis killed",
    ]


@pytest.mark.parametrize(
    ("outcomes", "may_break", "held"),
    [
        ("good good", 0, True),
        ("good broken", 0, False),
        ("broken broken", 2, True),
        ("broken broken broken", 2, False),
        ("failed", 2, False),
        ("shed", 2, False),
        ("wrong", float("inf"), False),
    ],
)
def test_only_a_killed_frontends_connections_may_fail(outcomes, may_break, held):
    stats = LoadStats()
    for outcome in outcomes.split():
        stats.add(LoadRequest("/", ()), 0, outcome)

    assert all(check_outcomes(stats, may_break).values()) == held


async def test_another_requests_image_is_a_wrong_answer(farm):
    with running_origin() as origin:
        traffic = Traffic(origin)
        first, second = traffic.cropped_image(), traffic.cropped_image()
        stats = await closed_loop(farm.port, iter([first, first._replace(markers=second.markers)]))

    assert stats.outcomes == {"good": 1, "wrong": 1}


async def test_a_second_answer_is_a_wrong_answer():
    async def answer_twice(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok" * 2)
        writer.close()

    async with await asyncio.start_server(answer_twice, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        stats = await closed_loop(port, iter([LoadRequest("/", ("ok",), is_json=False)]))

    assert stats.outcomes == {"good": 1, "wrong": 1}


def test_a_cache_that_fills_counts_as_stable_and_hides_no_leak():
    filling = [60 + min(step, 30) for step in range(120)]

    assert is_stable(filling, 2)
    assert not is_stable([size + step / 10 for step, size in enumerate(filling)], 2)
