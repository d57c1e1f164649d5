"""tune, loadtest and bench, each in its shortest run. No test here asserts a speed."""

import asyncio
import csv
import gzip
import io
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from importlib.util import find_spec

import pytest
from PIL import Image

from tests.support.farm import UNFURLD
from tests.support.needs import missing
from tests.workers.images.samples import encoded, noise
from unfurld.ops.bench.harness import compare
from unfurld.ops.bench.resizing import ssim
from unfurld.ops.bench.wrk import Replay, run_wrk
from unfurld.ops.cli.commands.bench import GROUPS
from unfurld.ops.load.driver import LoadStats
from unfurld.ops.load.measure import Measurement
from unfurld.ops.load.scenarios import SCENARIOS
from unfurld.ops.load.traffic import LoadRequest
from unfurld.ops.load.tuning import FarmLayout, Trial, fastest_layouts

LENIENT = ["--max-hit-ms", "60000", "--max-miss-ms", "60000", "--min-pace", "0"]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="bench needs Linux")


def unfurld(*words, env=None, prefix=()):
    command = [*prefix, *UNFURLD, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}))


@pytest.mark.slow
def test_tune_recommends_a_layout_and_leaves_the_operators_store_alone(tmp_path):
    env = {"UNFURLD_TIERS": f"sqlite://{tmp_path}/real.sqlite"}

    done = unfurld("tune", "--layouts", "1x1,1x2", "--seconds", 0.3, "--delay", 5, env=env)

    assert done.returncode == 0, done.stderr
    assert "[2/2]" in done.stderr
    assert re.search(r"1x2 │.* URLs/s", done.stdout)
    assert re.search(r"frontends = 1\n +workers = [12]\n\nExpect .* [\d,]+ UUPS", done.stdout)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("noise", "tied"), [(0, ["1x3", "2x6"]), (0.4, ["1x2", "1x3", "2x6"])])
def test_tune_takes_the_smallest_reliable_layout_within_the_noise(noise, tied):
    def trial(good, shed=0):
        stats = LoadStats(1, Counter(good=good, shed=shed), Counter(hit=good))
        return Trial(Measurement(stats, 1, 1, 100), noise)

    trials = {
        FarmLayout(1, 1): trial(2000, shed=500),
        FarmLayout(1, 2): trial(700),
        FarmLayout(1, 3): trial(980),
        FarmLayout(2, 6): trial(1000),
    }

    assert list(map(str, fastest_layouts(trials))) == tied


@pytest.fixture
def loadtest(tmp_path):
    if not find_spec("locust"):
        missing("locust")
    short = ["--seconds", 2, "--scale", 0.02, "--delay", 0, "--reports", tmp_path]
    return lambda *words: unfurld("loadtest", *short, *LENIENT, *words)


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.slow
def test_each_scenario_runs_and_writes_a_report(scenario, loadtest, farm, tmp_path):
    done = loadtest(scenario, "--port", farm.port)

    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / f"{scenario}.html").stat().st_size
    with (tmp_path / f"{scenario}_stats.csv").open() as stats:
        labels = {row["Name"] for row in csv.DictReader(stats)}
    assert ("uncached" if scenario == "uncached" else "hit") in labels


@pytest.mark.slow
def test_a_missed_threshold_fails_the_run(loadtest):
    done = loadtest("uncached", "--max-miss-ms", 0, "--workers", 1)

    assert done.returncode == 1
    assert "MISSED: p95 of uncached" in done.stdout


def test_a_farm_that_may_not_fetch_the_origin_is_explained(loadtest, start_farm):
    done = loadtest("hot", "--port", start_farm(allow=None).port)

    assert done.returncode == 1
    assert "--allow-network 127.0.0.0/8" in done.stderr


def bench(tmp_path, *words, core=None):
    rows = tmp_path / f"{words[0]}.json"
    pin = [] if core is None else ["taskset", "-c", str(core)]
    done = unfurld("bench", "--seconds", 0.1, "--rounds", 1, "--json", rows, *words, prefix=pin)
    assert done.returncode == 0, done.stderr
    return done.stdout, json.loads(rows.read_text())


@on_linux
@pytest.mark.slow
def test_bench_measures_every_row_with_nothing_outside_the_project(tmp_path):
    groups, cores = list(GROUPS), sorted(os.sched_getaffinity(0))[:2]

    def run_share(index):  # Most of the time goes to starting farms, so two cores share the groups.
        return bench(tmp_path, *groups[index :: len(cores)], core=cores[index])

    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(run_share, range(len(cores))))

    for screen, rows in reports:
        assert rows
        assert [row for row in rows if not row["ours"] or "failed" in row["note"]] == []
        assert all(row["work"] in screen for row in rows)


@on_linux
@pytest.mark.slow
def test_bench_serves_a_corpus_under_its_own_names(tmp_path):
    if subprocess.run(["unshare", "--net", "--mount", "--map-root-user", "true"]).returncode:
        pytest.skip("this system allows no network namespace")
    page = {"id": "a", "url": "https://news.test/caf%C3%A9?id=1", "content_type": "text/html"}
    (tmp_path / "index.jsonl").write_text(json.dumps(page))
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages/a.html.gz").write_bytes(gzip.compress(b"<title>Tides</title>"))

    _, (row,) = bench(tmp_path, "uncached:unverified", "--corpus", tmp_path)

    assert "verify_images" in row["work"]
    assert row["ours"] > 0
    assert "failed" not in row["note"]


def test_a_ratio_is_the_median_of_each_rounds_own():
    row = compare("work", "URLs/s", [100, 400, 900], "peer", [10, 200, 150])

    assert (row.ours, row.theirs, row.ratio) == (400, 150, 6)


def test_ssim_is_one_for_the_same_image_and_falls_with_the_quality():
    image = noise()
    good, poor = (Image.open(io.BytesIO(encoded(image, "JPEG", quality=q))) for q in (90, 10))

    assert ssim(image, image) == pytest.approx(1, abs=0.001)
    assert 1 > ssim(image, good) > 0.9 > ssim(image, poor) > 0


@pytest.mark.slow
async def test_wrk_varies_its_headers_and_counts_only_good_replies():
    if not shutil.which("wrk"):
        pytest.skip("wrk is not installed")
    seen = set()

    async def answer(reader, writer):
        with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                seen.add(head.partition(b"\r\n")[2])
                status = 200 if head.startswith(b"GET /good ") else 404
                writer.write(b"HTTP/1.1 %d -\r\nContent-Length: 0\r\n\r\n" % status)

    replay = Replay([LoadRequest(path, ("a", "b")) for path in ("/good", "/bad")], "image/webp")
    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        stats = await run_wrk(server.sockets[0].getsockname()[1], replay, 1, 1)

    assert stats.outcomes["good"] == pytest.approx(stats.outcomes["failed"], abs=1)
    assert stats.urls.total() == 2 * stats.outcomes["good"] > 0
    assert len(seen) == 2
    assert all(b"Accept: image/webp" in headers for headers in seen)
