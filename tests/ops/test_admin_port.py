import http.client
import json
import os
import signal
from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.farm import Farm
from tests.support.waiting import wait_until
from unfurld.ops.local_servers.processes import free_port


def ask(port, method, target, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request(
            method, target, headers={k.replace("_", "-"): v for k, v in headers.items()}
        )
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    port, config = free_port(), 'admin_names = ["farm.example.com"]'
    farm = Farm(tmp_path_factory.mktemp("box"), "--admin-port", str(port), config=config)
    farm.admin = lambda *arguments, **headers: ask(port, *arguments, **headers)
    yield farm
    farm.stop()


def scrape(box):
    families = text_string_to_metric_families(box.admin("GET", "/metrics")[1])
    samples = (sample for family in families for sample in family.samples)
    return {(sample.name, *sample.labels.values()): sample.value for sample in samples}


def test_counters_are_exact_and_outlive_their_process(box, site):
    before, url = scrape(box), site.page("<title>Tides</title>")
    for _ in range(3):
        box.oembed(url)

    after = scrape(box)
    (worker,) = box.pids("workers")
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: scrape(box).get(("unfurld_restarts_total", "worker")))

    grown = {name: value - before.get(name, 0) for name, value in after.items()}
    assert (grown["unfurld_urls_total",], grown["unfurld_uncached_total",]) == (3, 1)
    assert grown["unfurld_status_total", "200"] == 3
    assert grown["unfurld_latency_request_seconds_bucket", "+Inf"] == 3
    assert 0 < grown["unfurld_latency_seconds_sum", "fetch"] < 30
    assert ("unfurld_latency_seconds_count", "request") not in after
    assert after["unfurld_processes", "worker"] == 1
    assert scrape(box)["unfurld_uncached_total",] == after["unfurld_uncached_total",]


def test_it_has_the_status_and_both_probes(box):
    wait_until(lambda: box.admin("GET", "/ready")[0] == 200)

    assert box.admin("GET", "/live")[0] == 200
    assert json.loads(box.admin("GET", "/status")[1])["supervisor"]["pid"] == box.process.pid


def test_a_plain_post_purges(box, site):
    url = site.page("<title>Old</title>", "/page")
    wait_until(lambda: box.oembed(url).get("title") == "Old")
    site.page("<title>New</title>", "/page")

    assert box.admin("GET", f"/purge?url={url}")[0] == 405
    assert box.oembed(url)["title"] == "Old"
    assert box.admin("POST", f"/purge?url={url}") == (200, f'{{"purged": "{url}"}}\n')
    assert box.oembed(url)["title"] == "New"
    assert [box.admin("POST", f"/purge{query}")[0] for query in ("", "?url=ftp://a")] == [400, 400]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://evil.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec_Fetch_Site": "cross-site"}, 403),
        ({"Sec_Fetch_Site": "same-site"}, 403),
        ({"Host": "rebound.example:9000"}, 403),
        ({"Sec_Fetch_Site": "none"}, 200),
        ({"Host": "10.1.2.3:9000"}, 200),
        ({"Host": "unfurld.default.svc:9000"}, 200),
        ({"Host": "farm.example.com"}, 200),
    ],
)
def test_a_web_page_is_refused(box, headers, status):
    assert box.admin("POST", "/purge?url=http://a.test/", **headers)[0] == status


def test_none_of_it_is_on_the_public_port(box):
    paths = "/metrics", "/status", "/live", "/ready", "/purge"

    assert {box.request(m, path).status for m in ("GET", "POST") for path in paths} == {404}
