"""One farm, whose every request goes to a fake web on loopback."""

import json
from contextlib import closing

import pytest

from tests.support.farm import Farm
from tests.support.web import Web

TOKEN = "hunter2hunter2"
CONFIG = f"""
contact = "ops@example.com"
deny_hosts = ["denied.test"]
[embeds]
twitch_parents = ["chat.test"]
site_tokens = {{ github = "{TOKEN}", "Stack Exchange" = "{TOKEN}", GitLab = "{TOKEN}" }}
[cache]
force_interval_seconds = 0
[api]
frame_url = "http://frames.test"
"""


class SitesWeb(Web):
    def json(self, url, value, status=200, headers=None):
        headers = {"Content-Type": "application/json"} | (headers or {})
        return self.page(json.dumps(value), url, status, headers)

    def sent_to(self, prefix):
        return [(url, headers) for url, headers in self.requests if url.startswith(prefix)]


@pytest.fixture(scope="package")
def shared_web(tmp_path_factory):
    with closing(SitesWeb(tmp_path_factory.mktemp("web"))) as web:
        yield web


@pytest.fixture(scope="package")
def sites_farm(shared_web, tmp_path_factory):
    folder, config = tmp_path_factory.mktemp("sites"), shared_web.config + CONFIG
    farm = Farm(folder, "--no-cache", workers=2, config=config, env=shared_web.env)
    yield farm
    farm.stop()


@pytest.fixture
def web(shared_web):
    shared_web.routes.clear()
    shared_web.requests.clear()
    return shared_web
