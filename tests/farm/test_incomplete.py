"""A record knows what it lacks, and a worse one never replaces a better one."""

import json

import pytest

from tests.support.farm import Farm
from tests.support.site import picture
from tests.support.waiting import wait_until

PLAYER = '<iframe src="https://player.test/1" width="640" height="360"></iframe>'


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
