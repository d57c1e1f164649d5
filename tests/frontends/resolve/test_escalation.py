"""Which pages the resolver sends to a browser, and which of the two answers it serves."""

import pytest
from msgspec.structs import replace

from tests.frontends.resolve.test_resolver import HOUR, URL, Rig, failed, page
from unfurld.errors import Cause
from unfurld.frontends.resolve.lookup import Caller, LookupOptions
from unfurld.records import Article


def changed(outcome, **fields):
    return replace(outcome, record=replace(outcome.record, **fields))


PLAIN, DRAWN = page("Plain"), page("Drawn", shareable=False)
SHELL, EMPTY = changed(PLAIN, is_shell=True), failed(Cause.NEEDS_BROWSER)
EMPTY_ARTICLE = changed(PLAIN, article=Article(is_shell=True))
CHALLENGE, BUSY = failed(Cause.INTERSTITIAL), failed(Cause.OVERLOADED)


@pytest.fixture
async def rig(tmp_path):
    """One script answers the jobs of both pools, in the order in which they are sent."""
    rig = Rig(tmp_path)
    rig.knows_workers = True
    await rig.coffer.start()
    yield rig
    await rig.coffer.close()


@pytest.mark.parametrize(
    ("script", "options", "served"),
    [
        ([PLAIN], {}, "Plain"),
        ([PLAIN, DRAWN], {"render": True}, "Drawn"),
        ([changed(PLAIN, kind="rss")], {"render": True}, "Plain"),
        ([SHELL, DRAWN], {}, "Drawn"),
        ([EMPTY, DRAWN], {}, "Drawn"),
        ([EMPTY_ARTICLE, DRAWN], {"depth": "article"}, "Drawn"),
        ([SHELL], {"render": False}, "Plain"),
        ([EMPTY], {"render": False}, Cause.NEEDS_BROWSER),
        ([CHALLENGE], {"render": True}, Cause.INTERSTITIAL),
        ([SHELL, CHALLENGE], {}, Cause.INTERSTITIAL),
        ([SHELL, BUSY], {}, "Plain"),
        ([SHELL, failed(Cause.TIMEOUT)], {}, "Plain"),
        ([EMPTY, BUSY], {}, Cause.NEEDS_BROWSER),
        ([SHELL, BUSY], {"background": True}, Cause.OVERLOADED),
    ],
)
async def test_which_jobs_run_and_what_is_served(rig, script, options, served):
    assert await rig.title(*script, **options) == served
    assert len(rig.jobs) == len(script)


async def test_a_fallback_is_fresh_only_briefly_and_the_next_lookup_tries_again(rig):
    fallback = await rig.look_up(SHELL, BUSY)

    assert fallback.fresh_until - rig.clock.now() == pytest.approx(10, abs=1)
    assert await rig.title(DRAWN) == "Drawn"


async def test_a_drawn_page_needs_no_job_for_as_long_as_it_is_fresh(rig):
    await rig.look_up(EMPTY, DRAWN)
    rig.clock.advance(2 * HOUR)

    assert await rig.title() == "Drawn"


@pytest.mark.parametrize("plain", [SHELL, EMPTY])
async def test_force_replaces_the_drawn_page_of_every_fragment(rig, plain):
    async def other_route(*script):
        rig.script = list(script)
        (found,) = await rig.resolver.records([URL], LookupOptions(), Caller("someone"), ["/b"])
        return found.record.card.title

    await rig.look_up(plain, DRAWN)
    assert await other_route(page("Old route")) == "Old route"
    rig.clock.advance(60)

    assert await rig.title(plain, page("New"), force=True) == "New"
    assert await rig.title() == "New"
    assert await other_route(page("New route")) == "New route"


async def test_a_watch_hears_only_of_the_answer_that_callers_get_by_default(rig):
    heard = []
    rig.resolver.listeners.append(lambda event: heard.append(event.outcome.record.card.title))

    await rig.look_up(SHELL, DRAWN)
    await rig.look_up(page("On request"), render=True)
    observed = await rig.resolver.observe(URL, LookupOptions(), Caller("someone"))

    assert heard == [observed.outcome.record.card.title] == ["Drawn"]
