from contextlib import closing

import pytest

from tests.frontends.watch.support import Streams
from tests.support.farm import Farm
from tests.support.site import Site
from tests.support.waiting import wait_until
from unfurld import blocklists
from unfurld.errors import Failure
from unfurld.ops.blocklists.parsing import compile_list
from unfurld.settings.fetch import FetchSettings
from unfurld.urls import parse_target

LIST = """# URLhaus plain text
http://files.example/a%20b/x.exe
https://Share.example/open?id=7&utm_source=mail#top
127.0.0.1\tfrom-hosts.example  # A hosts file.
bücher.example
short.example/abc
http://first.example/a b,2027-01-01,malware
evil.example,https://report.example/1 # See, https://report.example/2
10.1.2.0/24
"9","2027-01-01 10:00:00","http://csv.example/a,b.sh","online","https://urlhaus.example/9/"
"""


def is_listed(url, monkeypatch, content):
    monkeypatch.setitem(blocklists.indexes, "list", compile_list(content).hashes)
    try:
        blocklists.check(parse_target(url).url, FetchSettings(malware_lists=("list",)))
    except Failure as failure:
        return failure.cause == "malware"
    return False


@pytest.mark.parametrize(
    ("url", "listed"),
    [
        ("http://files.example/a%20b/x.exe", True),
        ("https://FILES.example./a b/%78.exe?anything#x", True),
        ("http://files.example/", False),
        ("http://files.example/a%20b/x.exe2", False),
        ("https://share.example/open?id=7", True),
        ("https://share.example/open?id=8", False),
        ("https://www.from-hosts.example/any", True),
        ("https://not-from-hosts.example/", False),
        ("https://xn--bcher-kva.example/", True),
        ("https://short.example/abc", True),
        ("https://short.example/abd", False),
        ("http://csv.example/a,b.sh", True),
        ("https://urlhaus.example/9/", False),
        ("http://127.0.0.1/", False),
        ("http://first.example/a%20b", True),
        ("http://first.example/a", False),
        ("http://evil.example/any", True),
        ("https://report.example/1", False),
        ("https://report.example/2", False),
    ],
)
def test_what_an_entry_covers(url, listed, monkeypatch):
    assert is_listed(url, monkeypatch, LIST.encode()) == listed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r", " \n\n"])
def test_a_list_reads_the_same_however_it_was_saved(encoding, newline):
    saved = ("url\n" + LIST).replace("\n", newline).encode(encoding)

    assert compile_list(saved).hashes == compile_list(LIST.encode()).hashes


@pytest.mark.parametrize("content", [b'<a href="x">,"https://a.example/"', b"Too many requests"])
def test_an_error_page_is_no_list(content):
    with pytest.raises(ValueError, match=r"list|lines"):
        compile_list(content)


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    folder, feed = tmp_path_factory.mktemp("box"), Site()
    (folder / "malware.txt").write_text("")
    config = f"""[fetch]
        malware_lists = ["{folder}/malware.txt"]
        phishing_lists = ["{feed.page("phish.example", "/feed")}?secret=hunter2"]
        list_refresh_seconds = 1
        [watch]
        min_interval_seconds = 1"""
    farm = Farm(folder, config=config)
    farm.feed, farm.malware = feed, folder / "malware.txt"
    yield farm
    farm.stop()
    feed.close()


def test_a_listed_url_is_unsafe_and_is_not_fetched(box, site):
    url, image = site.page("<title>Tides</title>"), site.image()
    cached = site.redirect(url)
    assert box.oembed(cached)["title"] == "Tides"
    assert box.get("/1/display", url=(to_image := site.redirect(image))).status == 200

    box.malware.write_text(f"{url}\n{image}")
    wait_until(lambda: box.oembed(cached).get("safe_type") == "malware")
    wait_until(lambda: box.oembed(site.redirect(url)).get("safe") is False)
    fetches = site.hits(url)

    for path in "/1/extract", "/1/preview", "/2/objectify":
        reply = box.get(path, url=site.redirect(url))
        assert (reply.status, reply.json["safe"], reply.json["safe_type"]) == (
            200,
            False,
            "malware",
        )
        assert b"Tides" not in reply.body
    for path in "/1/oembed", "/1/card", "/iframely", "/summaly", "/editorjs":
        assert b"Tides" not in box.get(path, url=url).body
    assert box.get("/1/display", url=image).status == 404
    assert box.get("/1/display/resize", url=to_image, width=50).status == 404
    assert (site.hits(url), site.hits(image)) == (fetches, 1)
    clean = box.extract(site.page("<title>Ferries</title>"))
    assert (clean["safe"], clean["safe_checked"], "safe_type" in clean) == (True, True, False)


def test_a_list_is_refreshed_and_survives_a_failed_refresh(box, site):
    url = site.page("<title>Tides</title>")
    box.feed.page(url, "/feed")
    wait_until(lambda: box.oembed(url).get("safe_type") == "phishing")

    box.feed.page("", "/feed")
    wait_until(lambda: "The earlier list stays" in box.log.read_text())

    assert box.oembed(url)["safe_type"] == "phishing"
    assert "hunter2" not in box.log.read_text()


def test_an_open_stream_is_told_that_its_url_was_listed(box, site):
    url = site.page("<title>Tides</title>")
    with closing(Streams()) as streams:
        events = streams.open(box, url=url, interval=1)

        box.malware.write_text(url)

        assert events.next()[0] == "removed"


def test_a_list_that_cannot_be_read_stops_the_start(start_farm):
    with pytest.raises(AssertionError, match=r"malware_lists: cannot read /no/list: No such"):
        start_farm(env={"UNFURLD_FETCH_MALWARE_LISTS": "/no/list"})
