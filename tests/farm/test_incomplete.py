"""A record knows what it lacks, and a worse one never replaces a better one."""

import json

import pytest

from tests.support.farm import Farm
from tests.support.site import picture
from tests.support.waiting import wait_until

PLAYER = '<iframe src="https://player.test/1" width="640" height="360"></iframe>'
OEMBED = "application/json+oembed"
DESCRIBED = '<title>Tides</title><meta property="og:description" content="High water is at noon.">'


@pytest.fixture(scope="module")
def forgetful(tmp_path_factory):
    config = "cache.ttl_seconds = 0.3"
    farm = Farm(tmp_path_factory.mktemp("farm"), config=config)
    yield farm
    farm.stop()


def video_page(site, status):
    """A page whose oEmbed endpoint answers with `status[0]`."""
    reply = {"version": "1.0", "type": "video", "html": PLAYER, "width": 640, "height": 360}
    endpoint = site.route(
        lambda it: it.reply(json.dumps(reply), status[0], {"Content-Type": "application/json"})
    )
    link = f'<link rel="alternate" type="application/json+oembed" href="{endpoint}">'
    return site.page(f"<title>Tides</title>{link}")


def unchanging(site, render):
    def serve(exchange):
        if exchange.headers["If-None-Match"] == '"1"':
            exchange.start(304)
        else:
            exchange.reply(render(exchange), headers={"ETag": '"1"'})

    return site.route(serve)


@pytest.mark.parametrize("force", ["true", "false"])
def test_a_fetch_that_loses_the_provider_strips_nobodys_player(farm, site, force):
    status = [200]
    url = video_page(site, status)
    assert farm.oembed(url)["type"] == "video"
    status[0] = 503

    assert farm.oembed(site.redirect(url), force=force)["type"] == "video"
    assert farm.extract(url, force=force)["title"] == "Tides"
    assert farm.oembed(url)["type"] == "video"


@pytest.mark.parametrize("failure", ["404", "not an image", "dropped"])
def test_a_lost_image_comes_back_although_the_page_is_unchanged(forgetful, site, failure):
    broken = [True]

    def serve_image(exchange):
        if not broken:
            exchange.reply(picture(), headers={"Content-Type": "image/jpeg"})
        elif failure == "dropped":
            exchange.close_connection = True
        else:
            exchange.reply("Sorry", 404 if failure == "404" else 200)

    tag = f'<title>Tides</title><meta property="og:image" content="{site.route(serve_image)}">'
    url = unchanging(site, lambda _: tag)
    assert "thumbnail_url" not in forgetful.oembed(url)

    broken.clear()

    wait_until(lambda: forgetful.oembed(url).get("thumbnail_width") == 800)


def test_what_depended_on_a_cookie_does_not_become_everyones_through_a_304(forgetful, site):
    url = unchanging(site, lambda it: f"<title>Cookie {it.headers['Cookie']}</title>")
    headers = {"Location": url, "Set-Cookie": "a=1; Path=/"}
    door = site.page(status=302, headers=headers)
    assert forgetful.oembed(door)["title"] == "Cookie a=1"

    del headers["Set-Cookie"]

    wait_until(lambda: forgetful.oembed(door)["title"] == "Cookie None")
    assert forgetful.oembed(url)["title"] == "Cookie None"


def test_forcing_an_image_in_many_sizes_downloads_it_once(farm, site):
    url = site.image()
    farm.get("/1/display/resize", url=url, width=10)

    for width in 10, 20, 30, 20:
        assert farm.get("/1/display/resize", url=url, width=width, force="true").status == 200
    assert farm.get("/1/display/resize", url=url, width=40).status == 200
    assert site.hits(url) == 2

    farm.command("purge", url)
    assert farm.get("/1/display/resize", url=url, width=50).status == 200
    assert site.hits(url) == 3


def test_during_a_providers_outage_only_its_own_fields_are_kept(farm, site):
    thumbnail, status, description = site.image(), [200], ["High water is at noon."]
    reply = {"type": "video", "html": PLAYER, "title": "Film", "thumbnail_url": thumbnail}
    endpoint = site.route(lambda it: it.reply(json.dumps(reply), status[0]))
    head = f'<title>Tides</title><link rel="alternate" type="{OEMBED}" href="{endpoint}">'
    url = site.route(
        lambda it: it.reply(f'{head}<meta property="og:description" content="{description[0]}">')
    )
    before = farm.extract(url)
    status[0], description[0] = 503, "Low water is at six."

    after, card = farm.extract(url, force="true"), farm.oembed(url)

    assert (card["type"], card["title"], card["thumbnail_url"]) == ("video", "Film", thumbnail)
    assert card["description"] == after["description"] == "Low water is at six."
    assert [after[name] for name in ("title", "media", "images")] == [
        before[name] for name in ("title", "media", "images")
    ]


@pytest.mark.parametrize(
    ("body", "status", "headers", "kind"),
    [
        ("<h1>Down for maintenance</h1>", 200, {}, "video"),
        ("", 200, {}, "video"),
        ("", 403, {"cf-mitigated": "challenge"}, "video"),
        ('{"error": "This video was removed"}', 200, {}, "link"),
        ("", 404, {}, "link"),
    ],
)
def test_a_player_is_dropped_only_if_its_provider_refuses_it(
    farm, site, body, status, headers, kind
):
    endpoint = site.page(json.dumps({"type": "video", "html": PLAYER}), "/oembed")
    url = site.page(f'<title>Tides</title><link rel="alternate" type="{OEMBED}" href="{endpoint}">')
    assert farm.oembed(url)["type"] == "video"

    site.page(body, "/oembed", status, headers)

    assert farm.oembed(url, force="true")["type"] == kind


def test_a_page_with_a_slow_body_gives_its_present_article(start_farm, site):
    farm, edition = start_farm(config="fetch.extra_seconds = 0.1"), ["noon"]

    def serve(exchange):
        exchange.start(headers={"Connection": "close"})
        exchange.wfile.write(f"<head><title>Tides</title></head><body>{' ' * 2000}".encode())
        site.closing.wait(0.5)
        exchange.wfile.write(f"<p>{f'High water is at {edition[0]} today. ' * 30}</p>".encode())

    url = site.route(serve)
    assert "noon" in farm.extract(url)["content"]
    edition[0] = "six"

    assert "six" in farm.extract(url, force="true")["content"]
    assert "six" in farm.oembed(url)["description"]


@pytest.fixture
def listed_farm(start_farm, site):
    """A farm that has a listed provider for the site's paths under /v/."""
    endpoint = site.page(json.dumps({"type": "video", "html": PLAYER, "title": "Film"}))
    provider = f'name = "Clips", endpoint = "{endpoint}", schemes = ["{site.base}/v/*"]'
    return start_farm(config=f"embeds.providers = [{{{provider}}}]")


def test_a_listed_link_whose_redirect_fails_keeps_the_page_that_it_led_to(listed_farm, site):
    link = site.redirect(site.page(DESCRIBED), "/v/1")
    before = listed_farm.oembed(link)
    assert (before["title"], before["description"]) == ("Film", "High water is at noon.")

    site.page("", "/v/1", 503)

    assert listed_farm.oembed(link, force="true") == before | {"cache_age": 300}


def test_a_refresh_that_robots_txt_keeps_from_the_page_strips_nothing(listed_farm, site):
    site.file("User-agent: *\nDisallow: /v/", "text/plain", "/robots.txt")
    url = site.page(DESCRIBED, "/v/1")
    assert listed_farm.extract(url)["description"] == "High water is at noon."

    listed_farm.request("PUT", "/1/watch", url=url)
    wait_until(lambda: listed_farm.get("/1/watch", url=url).json["refreshed_at"])

    assert listed_farm.extract(url)["description"] == "High water is at noon."


def test_forcing_another_language_during_an_outage_strips_no_player(farm, site):
    status = [200]
    url = video_page(site, status)
    farm.oembed(url)
    status[0] = 503

    farm.oembed(url, force="true", lang="fr")

    assert farm.oembed(url)["type"] == "video"


@pytest.mark.parametrize("width", [10, 20])
def test_a_purge_finds_an_image_that_was_reached_by_a_redirect(farm, site, width):
    """For a new width, the worker has no result, but it still has the image that it downloaded."""
    url = site.image()
    link = site.redirect(url)
    for _ in range(2):
        assert farm.get("/1/display/resize", url=link, width=10).status == 200
    assert site.hits(url) == 1

    farm.command("purge", url)

    assert farm.get("/1/display/resize", url=link, width=width).status == 200
    assert site.hits(url) == 2
