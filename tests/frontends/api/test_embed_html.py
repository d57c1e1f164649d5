import lxml.html
import pytest

from tests.frontends.api.conftest import FRAMES, PLAYER, card, target_of

POST = '<blockquote data-width="550">Hello</blockquote><script src="//posts.example/w.js"></script>'


def element(html):
    return lxml.html.fragments_fromstring(html)[0]


@pytest.mark.parametrize(
    ("arguments", "size"),
    [
        ({"maxwidth": 500}, (500, 281)),
        ({"maxwidth": 5000}, (1280, 720)),
        ({"maxwidth": 0, "maxheight": ""}, (1280, 720)),
        ({"maxwidth": 500, "maxheight": 90}, (160, 90)),
        ({"width": 2560, "height": 10}, (2560, 1440)),
        ({"height": 360}, (640, 360)),
        ({"width": 2560, "maxwidth": 640}, (640, 360)),
    ],
)
def test_a_player_is_sized_in_its_fields_and_its_html(api, origin, arguments, size):
    reply = api.oembed(origin.embed(), **arguments)
    iframe = element(reply["html"])

    assert (reply["width"], reply["height"]) == size
    assert (int(iframe.get("width")), int(iframe.get("height"))) == size
    assert iframe.get("src") == "https://player.example/1?a=1&b=2"


def test_sizing_reaches_a_wrapper_and_leaves_text_alone(api, origin):
    title = 'width="1280" > onload=alert(1)'
    html = (
        f"<div style='max-width: 1280px'><iframe title='{title}' width=1280 height=720 "
        'src="https://player.example/?a&copy=1"></iframe></div>'
    )
    wrapper = element(api.oembed(origin.embed(html=html), maxwidth=640)["html"])

    assert wrapper.get("style") == "max-width: 640px"
    assert dict(wrapper[0].attrib) == {
        "title": title,
        "width": "640",
        "height": "360",
        "src": "https://player.example/?a&copy=1",
    }


def test_jsonp_withholds_a_script_unless_it_is_allowed(api, origin):
    url = origin.embed(type="rich", html=POST, width=550, height=None)

    assert b'"type":"link"' in api.get("/1/oembed", url=url, callback="f").body
    assert b"<script" in api.get("/1/oembed", url=url, callback="f", allowscripts=1).body
    assert 'src="https://posts.example/w.js"' in api.oembed(url)["html"]


def test_a_page_s_own_player_needs_videosrc(api, origin):
    tags = {"video": "https://player.example/2", "video:type": "text/html"}
    more = "".join(f'<meta property="og:{name}" content="{value}">' for name, value in tags.items())
    url = origin.page(card(more=more))

    assert api.oembed(url)["type"] == "link"
    assert element(api.oembed(url, videosrc="true")["html"]).get("src") == tags["video"]


def test_a_video_file_can_autoplay(api, origin):
    url = origin.file(b"\0\0\0\x18ftypmp42" + bytes(64), "video/mp4")

    assert "autoplay" not in element(api.oembed(url)["html"]).attrib
    assert "autoplay" in element(api.oembed(url, autoplay="True")["html"]).attrib


def test_a_frame_is_served_only_from_its_own_host(api, origin):
    source = element(api.oembed(origin.embed(), frame="true")["html"]).get("src")
    page = api.get(target_of(source), {"Host": "frames.example"})

    assert source.startswith(f"{FRAMES}/1/frame?")
    assert PLAYER in page.body.decode()
    assert page.headers["Content-Security-Policy"].startswith("sandbox ")
    assert api.get(target_of(source)).status == 404
    assert api.get(target_of(source), {"Host": "embeds.example"}).status == 404


def test_the_frame_host_serves_no_api_and_no_unsigned_frame(api, origin):
    host, url = {"Host": "frames.example"}, origin.embed()

    assert api.get("/1/oembed", host, url=url).status == 404
    assert api.get("/", host).status == 404
    assert api.get("/1/frame", host, url=url, key="any").status == 403


def test_a_frame_withholds_a_script_of_unknown_size(api, origin):
    url = origin.embed(type="rich", html=POST, width=550, height=None)

    assert api.oembed(url, frame="true")["type"] == "link"
