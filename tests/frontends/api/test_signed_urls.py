"""Where signed URLs point, who may cache them, and which secret signs them."""

import re
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from tests.frontends.api.conftest import ONLY_LOOPBACK, PUBLIC, card, repeated, target_of
from tests.support.farm import Farm
from tests.support.waiting import wait_until
from unfurld.frontends.config_checks import config_warnings
from unfurld.settings import Settings
from unfurld.settings.api import ApiSettings
from unfurld.settings.cache import TierSettings

SECRET = "a secret that every box shares"


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    """A farm with a known secret and no `public_url`, which trusts its callers as proxies."""
    api = f"""signing_secret = "{SECRET}"
        trusted_proxies = ["127.0.0.1/32"]
        keys = [{{name = "blog", key = "k"}}]"""
    farm = Farm(tmp_path_factory.mktemp("proxied"), config=f"{ONLY_LOOPBACK}[api]\n{api}")
    yield farm
    farm.stop()


def photo_url(farm, url, headers):
    return repeated(farm, "/1/oembed", headers, url=url, key="k", secure="true").json["url"]


@pytest.mark.parametrize("arguments", [{"secure": "true"}, {"image_width": 10}])
def test_without_public_url_images_come_from_the_address_that_the_caller_used(
    farm, origin, arguments
):
    reply = farm.get("/1/oembed", url=origin.image(), **arguments)

    assert reply.json["url"].startswith(f"{farm.base}/1/display")
    assert reply.headers["Cache-Control"].startswith("private")
    assert farm.get(target_of(reply.json["url"])).headers["Content-Type"] == "image/jpeg"


def test_a_reply_that_names_no_address_stays_public(farm, origin):
    assert farm.get("/1/oembed", url=origin.image()).headers["Cache-Control"].startswith("public")


def test_no_cache_gives_one_caller_s_address_to_another(proxied, origin):
    url = origin.image()
    addresses = [
        ({"Host": "one.example"}, "http://one.example/"),
        ({"Host": "TWO.example:81"}, "http://two.example:81/"),
        ({"Host": "[::1]:81"}, "http://[::1]:81/"),
        ({"Host": "one.example", "X-Forwarded-Proto": "https"}, "https://one.example/"),
        ({"Host": "one.example", "X-Forwarded-Host": "far.example, b"}, "http://far.example/"),
    ]

    for headers, start in addresses * 2:
        assert photo_url(proxied, url, headers).startswith(start)


def test_forwarded_headers_count_only_from_a_trusted_proxy(farm, origin):
    headers = {"X-Forwarded-Host": "far.example", "X-Forwarded-Proto": "https"}

    assert photo_url(farm, origin.image(), headers).startswith(f"{farm.base}/")


@pytest.mark.parametrize("host", ["", 'a"><b', "a.example/path", "user@a.example", "a" * 300])
def test_a_host_that_is_no_address_is_a_400_only_if_it_is_needed(farm, origin, host):
    url = origin.image()
    reply = farm.get("/1/oembed", {"Host": host}, url=url, secure="true")

    assert (reply.status, "api.public_url" in reply.json["error_message"]) == (400, True)
    assert farm.get("/1/oembed", {"Host": host}, url=url).status == 200


@pytest.mark.parametrize("path", ["/1/oembed", "/1/extract", "/1/live"])
def test_frame_without_frame_url_is_a_400_that_names_the_setting(farm, origin, path):
    reply = farm.get(path, url=origin.image(), frame="true")

    assert (reply.status, "api.frame_url" in reply.json["error_message"]) == (400, True)


def test_a_live_stream_signs_images_for_the_address_that_its_caller_used(farm, origin):
    target = "/1/live?" + urlencode({"url": origin.image(), "endpoint": "oembed", "secure": 1})
    with closing(HTTPConnection("127.0.0.1", farm.port, timeout=30)) as connection:
        connection.request("GET", target, headers={"Host": "live.example"})
        first_event = next(line for line in connection.getresponse() if line.startswith(b"data:"))

    assert b'"http://live.example/1/display?' in first_event


def test_a_cdn_may_cache_a_signed_image_but_not_one_fetched_with_a_key(keyed, origin):
    url = origin.image()
    signed = keyed.get(target_of(keyed.oembed(url, key="s3cret", image_width=30)["url"])).headers
    by_key = keyed.get("/1/display", url=url, key="s3cret").headers

    assert re.fullmatch(r"public, max-age=[1-9]\d*", signed["Cache-Control"])
    assert signed["Vary"] == "Accept"
    assert by_key["Cache-Control"].startswith("private")


def test_image_grow_reaches_fill(api, origin):
    sizing = {"image_method": "fill", "image_width": 90, "image_height": 90, "image_grow": "true"}

    assert "&grow=true&" in api.oembed(origin.image(), **sizing)["url"]


def test_an_image_on_another_origin_is_fetched_with_the_page_s_origin(api, origin, site):
    image = site.image()
    page = origin.page(card(more=f'<meta property="og:image" content="{image}">'))
    signed = api.oembed(page, secure="true")["thumbnail_url"]

    assert api.get(target_of(signed)).status == 200
    assert dict(parse_qsl(urlsplit(signed).query))["referer"] == origin.base
    assert site.asked(image)[-1]["Referer"].rstrip("/") == origin.base
    assert api.get("/1/display", url=image, referer="javascript:x").status == 400


def test_the_recipe_in_the_docs_signs_a_url(proxied, origin):
    docs = (Path(__file__).parents[3] / "docs/api.md").read_text()
    (recipe,) = [code for code in re.findall(r"(?s)```python\n(.*?)```", docs) if "hmac" in code]
    names = {}
    exec(recipe, names)

    def status(secret):
        url = origin.image() + "?a=b c&d=é~*"
        target = names["signed_target"](secret, "/1/display/resize", url=url, width=40, by="blog")
        return proxied.get(target).status

    assert status(SECRET) == 200
    assert status("the secret of another box") == 400
    assert "same api.signing_secret" in proxied.log.read_text()


def test_a_box_with_a_shared_store_and_no_secret_says_so(start_farm, redis_server):
    farm = start_farm("--tier", redis_server.url)

    assert "api.signing_secret is not set" in farm.log.read_text()
    assert "api.signing_secret is not set" in farm.command("status").stdout


def test_a_box_notices_another_s_secret_but_not_its_own_earlier_one(start_farm, redis_server):
    def start(secret):
        config = f'[api]\nsigning_secret = "{secret}"'
        return start_farm("--tier", redis_server.url, config=config)

    first = start(SECRET)
    first.config.write_text(first.config.read_text().replace(SECRET, f"new {SECRET}"))
    first.command("reload")
    assert "signing_secret" not in first.command("status").stdout

    second = start(SECRET)

    wait_until(lambda: "has another api.signing_secret" in second.log.read_text())
    assert "has another api.signing_secret" in second.command("status").stdout
    assert SECRET not in second.log.read_text()


def test_a_url_that_an_earlier_release_signed_still_verifies(proxied):
    """Its target cannot be fetched, which is found only after the signature is accepted."""
    target = (
        "/1/display/resize?url=ftp%3A%2F%2Fa%2Fb%20c%3Fd%3D%C3%A9&width=30&grow=true"
        "&by=blog&sig=s1TJ86E7BufSJ6u7VyWTtm3f"
    )

    assert "signature" in proxied.get(target.replace("=30", "=31")).json["error_message"]
    assert proxied.get(target).headers["X-Error-Cause"] == "bad_url"


@pytest.mark.parametrize(
    ("tier", "secret", "warns"),
    [
        ("redis://127.0.0.1", None, True),
        ("mongodb://127.0.0.1", None, True),
        ("redis://127.0.0.1", SECRET, False),
        ("sqlite://", None, False),
    ],
)
def test_a_shared_store_without_a_shared_secret_is_warned_of(tier, secret, warns):
    api = ApiSettings(public_url=PUBLIC, signing_secret=secret)
    warnings = config_warnings(Settings(tiers=(TierSettings(url=tier),), api=api))

    assert ["api.signing_secret" in warning for warning in warnings] == [True] * warns
