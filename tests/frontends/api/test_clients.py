"""Real clients, unmodified, and schemathesis. `.ci/install-clients` installs them."""

import json
from pathlib import Path

import pytest

from tests.frontends.api.network_namespace import run_in_namespace
from tests.support.needs import TOOLS, missing, program

SCRIPTS = Path(__file__).with_name("clients")
CLIENTS = TOOLS / "clients"
SCHEMATHESIS = """
auth.openapi.key.api_key = "K"
auth.openapi.api_key.api_key = "K"
auth.openapi.header.api_key = "K"
auth.openapi.bearer.bearer = "K"

[checks]
# The API returns 500 when a target fails. A bug of our own is caught by its traceback in the log.
not_a_server_error.enabled = false
# No schema can say which strings are URLs, and unknown or empty arguments are ignored.
positive_data_acceptance.enabled = false
negative_data_rejection.enabled = false
# A refused key gets 200 in JSONP and 400 from /1/display, so test_keys.py checks this instead.
ignored_auth.enabled = false

[[operations]]
include-path = "/1/live"
enabled = false  # A stream never ends.
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    command = CLIENTS / "python/bin/python", SCRIPTS / "python_clients.py"
    return json.loads(run_in_namespace(tmp_path_factory.mktemp("python"), *command))


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    if not (CLIENTS / "node_modules").exists():
        missing("npm's embedly")
    command = program("node"), SCRIPTS / "node_clients.mjs", CLIENTS
    return json.loads(run_in_namespace(tmp_path_factory.mktemp("node"), *command))


def is_sized_player(reply):
    return (reply["type"], reply["width"], reply["height"]) == ("video", 500, 281)


def test_pypi_embedly_works_unchanged(python):
    page, absent = python["extract"]

    assert is_sized_player(python["oembed"])
    assert (page["original_url"], page["title"]) == (python["asked"], "Tide tables")
    assert absent["error_code"] == python["missing"]["error_code"] == 404
    assert python["preview"]["title"] == python["objectify"]["oembed"]["title"] == "Tide tables"
    assert python["wrong_key"]["error_code"] == 401
    assert python["supported"] == [True, False]


def test_micawber_works_unchanged(python):
    assert is_sized_player(python["micawber"])
    assert "<iframe" in python["micawber_text"]
    assert python["micawber_missing"] == "ProviderHTTPException"


def test_npm_embedly_works_unchanged(node):
    page, absent = node["extract"]

    assert is_sized_player(*node["oembed"])
    assert (page["original_url"], absent["error_code"]) == (node["asked"], 404)
    assert node["preview"][0]["title"] == node["objectify"][0]["title"] == "Tide tables"
    assert node["wrong_key"] == 401


def test_oembed_extractor_works_unchanged(node):
    assert is_sized_player(node["extractor"])
    assert "404" in node["extractor_missing"]


@pytest.mark.slow
def test_the_service_does_what_its_openapi_document_says(tmp_path):
    (tmp_path / "schemathesis.toml").write_text(SCHEMATHESIS)
    report = run_in_namespace(
        tmp_path,
        TOOLS / "schemathesis/venv/bin/schemathesis",
        *("run", "http://127.0.0.1/openapi.json", "--seed", "1", "--max-examples", "25"),
        *("--phases", "examples,fuzzing", "--generation-database", "none"),
        *("--suppress-health-check", "all"),
    )

    assert " passed" in report
