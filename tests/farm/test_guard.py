"""The verdict as a pure function, and then on every path that fetches, between two loopbacks."""

import itertools
import json
import socket
from contextlib import closing
from ipaddress import IPv4Address, IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.farm import Farm
from unfurld.workers.fetch.ssrf_guard import SsrfGuard

NOT_PUBLIC = """
    0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 127.255.255.254 169.254.169.254 168.63.129.16 172.16.0.1
    172.31.255.255 192.0.0.192 192.168.1.1 198.18.0.1 224.0.0.1 255.255.255.255
    :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1
    fc00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1
""".split()


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_an_address_that_is_not_public_is_refused(address):
    assert not SsrfGuard().allows(address)


@pytest.mark.parametrize("address", ["1.2.3.4", "172.32.0.1", "2606:4700::1", "::ffff:1.2.3.4"])
def test_a_public_address_is_allowed(address):
    assert SsrfGuard().allows(address)


@given(st.ip_addresses(v=4))
def test_wrapping_an_address_in_ipv6_does_not_change_the_verdict(address: IPv4Address):
    wrapped = (
        f"::ffff:{address}",
        f"64:ff9b::{address}",
        IPv6Address(0x2002 << 112 | int(address) << 80),
    )

    assert {SsrfGuard().allows(str(one)) for one in wrapped} == {SsrfGuard().allows(str(address))}


def test_opening_one_range_opens_no_other():
    guard = SsrfGuard(["10.1.0.0/16"])

    assert guard.allows("10.1.2.3")
    assert not guard.allows("10.2.0.1")


def test_by_default_loopback_sees_no_connection_however_it_is_spelled(start_farm, site, dns):
    farm = start_farm(allow=None, config=f"[fetch]\n{dns.setting}")
    hosts = """127.0.0.1 localhost LOCALHOST. a.localhost 127.1 2130706433 0x7f000001 0177.0.0.1
        %31%32%37.0.0.1 ①②⑦.0.0.1 127.0.0.1. [::ffff:127.0.0.1] [::1] harmless.test"""

    for host in hosts.split():
        reply = farm.get("/1/oembed", url=f"http://{host}:{site.port}/")
        assert reply.status == 404, host
        assert "--allow-network" in reply.json["error_message"], host

    assert site.connections == 0


@pytest.fixture(scope="module")
def picky(tmp_path_factory, dns):
    config = f"[fetch]\nobey_robots = true\n{dns.setting}"
    farm = Farm(tmp_path_factory.mktemp("farm"), allow="127.0.0.1/32", config=config)
    yield farm
    farm.stop()


@pytest.fixture
def forbidden(start_site):
    site = start_site("127.0.0.2")
    yield site
    assert site.connections == 0


def test_a_redirect_or_refresh_cannot_lead_to_a_forbidden_address(picky, site, forbidden):
    secret = forbidden.page("<title>Secret</title>")
    stubs = (
        f'<meta http-equiv="refresh" content="0; url={secret}">',
        f'<script>location.replace("{secret}")</script>',
        f'<p>You are now leaving this site.</p><a href="{secret}">Continue</a>',
        f'<frameset rows="*"><frame src="{secret}"></frameset>',
    )

    for url in site.redirect(secret), *map(site.page, stubs):
        assert "--allow-network" in picky.oembed(url)["error_message"]


@pytest.mark.parametrize("through_redirect", [False, True])
def test_a_page_cannot_name_extras_at_a_forbidden_address(picky, site, forbidden, through_redirect):
    secret = site.redirect(forbidden.image()) if through_redirect else forbidden.image()
    url = site.page(
        f"""<title>Tide tables</title><meta property="og:image" content="{secret}">
        <link rel="icon" href="{secret}">
        <link rel="alternate" type="application/json+oembed" href="{secret}"><img src="{secret}">"""
    )

    answer = picky.extract(url)

    assert (answer["title"], answer["images"], answer["favicon_colors"]) == ("Tide tables", [], [])


def test_a_provider_cannot_name_a_thumbnail_at_a_forbidden_address(picky, site, forbidden):
    reply = {"version": "1.0", "type": "link", "title": "Ferry", "thumbnail_url": forbidden.image()}
    endpoint = site.file(json.dumps(reply), "application/json")
    url = site.page(f'<link rel="alternate" type="application/json+oembed" href="{endpoint}">')

    answer = picky.oembed(url)

    assert answer["title"] == "Ferry"
    assert "thumbnail_url" not in answer


def test_display_and_its_error_url_cannot_reach_a_forbidden_address(picky, forbidden):
    assert picky.get("/1/display", url=forbidden.image(), errorurl=forbidden.image()).status == 400


def test_robots_txt_cannot_redirect_to_a_forbidden_address(picky, site, forbidden):
    site.redirect(forbidden.page(""), "/robots.txt")

    assert picky.oembed(site.page("<title>Tide tables</title>"))["type"] == "error"


def test_a_name_that_changes_its_answer_is_dialled_as_it_was_judged(picky, dns, site):
    answers = itertools.chain([["127.0.0.1"]], itertools.repeat(["127.0.0.2"]))
    dns.names["fickle.test"] = lambda: next(answers)
    site.page("<title>Tide tables</title>", "/", headers={"Connection": "close"})

    with closing(socket.create_server(("127.0.0.2", site.port))) as trap:
        trap.setblocking(False)
        for lap in range(3):
            answer = picky.oembed(f"http://fickle.test:{site.port}/?lap={lap}")
            assert answer["title"] == "Tide tables"
        with pytest.raises(BlockingIOError):
            trap.accept()


def test_of_a_names_addresses_only_the_allowed_are_dialled(picky, dns, forbidden):
    dns.names["mixed.test"] = lambda: ["127.0.0.2", "127.0.0.1"]

    assert "connect" in picky.oembed(f"http://mixed.test:{forbidden.port}/")["error_message"]


def test_proxy_variables_are_ignored(start_farm, site, forbidden):
    farm = start_farm(env=dict.fromkeys(("http_proxy", "ALL_PROXY"), forbidden.base))

    assert farm.oembed(site.page("<title>Tide tables</title>"))["title"] == "Tide tables"


def test_with_a_proxy_the_target_is_judged_first(start_farm, web):
    farm = start_farm(allow="127.0.0.1/32", config=web.config)
    web.dns.names["inside.test"] = lambda: ["127.0.0.2"]
    url = web.page("<title>Secret</title>", "http://inside.test/")

    assert "--allow-network" in farm.oembed(url)["error_message"]
    assert web.hits(url) == 0


def test_a_proxy_that_is_the_guard_resolves_names_itself(start_farm, web, site, forbidden):
    config = f'{web.config}proxy_is_guard = true\nproxy_bypass = ["127.0.0.1", "*.direct.test"]'
    farm = start_farm(allow="127.0.0.1/32", config=config, env=web.env)
    web.dns.names["unlisted.test"] = list
    web.dns.names["a.direct.test"] = lambda: ["127.0.0.2"]
    urls = [
        web.page("<title>Tides</title>", f"{scheme}://unlisted.test/")
        for scheme in ("http", "https")
    ]
    urls.append(site.page("<title>Tides</title>"))

    assert [farm.oembed(url).get("title") for url in urls] == ["Tides"] * 3
    assert web.hits(urls[-1]) == 0
    bypassing = farm.oembed(f"http://a.direct.test:{forbidden.port}/")
    assert "--allow-network" in bypassing["error_message"]


def test_a_stricter_start_does_not_serve_what_a_looser_one_cached(start_farm, site):
    farm = start_farm()
    url = site.page("<title>Intranet</title>")
    assert farm.oembed(url)["title"] == "Intranet"
    farm.stop()

    farm.flags = [flag.replace("127.0.0.0/8", "127.0.0.9/32") for flag in farm.flags]
    farm.start()

    assert "--allow-network" in farm.oembed(url)["error_message"]


def test_a_host_that_is_newly_denied_is_not_served_from_the_cache(start_farm, site, start_site):
    farm = start_farm()
    url = start_site("127.0.0.2").page("<title>Tide tables</title>")
    urls = [url, site.redirect(url)]
    assert {farm.oembed(one)["title"] for one in urls * 3} == {"Tide tables"}

    farm.config.write_text('[fetch]\ndeny_hosts = ["127.0.0.2"]')
    farm.command("reload")

    for one in [*urls, site.redirect(url)]:
        assert "deny_hosts" in farm.oembed(one)["error_message"]
