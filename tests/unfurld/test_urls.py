import pytest
from hypothesis import given
from hypothesis import provisional as web
from hypothesis import strategies as st

from unfurld.errors import Failure
from unfurld.urls import host_matches, link_for, parse_target, start_seconds, web_url


@pytest.mark.parametrize(
    "spelling",
    [
        "http://tide.test/a?b=1",
        " HTTP://Tide.TEST:80/x/../a?b=1#noon\n",
        "tide.test/a?utm_source=mail&b=1&gclid=7",
        "//tide.test/a?b=1",
        "tide.test:80/a?b=1",
    ],
)
def test_spellings_of_one_url_are_one_target(spelling):
    assert parse_target(spelling).url == "http://tide.test/a?b=1"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ", "empty"),
        ("/about", "no host"),
        ("http://", "malformed"),
        ("two words", "malformed"),
        ("javascript:alert(1)", "not javascript"),
        ("javascript:1", "not javascript"),
        ("TEL:5551", "not tel"),
        ("https://desk:hunter2@tide.test/", "password"),
    ],
)
def test_a_bad_url_is_refused_with_its_cause(text, cause):
    with pytest.raises(Failure, match=cause):
        parse_target(text)


def test_a_host_may_be_only_as_long_as_dns_allows():
    longest = f"http://{'a.' * 126}a.:65535/"
    too_long = longest.replace("//", "//a")

    assert parse_target(longest).url == web_url("http://tide.test/", longest) == longest
    assert web_url("http://tide.test/", too_long) is None
    with pytest.raises(Failure, match="too long"):
        parse_target(too_long)


def test_a_port_with_no_scheme_is_https_only_if_it_is_443():
    assert parse_target("tide.test:443/a").url == "https://tide.test/a"
    assert parse_target("wiki:4430").url == "http://wiki:4430/"


@pytest.mark.parametrize(
    ("arguments", "seconds"),
    [("t=90", 90), ("v=a&start=1h2m3s", 3723), ("t=90.5s", 90), ("list=5", 0), ("t=soon", 0)],
)
def test_a_start_time_is_read_in_seconds(arguments, seconds):
    assert start_seconds(arguments) == seconds


@given(st.one_of(web.urls(), st.text(), st.text().map("http://tide.test/?".__add__)))
def test_a_link_that_we_give_back_leads_to_the_same_target(text):
    try:
        target = parse_target(text)
    except Failure as failure:
        assert failure.status == 400
    else:
        assert parse_target(link_for(target, target.url)) == target


def test_a_starred_host_covers_the_domain_and_no_look_alike():
    hosts = "tide.test", "www.tide.test", "riptide.test", "tide.test.other.test"

    assert [host_matches(host, ("*.Tide.test",)) for host in hosts] == [True, True, False, False]
