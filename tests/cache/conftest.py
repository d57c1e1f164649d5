import secrets
import time

import msgspec
import pytest

from tests.support.servers import (  # noqa: F401
    memcached,
    mongo_trio,
    redis_cluster,
    redis_server,
    tls_redis,
)
from tests.support.waiting import eventually
from unfurld.cache.coffer import Coffer
from unfurld.cache.entries import Entry
from unfurld.cache.keys import make_key
from unfurld.cache.tiers import check_tiers
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings


def new_key(variant=""):
    return make_key(secrets.token_hex(8), variant)


def entry(value=b"tide tables", kind="page", age=0.0, fresh=600.0, keep=1200.0):
    made_at = time.time() - age
    return Entry(kind, value, made_at, made_at + fresh, made_at + keep)


def settings_for(*tiers, **others):
    """Deadlines are long unless a test sets one, so that a busy machine causes no miss."""
    tables = [{"deadline_ms": 30_000} | ({"url": t} if isinstance(t, str) else t) for t in tiers]
    settings = msgspec.convert({"tiers": tables} | others, Settings)
    check_tiers(settings)
    return settings


async def look(coffer, key):
    (hit,) = await coffer.get_many([key])
    return hit


async def in_state(coffer, state):
    """Wait for the coffer's last tier to be in that state."""
    await eventually(lambda: coffer.status()[-1]["state"] == state)
    return coffer.status()[-1]


@pytest.fixture
async def open_coffer(tmp_path):
    """Coffers with one `box` are like frontends of one box: they share a state folder."""
    opened = []

    async def start(*tiers, box="box", up=True, **others):
        coffer = Coffer(settings_for(*tiers, **others), RunDir(str(tmp_path / box)))
        await coffer.start()
        opened.append(coffer)
        if up:
            await eventually(lambda: all(tier["fill"] is not None for tier in coffer.status()))
        return coffer

    yield start
    for coffer in opened:
        await coffer.close()
