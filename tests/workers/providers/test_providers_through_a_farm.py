import json
import secrets
from contextlib import closing
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.farm import Farm
from tests.support.site import Site

TOKEN = "hunter2hunter2"
WIDGET = '<blockquote>Hello</blockquote><script src="/widget.js"></script>'
REPLY = {"version": "1.0", "type": "rich", "title": "From the API", "html": WIDGET, "width": "500"}


@pytest.fixture(scope="module")
def clips():
    """Stands in for a provider. A clip's path ends with the status that the API gives for it."""

    def api(exchange):
        query = parse_qs(urlsplit(exchange.path).query)
        status = int(query["url"][0][-3:]) if query["token"] == [TOKEN] else 400
        exchange.reply(json.dumps(REPLY | {"provider_name": "Clips"}), status)

    with closing(Site()) as site:
        site.route(api, "/oembed.json")
        yield site


@pytest.fixture(scope="module")
def configured(clips, tmp_path_factory):
    config = f"""
        [[embeds.providers]]
        name = "Clips"
        endpoint = "{clips.base}/oembed.{{format}}"
        schemes = ["{clips.base}/v/*"]

        [embeds.provider_arguments]
        Clips = {{ token = "{TOKEN}" }}
    """
    farm = Farm(tmp_path_factory.mktemp("providers"), config=config)
    yield farm
    farm.stop()


def clip(clips, status):
    return clips.page("<title>From the page</title>", f"/v/{secrets.token_hex(4)}/{status}")


def test_an_operators_provider_is_asked_with_its_token_and_trusted(configured, clips):
    url = clip(clips, 200)

    reply = configured.oembed(url)

    assert (reply["type"], reply["html"], reply["width"]) == ("rich", WIDGET, 500)
    assert (reply["title"], reply["provider_name"]) == ("From the API", "Clips")


def test_a_url_that_redirects_to_a_provider_is_embedded(configured, clips, site):
    assert configured.oembed(site.redirect(clip(clips, 200)))["html"] == WIDGET


@pytest.mark.parametrize("status", [401, 404, 500])
def test_when_a_provider_fails_the_page_answers_and_the_token_is_not_shown(
    configured, clips, status
):
    reply = configured.get("/1/oembed", url=clip(clips, status))

    assert (reply.json["type"], reply.json["title"]) == ("link", "From the page")
    assert TOKEN not in reply.body.decode() + configured.log.read_text()


def test_an_operators_provider_is_a_service_and_its_token_is_not(configured):
    reply = configured.get("/1/services")

    assert {"Clips", "YouTube", "JSFiddle"} <= {service["displayname"] for service in reply.json}
    assert TOKEN.encode() not in reply.body


def test_the_same_reply_from_a_site_that_is_not_listed_is_a_link(configured, site):
    endpoint = site.file(json.dumps(REPLY), "application/json")
    url = site.page(f'<link rel="alternate" type="application/json+oembed" href="{endpoint}">')

    reply = configured.oembed(url)

    assert (reply["type"], reply["title"], "html" in reply) == ("link", "From the API", False)


def test_a_wordpress_post_is_a_link_and_its_endpoint_is_not_asked(configured, site):
    endpoint = site.file(json.dumps(REPLY), "application/json", "/wp-json/oembed/1.0/embed")
    link = f'<{endpoint}>; rel="alternate"; type="application/json+oembed"'

    reply = configured.oembed(site.page("<title>A post</title>", headers={"Link": link}))

    assert (reply["type"], reply["title"], site.hits(endpoint)) == ("link", "A post", 0)
