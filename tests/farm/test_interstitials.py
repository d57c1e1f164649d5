"""A card is the page or an error, as a caller sees it."""

import secrets

import pytest

from tests.workers.extract.reading import PROSE, page, tags
from tests.workers.extract.visiting import titled

APP = "<div id=root></div><script src=/app.js></script>"
ADULT = (
    "<h1>Are you over 18?</h1><p>You must be 18 or older to read what is on this site.</p>"
    "<form method=post><button>Yes</button><button>No</button></form>"
)


@pytest.fixture
def whole_card(site):
    return tags(og_title="Pears", og_description="Prune.", og_image=site.image(), og_type="article")


@pytest.mark.parametrize("endpoint", ["/1/oembed", "/1/extract"])
@pytest.mark.parametrize(
    ("html", "status", "message"),
    [
        (titled("React App", APP), 401, "--browsers"),
        (titled("Chirp", "<h1>Please enable JavaScript</h1>"), 401, "--browsers"),
        (titled("Cider", ADULT), 401, "an age gate"),
        (titled("Page not found", "<p>Try a search.</p>"), 404, '"not found"'),
    ],
    ids=["shell", "browser notice", "age gate", "soft 404"],
)
def test_the_error_says_what_the_site_sent(farm, site, endpoint, html, status, message):
    reply = farm.get(endpoint, url=site.page(html))
    assert reply.status == status
    assert message in reply.json["error_message"]


@pytest.mark.parametrize("body", [APP, ADULT], ids=["shell", "age gate"])
def test_a_whole_card_is_kept_but_gives_no_content(farm, site, whole_card, body):
    answer = farm.get("/1/extract", url=site.page(page(whole_card, body))).json
    assert (answer["title"], answer["description"], answer["content"]) == ("Pears", "Prune.", None)


def test_a_redirect_gives_away_a_gate_in_an_unknown_language(farm, site):
    path = f"/{secrets.token_hex(6)}"
    gate = site.page(titled("Cyn", "<p>Rydym yn defnyddio cwcis.</p><button>Derbyn</button>"))

    assert farm.get("/1/oembed", url=site.redirect(f"{gate}?u={path}", path)).status == 401
    assert farm.get("/1/oembed", url=gate).json["title"] == "Cyn"


def test_a_frameset_lends_its_title_only_to_its_own_url(farm, site):
    frame = site.page(page("", PROSE))
    frameset = site.page(f'<title>Pear club</title><frameset rows="*"><frame src="{frame}">')

    answer = farm.get("/1/oembed", url=frameset).json

    assert answer["title"] == "Pear club"
    assert answer["description"].startswith("Pear trees")
    assert farm.get("/1/oembed", url=frame).json.get("title") is None


def test_scripts_that_redirect_to_each_other_are_an_error(farm, site):
    one, other = f"/{secrets.token_hex(6)}", f"/{secrets.token_hex(6)}"
    site.page(f"<script>location = '{one}'</script>", other)

    reply = farm.get("/1/oembed", url=site.page(f"<script>location = '{other}'</script>", one))

    assert "redirects" in reply.json["error_message"]
