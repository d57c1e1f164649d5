import gzip
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import brotli
import pytest

from tests.support.site import picture
from tests.support.waiting import wait_until
from tests.support.web import Authority

TITLED = "<title>Tide tables</title>"
LONG_PAGE = f"<head><script>{'let a = 1;' * 20_000}</script>{TITLED}</head>".encode()
WHOLE_HEAD = """<head><meta property="og:title" content="Tide tables">
    <meta property="og:description" content="High water is at noon on most days.">
    <meta property="og:image" content="/tide.jpg"><meta property="og:image:width" content="800">
    <meta property="og:image:height" content="420"></head><body>"""


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("gzip", gzip.compress(LONG_PAGE)),
        ("GZIP", gzip.compress(LONG_PAGE[:100]) + gzip.compress(LONG_PAGE[100:]) + b"\0\0"),
        ("br", brotli.compress(LONG_PAGE)),
        ("deflate", zlib.compress(LONG_PAGE)),
        ("deflate", zlib.compress(LONG_PAGE, wbits=-15)),
        ("UTF-8", LONG_PAGE),
    ],
    ids=["gzip", "two members", "brotli", "deflate", "bare deflate", "no encoding at all"],
)
def test_a_compressed_page_is_read(farm, site, encoding, body):
    url = site.page(body, headers={"Content-Encoding": encoding})

    assert farm.oembed(url)["title"] == farm.extract(url)["title"] == "Tide tables"


def test_a_card_does_not_wait_for_a_body_that_it_does_not_need(farm, site):
    def head_only(exchange):
        exchange.start()
        exchange.wfile.write(WHOLE_HEAD.encode() + b" " * 2000)
        site.closing.wait()

    site.image(path="/tide.jpg")
    answer = farm.oembed(site.route(head_only))

    assert (answer["title"], answer["thumbnail_width"]) == ("Tide tables", 800)


def test_pages_of_one_site_share_a_connection(farm, site):
    for _ in range(5):
        assert farm.oembed(site.page(WHOLE_HEAD))["title"] == "Tide tables"

    assert site.connections == 1


def test_an_image_is_measured_from_its_first_bytes(farm, site):
    def start_only(exchange):
        exchange.start(headers={"Content-Type": "image/jpeg"})
        exchange.wfile.write(picture(2000, 1000)[:4000])
        site.closing.wait()

    url = site.page(f'{TITLED}<meta property="og:image" content="{site.route(start_only)}">')

    assert farm.oembed(url)["thumbnail_width"] == 2000


def test_an_image_whose_size_lies_behind_much_metadata_is_measured(farm, site):
    plain = picture(640, 480)
    data = plain[:2] + (b"\xff\xfe\xff\xff" + b"." * 65_533) * 2 + plain[2:]

    def ranged(exchange):
        if wanted := exchange.headers["Range"]:
            last = int(wanted.partition("-")[2])
            exchange.reply(data[: last + 1], 206, {"Content-Range": f"bytes 0-{last}/{len(data)}"})
        else:
            exchange.reply(data)

    url = site.page(f'{TITLED}<meta property="og:image" content="{site.route(ranged)}">')

    assert farm.oembed(url)["thumbnail_width"] == 640


def test_cookies_last_for_one_job_and_stay_with_their_host(farm, site, start_site):
    elsewhere = start_site("127.0.0.2")
    end = elsewhere.page(TITLED)
    middle = site.redirect(end)
    later = site.page(TITLED)

    farm.oembed(site.page(status=302, headers={"Location": middle, "Set-Cookie": "a=1; Path=/"}))
    farm.oembed(later)

    assert site.asked(middle)[0]["Cookie"] == "a=1"
    assert elsewhere.asked(end)[0]["Cookie"] is None
    assert site.asked(later)[0]["Cookie"] is None


def test_a_hosts_credentials_go_to_that_host_only(start_farm, site, start_site):
    farm = start_farm(
        config="""[[fetch.sites]]
        host = "127.0.0.1"
        credentials = "desk:hunter2"
        user_agent = "intranet-reader"
        headers = { X-Token = "t0ps3cret" }"""
    )
    elsewhere = start_site("127.0.0.2")
    end = elsewhere.page(TITLED)
    url = site.redirect(end)

    assert farm.oembed(url)["title"] == "Tide tables"

    (own,), (other,) = site.asked(url), elsewhere.asked(end)
    assert own["Authorization"] == "Basic ZGVzazpodW50ZXIy"
    assert (own["X-Token"], own["User-Agent"]) == ("t0ps3cret", "intranet-reader")
    assert (other["Authorization"], other["X-Token"]) == (None, None)
    assert "unfurld" in other["User-Agent"]


def test_each_language_has_its_own_record(farm, site):
    url = site.route(lambda it: it.reply(f"<title>In {it.headers['Accept-Language']}</title>"))

    titles = [farm.oembed(url, lang=lang)["title"] for lang in ("de", "fr", "de")]

    assert titles == ["In de", "In fr", "In de"]
    assert site.hits(url) == 2


def test_robots_txt_is_obeyed_only_when_the_setting_says_so(farm, start_farm, site):
    site.file("User-agent: *\nDisallow: /closed*", "text/plain", "/robots.txt")
    closed, welcome = site.page(TITLED, "/closed/1"), site.page(TITLED)
    polite = start_farm(config="[fetch]\nobey_robots = true")

    assert "robots.txt" in polite.oembed(closed)["error_message"]
    assert "robots.txt" in polite.oembed(site.redirect(closed))["error_message"]
    assert site.hits(closed) == 0
    assert polite.oembed(welcome)["title"] == farm.oembed(closed)["title"] == "Tide tables"
    assert site.hits(f"{site.base}/robots.txt") == 1


def test_ten_redirects_are_followed_and_eleven_are_not(farm, site):
    url = site.page(TITLED)
    for _ in range(10):
        url = site.redirect(url)

    assert farm.oembed(url)["title"] == "Tide tables"
    assert "More than 10 redirects" in farm.oembed(site.redirect(url))["error_message"]


def test_a_redirect_to_another_scheme_is_an_error(farm, site):
    assert "not an http" in farm.oembed(site.redirect("file:///nothing"))["error_message"]


def test_a_host_gets_no_more_than_its_share_of_fetches_at_once(start_farm, site, start_site):
    # The fetches are held while `unfurld status` runs, which takes seconds on a busy machine.
    config = "[farm]\nwait_seconds = 30\n[fetch]\nmax_per_host = 3\ndeadline_seconds = 30"
    farm = start_farm(config=config)
    release = threading.Event()
    url = site.route(lambda exchange: release.wait() and exchange.reply(TITLED))

    with ThreadPoolExecutor(10) as pool:
        answers = pool.map(farm.oembed, [f"{url}?n={n}" for n in range(10)])
        wait_until(lambda: farm.status()["workers"][0]["jobs"] == 10 and len(site.requests) >= 3)
        assert farm.oembed(start_site("127.0.0.2").page(TITLED))["title"] == "Tide tables"
        assert len(site.requests) == 3
        release.set()

    assert {answer["title"] for answer in answers} == {"Tide tables"}


def test_tls_is_verified(start_farm, start_site, tmp_path):
    authority = Authority(tmp_path)
    (tmp_path / "other").mkdir()
    farm = start_farm(env=authority.env)
    good = authority.context("127.0.0.1")
    bad = [
        authority.context("127.0.0.1", days=-1),
        authority.context("other.test"),
        Authority(tmp_path / "other").context("127.0.0.1"),
    ]

    assert farm.oembed(start_site(tls=good).page(TITLED))["title"] == "Tide tables"
    for context in bad:
        assert "TLS" in farm.oembed(start_site(tls=context).page(TITLED))["error_message"]


def test_http2_is_spoken_where_it_is_offered(start_farm, http2):
    base, env = http2

    assert start_farm(env=env).oembed(base)["title"] == "By HTTP/2.0"


def test_a_large_image_is_downloaded_over_http1_which_can_be_paused(
    start_farm, http2, site, tmp_path
):
    base, env = http2
    farm, photo = start_farm(env=env), f"{base}/files/photo.jpg"
    (tmp_path / "photo.jpg").write_bytes(picture() + bytes(2_000_000))
    page = site.page(f'{TITLED}<meta property="og:image" content="{photo}">')

    assert farm.extract(page)["images"][0]["colors"]
    assert farm.get("/1/display/resize", url=photo, width=10).status == 200

    log = tmp_path / "access.log"
    wait_until(lambda: log.read_text().count("photo.jpg") == 3)
    assert log.read_text().split()[1::2] == ["HTTP/2.0", "HTTP/1.1", "HTTP/1.1"]
