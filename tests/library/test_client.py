"""`Client` behaves in the same way by itself and through a farm."""

import asyncio
import itertools
import time

import psutil
import pytest

import unfurld
from tests.library.support import LOOPBACK, ConcurrencyMeter, article, held_page, numbered_pages
from unfurld.ops.local_servers.processes import free_port


@pytest.fixture(params=["local", "farm"])
def address(request):
    return request.getfixturevalue("farm").base if request.param == "farm" else None


@pytest.fixture
async def client(address):
    async with unfurld.Client(address, settings=LOOPBACK) as client:
        yield client


async def titles_or_causes(results):
    return [
        each.cause if isinstance(each, unfurld.Error) else each["title"] async for each in results
    ]


async def test_one_url_gives_a_result_or_raises(client, site):
    url = site.page(article("Café & co")) + "?a=1,2&b=%2B+c"

    assert (await client.oembed(url, lang="fr"))["url"] == url
    assert site.asked(url)[0]["Accept-Language"] == "fr"
    assert (await client.oembed(url, html=article("Né ici")))["title"] == "Né ici"
    with pytest.raises(unfurld.Error, match="HTTP 403") as raised:
        await client.oembed(site.page(status=403))
    assert (raised.value.status, raised.value.cause) == (401, "private")


async def test_many_urls_come_in_input_order_with_failures_as_items(client, site):
    slow, release = held_page(site)
    last = site.route(lambda ask: (ask.reply(article("Last")), release.set()))
    urls = [slow, site.page(status=404), "ftp://example.test/", None, last]

    results = await titles_or_causes(client.extract_many(urls))

    assert results == ["Held", "not_found", "bad_url", "bad_url", "Last"]


async def test_a_bad_argument_is_raised_once(client, site):
    with pytest.raises(unfurld.Error, match="words must be"):
        await anext(client.oembed_many(numbered_pages(site, 3), words=-1))
    with pytest.raises(TypeError, match="not one string"):
        await anext(client.oembed_many(site.base))


async def test_a_host_gets_no_more_than_its_limit(address, site):
    meter = ConcurrencyMeter()
    urls = [f"{url}?n={n}" for url in [site.route(meter)] for n in range(12)]

    async with unfurld.Client(
        address, settings=LOOPBACK | {"fetch": {"max_per_host": 3}}
    ) as client:
        assert await titles_or_causes(client.oembed_many(urls)) == ["Busy"] * 12

    assert meter.peak <= 3


async def test_a_sites_retry_after_is_obeyed(site):
    times = []

    def limited(ask):
        times.append(time.monotonic())
        ask.reply(article(), *((429, {"Retry-After": "1"}) if len(times) == 1 else ()))

    urls = [site.route(limited), site.page("", status=503, headers={"Retry-After": "3600"})]
    async with unfurld.Client(settings=LOOPBACK) as client:
        assert await titles_or_causes(client.oembed_many(urls)) == ["Tide tables", "origin"]

    assert times[1] - times[0] >= 0.9 and site.hits(urls[1]) == 1


async def test_closing_ends_an_unfinished_stream_and_the_process_pool(site):
    async def endless():
        for url in itertools.repeat(site.page(article())):
            yield url

    tasks, children = asyncio.all_tasks(), psutil.Process().children()
    async with unfurld.Client(settings=LOOPBACK, concurrency=1) as client:
        results = client.extract_many(endless())
        assert (await anext(results))["title"] == "Tide tables"

    assert (asyncio.all_tasks(), psutil.Process().children()) == (tasks, children)
    with pytest.raises(RuntimeError, match="closed"):
        await anext(results)


async def test_a_wrong_address_fails_at_once(site):
    for address in f"http://127.0.0.1:{free_port()}", site.base:
        async with unfurld.Client(address, key="secret") as client:
            with pytest.raises(unfurld.Error, match=f"The farm at {address}") as raised:
                await anext(client.oembed_many([site.base]))
        assert raised.value.cause == "unavailable" and "secret" not in repr(raised.value)


@pytest.mark.slow
async def test_a_farms_key_is_needed_and_its_rate_limit_is_waited_for(start_farm, site):
    farm = start_farm(config='[[api.keys]]\nname = "a"\nkey = "s&cret"\nurls_per_second = 5')
    urls = numbered_pages(site, 9)

    async with unfurld.Client(farm.base, key="s&cret") as client:
        assert await titles_or_causes(client.oembed_many(urls)) == [f"Page {n}" for n in range(9)]
    async with unfurld.Client(farm.base, key="wrong") as client:
        with pytest.raises(unfurld.Error, match="not valid"):
            await anext(client.oembed_many(urls))
