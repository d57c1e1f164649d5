"""Wagtail and Synapse, unmodified. `.ci/install-clients` installs them."""

import json

import lxml.html
import pytest

from tests.frontends.api.network_namespace import run_in_namespace
from tests.frontends.api.test_clients import SCRIPTS
from tests.support.needs import TOOLS

pytestmark = pytest.mark.slow


def run_app(folder, name, script):
    return json.loads(run_in_namespace(folder, TOOLS / name / "venv/bin/python", SCRIPTS / script))


def test_wagtail_renders_a_card_for_a_page_and_a_player_for_a_video(tmp_path):
    rendered = run_app(tmp_path, "wagtail", "wagtail_embeds.py")
    card, player = (lxml.html.fromstring(rendered[name]) for name in ("PAGE", "PLAYER"))

    for text in "Tide tables", "The tide turns twice a day", "Ada Marsh":
        assert text in card.text_content()
    assert card.xpath("//img")
    assert player.xpath("//iframe/@width") == ["500"]
    assert rendered["MISSING"] == ""


def test_synapse_previews_a_page_with_its_description_and_image(tmp_path):
    previews = run_app(tmp_path, "synapse", "synapse_previews.py")
    page, player = previews["PAGE"], previews["PLAYER"]

    assert page["og:title"] == "Tide tables"
    assert page["og:site_name"]  # The page declares none, so this is the farm's.
    assert page["og:description"].startswith("The tide turns twice a day")
    assert (page["og:image"][:6], page["og:image:width"]) == ("mxc://", 800)
    # The video's own page has no such tags, so these can only have come through the farm.
    assert (player["og:type"], player["og:video:width"]) == ("video.other", 1280)
    assert "404" in previews["MISSING"]["error"]
