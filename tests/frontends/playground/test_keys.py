"""The playground of a farm that has API keys."""

import json
import subprocess
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.frontends.playground.support import tagged
from tests.support.farm import Farm
from tests.support.needs import program

KEY = "s3cret&key"
CONFIG = f"""
[[api.keys]]
name = "team"
key = "{KEY}"
referrers = ["127.0.0.1*"]

[[api.keys]]
name = "script"
key = "no lists & no limit"

[[api.keys]]
name = "slow"
key = "one-lookup-only"
urls_per_second = 0.001
"""


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    farm = Farm(tmp_path_factory.mktemp("farm"), config=CONFIG)
    yield farm
    farm.stop()


def test_a_missing_or_wrong_key_is_asked_for(playground, site):
    url = site.page("<title>Tides</title>")

    playground.unfurl(url)
    expect(playground.failure).to_contain_text("needs an API key")
    playground.page.keyboard.type("wrong\n")
    expect(playground.failure).to_contain_text("not accepted")
    playground.page.keyboard.type(KEY + "\n")

    expect(playground.title).to_have_text("Tides")


def test_the_key_outlasts_a_reload_but_is_never_in_the_address_or_the_page(playground, site):
    playground.key.fill(KEY)
    playground.unfurl(site.page(tagged(title="Tides", image=site.image())))

    playground.page.reload()

    expect(playground.picture).to_have_js_property("naturalWidth", 800)
    assert "s3cret" not in playground.page.url + playground.page.content()


def test_secrets_are_taken_out_of_the_address(visit, farm, site):
    playground = visit(farm, f"/?{urlencode({'url': site.page(), 'key': KEY})}")
    expect(playground.failure).to_be_visible()
    assert "s3cret" not in playground.page.url

    playground.unfurl(site.page().replace("://", "://me:s3cret@"))
    assert "s3cret" not in playground.page.url


def test_the_curl_line_takes_the_key_from_the_environment(playground, site):
    playground.key.fill(KEY)
    playground.unfurl(site.page("<title>Tides</title>"))
    line = program("curl") + playground.curl.text_content().removeprefix("curl")

    output = subprocess.check_output(line, shell=True, env={"API_KEY": "no lists & no limit"})

    assert json.loads(output)["title"] == "Tides"


def test_a_rate_limited_key_gets_a_whole_result_or_a_429(playground, site):
    url = site.page(tagged(title="Tides", image=site.image()))
    playground.key.fill("one-lookup-only")

    playground.unfurl(url)
    expect(playground.picture).to_have_js_property("naturalWidth", 800)
    assert playground.json("extract")["title"] == "Tides"

    playground.unfurl(url)
    expect(playground.summary).to_have_text("429 Failed")
    expect(playground.failure).to_contain_text("over its rate limit")
    assert playground.json("extract")["error_code"] == 429
