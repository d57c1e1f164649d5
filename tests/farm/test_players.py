"""Built-in providers, with the loopback web standing in for their pages and APIs."""

import json
import secrets

import pytest

API = "https://www.youtube.com/oembed"


@pytest.fixture
def video():
    return secrets.token_hex(6)[:11]


def test_a_player_embeds_when_its_api_and_its_page_both_fail(web, web_farm, video):
    web.page("", API, status=500)

    answer = web_farm.oembed(f"https://youtu.be/{video}?t=90")

    assert (answer["type"], answer["provider_name"]) == ("video", "YouTube")
    assert f"https://www.youtube.com/embed/{video}?start=90" in answer["html"]


def test_a_short_link_finds_the_provider_even_behind_a_wall(web, web_farm, video):
    html = f'<iframe src="https://www.youtube.com/embed/{video}" width="640" height="360"></iframe>'
    reply = {"version": "1.0", "type": "video", "title": "Lambing", "html": html}
    web.file(json.dumps(reply | {"width": 640, "height": 360}), "application/json", API)
    wall = web.page("", "https://consent.test/", status=403)
    watch = web.redirect(wall, f"https://www.youtube.com/watch?v={video}")

    answer = web_farm.extract(web.redirect(watch, f"https://short.test/{video}"))

    assert (answer["title"], answer["url"], answer["media"]["type"]) == ("Lambing", watch, "video")


def test_the_page_adds_what_the_provider_leaves_out(web, web_farm, video):
    reply = {"version": "1.0", "type": "link", "title": "Lambing"}
    web.file(json.dumps(reply), "application/json", API)
    page = '<title>Other</title><meta name="description" content="Live from the shed.">'

    answer = web_farm.oembed(web.page(page, f"https://www.youtube.com/watch?v={video}"))

    assert (answer["title"], answer["description"]) == ("Lambing", "Live from the shed.")


def test_nothing_is_embedded_when_the_provider_says_it_is_private(web, web_farm, video):
    web.page("", API, status=401)
    listed = web.page("<title>Lambing</title>", f"https://www.youtube.com/watch?v={video}")

    assert web_farm.oembed(listed)["type"] == "link"
    assert web_farm.oembed(f"https://youtu.be/{video}")["error_code"] == 401


def test_a_start_time_keeps_the_shape_and_duration_that_the_provider_gives(web, web_farm, video):
    html = f'<iframe src="https://www.youtube.com/embed/{video}"></iframe>'
    reply = {"type": "video", "html": html, "width": 640, "height": 480, "duration": 212}
    web.file(json.dumps(reply), "application/json", API)

    media = web_farm.extract(f"https://youtu.be/{video}?t=90")["media"]

    assert (media["width"], media["height"], media["duration"]) == (640, 480, 212)
    assert f'{video}?start=90" width="640" height="480"' in media["html"]
