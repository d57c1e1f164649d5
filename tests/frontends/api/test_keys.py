"""The ways to send a key, and the default arguments that a key carries."""

from urllib.parse import quote

import pytest

from tests.frontends.api.conftest import card, repeated
from tests.support.waiting import wait_until
from unfurld.errors import OperatorError
from unfurld.frontends.config_checks import check_key_defaults
from unfurld.settings.api import ApiSettings, KeySettings

NARROW = "a/b c+d"
# Each gives the path's prefix, the headers and the arguments that carry a key.
WAYS = {
    "key": lambda key: ("", {}, {"key": key}),
    "api_key": lambda key: ("", {}, {"api_key": key}),
    "bearer": lambda key: ("", {"Authorization": f"bearer {key}"}, {}),
    "x-api-key": lambda key: ("", {"X-API-Key": key}, {}),
    "path": lambda key: (f"/key/{quote(key, safe='+')}", {}, {}),
}


@pytest.fixture(params=WAYS)
def ask(request, keyed):
    def send(key, path="/1/oembed", **arguments):
        prefix, headers, key_argument = WAYS[request.param](key)
        return repeated(keyed, prefix + path, headers, **arguments | key_argument)

    return send


def test_a_cached_reply_needs_a_valid_key_and_follows_that_key_s_defaults(ask, keyed, origin):
    url = origin.embed()

    assert ask("s3cret", url=url).json["width"] == 1280
    assert ask(NARROW, url=url).json["width"] == 320
    assert ask("s3cret", url=url).json["width"] == 1280
    assert ask("wrong", url=url).status == 401
    assert ask("for-blog", url=url).status == 403
    assert keyed.get("/1/oembed", url=url).status == 403


def test_no_key_reaches_a_reply_the_log_or_an_origin(ask, keyed, origin):
    replies = [
        ask("s3cret", url=origin.page(card()), secure="true"),
        ask("s3cret-mistyped", url=origin.base),
        ask("s3cret", "/nowhere"),
        ask("s3cret", url="ftp://x"),
        ask("s3cret", "/1/display", url=origin.image()),
    ]

    assert [reply.status for reply in replies] == [200, 401, 404, 400, 200]
    wait_until(lambda: replies[-1].headers["X-Request-Id"] in keyed.log.read_text())
    assert "s3cret" not in keyed.log.read_text()
    assert not any(b"s3cret" in reply.body + reply.headers.as_bytes() for reply in replies)
    assert not any("s3cret" in f"{path}{headers}" for path, headers in origin.requests)


def test_every_operation_that_is_documented_to_need_a_key_refuses_a_wrong_one(keyed):
    causes = {
        keyed.request(method.upper(), path, {"X-Api-Key": "wrong"}).headers["X-Error-Cause"]
        for path, item in keyed.get("/openapi.json").json["paths"].items()
        for method, operation in item.items()
        if operation["security"]
    }

    assert causes == {"wrong_key"}


def test_api_key_is_not_taken_for_a_part_of_an_unescaped_image_url(keyed, origin):
    url = origin.image() + "?a=1"

    assert keyed.get(f"/1/display?url={url}&api_key=s3cret").status == 200
    assert origin.hits(url) == 1


@pytest.mark.parametrize(("maxwidth", "width"), [(640, 640), (0, 1280), ("", 320)])
def test_a_caller_s_own_argument_beats_the_default(keyed, origin, maxwidth, width):
    assert keyed.oembed(origin.embed(), key=NARROW, maxwidth=maxwidth)["width"] == width


def test_a_key_in_the_path_beats_the_query_and_the_headers(keyed, origin):
    headers = {"Authorization": "Bearer meant-for-a-proxy"}
    reply = keyed.get("/key/s3cret/1/oembed", headers, url=origin.embed(), api_key="undefined")

    assert reply.status == 200


def test_another_authorization_scheme_is_not_a_key(keyed, origin):
    reply = keyed.get("/1/oembed", {"Authorization": "Basic s3cret"}, url=origin.embed())

    assert reply.status == 403


def test_a_farm_without_keys_ignores_the_prefix(api, origin):
    assert api.get("/key/anything/1/oembed/", url=origin.embed()).status == 200
    assert api.get("/key/anything/key/again/1/oembed", url=origin.embed()).status == 404


def test_a_reply_to_a_header_s_key_varies_by_those_headers(keyed, origin):
    url = origin.embed()
    by_header = repeated(keyed, "/1/oembed", {"X-Api-Key": "s3cret"}, url=url).headers

    assert by_header["Vary"] == "Authorization, X-Api-Key"
    assert by_header["Cache-Control"].startswith("private")
    assert keyed.get("/1/oembed", url=url, key="s3cret").headers["Vary"] is None


@pytest.mark.parametrize("path", ["/editorjs", "/key/s3cret/editorjs"])
def test_a_preflight_allows_authorization_by_name(keyed, path):
    assert "Authorization" in keyed.request("OPTIONS", path).headers["Access-Control-Allow-Headers"]


def test_a_reload_refuses_a_bad_default_and_keeps_the_old_keys(keyed, origin):
    config = keyed.config.read_text()
    keyed.config.write_text(config.replace("maxwidth = 320", "maxwdith = 320"))
    done = keyed.command("reload", check=False)
    keyed.config.write_text(config)

    assert (done.returncode != 0, "maxwdith" in done.stderr) == (True, True)
    assert keyed.oembed(origin.embed(), key=NARROW)["width"] == 320


@pytest.mark.parametrize(
    ("defaults", "complaint"),
    [
        ({"maxwdith": 1}, "maxwdith is not an argument"),
        ({"url": "a.example"}, "url is not an argument"),
        ({"callback": "f"}, "callback is not an argument"),
        ({"maxwidth": "wide"}, "maxwidth must be a whole number"),
        ({"wait": 61}, "wait must be"),
        ({"frame": True}, "api.frame_url"),
    ],
)
def test_a_bad_default_is_refused_with_the_key_s_name(defaults, complaint):
    api = ApiSettings(keys=(KeySettings(name="blog", key="s3cret", defaults=defaults),))

    with pytest.raises(OperatorError, match=f"'blog'.*{complaint}"):
        check_key_defaults(api)


def test_live_ignores_a_default_language_but_refuses_the_caller_s_own(keyed, origin):
    target = f"/1/live?key=for-german&url={origin.embed()}"

    assert keyed.request("HEAD", target).status == 200
    assert keyed.request("HEAD", f"{target}&lang=de").status == 400


@pytest.mark.parametrize("path", ["/key/s3cret", "/key/s3cret/"])
def test_the_playground_is_not_served_under_a_key_that_its_snippets_would_show(keyed, path):
    assert "The playground is at /" in keyed.get(path).json["error_message"]
    assert keyed.get("/", key="s3cret").status == 200
