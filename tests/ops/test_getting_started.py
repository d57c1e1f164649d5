import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from tests.ops.support import ended, members, unfurld
from tests.support.farm import UNFURLD
from tests.support.needs import program
from tests.support.waiting import wait_until
from unfurld.errors import OperatorError
from unfurld.ops.demo.site import SAMPLE_PATHS
from unfurld.ops.local_servers.processes import free_port
from unfurld.ops.supervisor.sizing import default_counts


def curl(url):
    done = subprocess.run([program("curl"), "-s", "--noproxy", "*", url], capture_output=True)
    return json.loads(done.stdout)


def test_get_prints_an_embed_with_no_farm(site):
    url = site.page(f'<title>Café</title><meta property="og:image" content="{site.image()}">')

    embed = json.loads(unfurld("get", url, "--allow-network", "127.0.0.0/8").stdout)

    assert (embed["title"], embed["thumbnail_width"]) == ("Café", 800)


def test_get_refuses_private_addresses(site):
    done = unfurld("get", site.page("<title>Private</title>"))

    assert done.returncode == 1 and re.search("allow.network", done.stderr)
    assert site.connections == 0


def test_the_demo_prints_a_line_that_works_and_leaves_nothing(tmp_path):
    env = os.environ | {"TMPDIR": str(tmp_path), "UNFURLD_STATE_DIR": str(tmp_path / "usual")}
    env["UNFURLD_WATCH_STORE"] = f"mongodb://127.0.0.1:{free_port()}/not_for_a_demo"
    command = [*UNFURLD, "demo", "--port", "0", "--workers", "1"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as demo:
        try:
            line = next(line for line in demo.stdout if "curl" in line)
            request = line.split("'")[1]
            article = curl(request)
            stem = request.removesuffix(SAMPLE_PATHS[0])
            embeds = {path: curl(stem + path) for path in SAMPLE_PATHS}
            watches = curl(request.partition("/1/")[0] + "/1/watch")
        finally:
            demo.terminate()

    assert (article["author_name"], article["thumbnail_width"]) == ("Science Desk", 1200)
    assert embeds["/pictures/dusk.jpg"]["type"] == "photo"
    assert embeds["/watch/harbour"]["type"] == "video"
    assert "/player" in embeds["/watch/harbour"]["html"]
    assert embeds["/feed.xml"]["title"] == "The Harbour Log"
    assert embeds["/almanac.pdf"]["title"] == "The Harbour Almanac"
    assert urlsplit(embeds["/latest"]["url"]).path == "/tides"
    assert embeds["/broken-link"]["error_code"] == 404
    assert "bot challenge" in embeds["/bot-wall"]["error_message"]
    assert re.fullmatch(r"The harbour at \d\d:\d\d", embeds["/now"]["title"])
    assert watches["watches"] == []
    assert demo.returncode == 0 and list(tmp_path.iterdir()) == []


def test_the_procfile_runs_under_honcho_and_takes_commands(tmp_path, site):
    port, config, scripts = free_port(), tmp_path / "unfurld.toml", Path(sys.executable).parent
    config.write_text(f'port = {port}\nallow_network = ["127.0.0.0/8"]\nstate_dir = "{tmp_path}"\n')
    env = os.environ | {"PATH": f"{scripts}:{os.environ['PATH']}", "UNFURLD_CONFIG": str(config)}
    page = site.page("<title>Old</title>", "/page")
    request = f"http://127.0.0.1:{port}/1/oembed?url={page}"

    def frontends_that_see_both_workers():
        with suppress(OperatorError):
            frontends = members(tmp_path, "frontend").values()
            return [len(frontend["workers_seen"]) for frontend in frontends] == [2, 2]

    command = [scripts / "honcho", "start", "-c", "web=0,frontend=2,worker=2"]
    with subprocess.Popen(command, env=env, cwd=Path(__file__).parents[2]) as honcho:
        try:
            wait_until(frontends_that_see_both_workers, 60)
            descendants = psutil.Process(honcho.pid).children(recursive=True)
            assert curl(request)["title"] == "Old"

            site.page("<title>New</title>", "/page")
            assert unfurld("purge", page, env=env).returncode == 0
            assert {curl(request)["title"] for _ in range(8)} == {"New"}

            config.write_text(config.read_text() + "farm.max_jobs = 77")
            assert unfurld("reload", env=env).returncode == 0
            assert unfurld("tier", "memory", "--write", "off", env=env).returncode == 0
            status = json.loads(unfurld("status", "--json", env=env).stdout)
            assert [worker["max_jobs"] for worker in status["workers"]] == [77, 77]
            assert [member["tiers"][0]["write"] for member in status["frontends"]] == [False] * 2

            other_farm = unfurld("frontend", "--state-dir", tmp_path / "other", env=env)
            assert "port: cannot listen" in other_farm.stderr
            assert "without `unfurld serve`" in unfurld("scale", "workers=3", env=env).stderr
        finally:
            honcho.terminate()

    wait_until(lambda: all(map(ended, descendants)))


@pytest.mark.parametrize(("cores", "counts"), [(1, (1, 1)), (8, (2, 8)), (128, (8, 30))])
def test_default_counts_suit_the_box(cores, counts):
    assert default_counts(cores) == counts
