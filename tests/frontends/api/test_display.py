import io

import pytest
from PIL import Image

from tests.frontends.api.conftest import ONLY_LOOPBACK, PUBLIC, article, card, target_of
from tests.support.site import picture


def opened(reply):
    assert reply.status == 200, reply.body
    return Image.open(io.BytesIO(reply.body))


def test_plain_display_gives_the_original_bytes_in_a_sandbox(api, origin):
    reply = api.get("/1/display", url=origin.image())

    assert (reply.body, reply.headers["Content-Type"]) == (picture(), "image/jpeg")
    assert "sandbox" in reply.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("method", "arguments", "size"),
    [
        ("resize", {"width": 200, "height": 200}, (200, 100)),
        ("resize", {"width": 800}, (400, 200)),
        ("resize", {"width": 800, "grow": "True"}, (800, 400)),
        ("resize", {}, (400, 200)),
        ("crop", {"width": 50, "height": 70, "grow": "true", "quality": 80}, (50, 70)),
        ("fill", {"width": 50, "height": 70}, (50, 70)),
    ],
)
def test_each_method_gives_its_size(api, origin, method, arguments, size):
    reply = api.get(f"/1/display/{method}", url=origin.image(400, 200), **arguments)

    assert opened(reply).size == size


def test_fill_pads_with_the_colour(api, origin):
    url = origin.image(400, 200, "PNG")
    reply = api.get("/1/display/fill", url=url, width=50, height=70, color="f00")

    assert opened(reply).convert("RGB").getpixel((0, 0)) == (255, 0, 0)


@pytest.mark.parametrize(
    ("accept", "form"), [("image/webp,*/*", "WEBP"), ("*/*", "JPEG"), ("image/webp;q=0", "JPEG")]
)
def test_webp_is_offered_only_if_accept_lists_it(api, origin, accept, form):
    reply = api.get("/1/display/resize", {"Accept": accept}, url=origin.image(), width=40)

    assert (opened(reply).format, reply.headers["Vary"]) == (form, "Accept")


@pytest.mark.parametrize("path", ["/1/display", "/1/display/resize"])
@pytest.mark.parametrize(("name", "form"), [("avif", "AVIF"), ("PNG", "PNG"), ("jpg", "JPEG")])
def test_format_overrides_accept(api, origin, path, name, form):
    url, headers = origin.image(80, 40, "WEBP"), {"Accept": "image/webp"}
    reply = api.get(path, headers, url=url, width=40, format=name)

    assert (opened(reply).format, reply.headers["Vary"]) == (form, None)


def test_an_unknown_format_is_a_400_unless_it_is_part_of_an_unescaped_url(api, origin):
    url = origin.image() + "?a=1&format=auto"

    assert api.get("/1/display", url=url, format="auto").status == 400
    assert opened(api.get(f"/1/display?url={url}")).format == "JPEG"
    assert origin.hits(url) == 1


def test_an_unescaped_url_keeps_its_own_arguments(api, origin):
    url = origin.image() + "?a=1+1&b=%2F"

    assert opened(api.get(f"/1/display/resize?url={url}&width=40&key=any")).width == 40
    assert origin.hits(url) == 1


@pytest.mark.parametrize("spelling", ["errorurl", "errorUrl"])
def test_the_error_image_gets_the_same_transform(api, origin, spelling):
    spare = {spelling: origin.image()}
    reply = api.get("/1/display/crop", url=origin.base + "/missing", width=9, height=9, **spare)

    assert opened(reply).size == (9, 9)


def test_failures_have_display_s_own_statuses(keyed, origin):
    def status(url, path="/1/display", **arguments):
        return keyed.get(path, url=url, **{"key": "s3cret"} | arguments).status

    assert status(origin.base + "/missing") == 404
    assert status(origin.page("", status=502)) == 500
    assert status(origin.page(card())) == 400
    assert status(origin.page("", status=403)) == 400
    assert status(origin.image(), key="wrong") == 400
    assert status(origin.image(), "/1/display/crop", width=5) == 400
    assert status(origin.image(), "/1/display/resize", width=4097) == 400


def test_rewritten_urls_are_signed_and_hold_no_key(keyed, origin):
    sizing = {"image_method": "crop", "image_width": 30, "image_height": 20}
    url, headers = origin.page(article(origin)), {"Host": "attacker.example"}
    reply = keyed.get("/1/extract", headers, url=url, key="s3cret", **sizing)
    image, favicon = reply.json["images"][0], reply.json["favicon_url"]

    assert b"s3cret" not in reply.body
    assert image["url"].startswith(f"{PUBLIC}/1/display/crop?")
    assert favicon.startswith(f"{PUBLIC}/1/display?")
    assert image["width"] == 800
    assert opened(keyed.get(target_of(image["url"]))).size == (30, 20)
    assert opened(keyed.get(target_of(favicon))).size == (32, 32)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("width=30", "width=31"),
        ("by=plain", "by=slow"),
        ("/resize", ""),
        ("&by", "%3Fother&by"),
        ("&sig", "&errorurl=/other&sig"),
        ("&sig", "&urls=/other&sig"),
        ("%2Fpage", "%2Fother"),
    ],
)
def test_an_altered_signed_url_is_refused(keyed, origin, old, new):
    signed = target_of(keyed.oembed(origin.image(), key="s3cret", image_width=30)["url"])
    reply = keyed.get(signed.replace(old, new))

    assert (reply.status, "signature" in reply.json["error_message"]) == (400, True)


def test_a_signed_url_outlives_a_restart_but_not_its_key(start_farm, origin):
    def config(name):
        keys = f'keys = [{{name = "{name}", key = "k"}}]'
        return f'{ONLY_LOOPBACK}[api]\npublic_url = "{PUBLIC}"\n{keys}'

    farm = start_farm(config=config("old"))
    signed = target_of(farm.oembed(origin.image(), key="k", secure="true")["url"])
    farm.stop()
    farm.start()
    assert farm.get(signed).status == 200

    farm.config.write_text(config("new"))
    farm.command("reload")
    assert farm.get(signed).status == 400
