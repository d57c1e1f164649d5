import subprocess
from types import SimpleNamespace

import pytest

from tests.frontends.watch.support import Page, Streams, config
from tests.support.farm import UNFURLD, Farm


@pytest.fixture
def listen():
    streams = Streams()
    yield streams.open
    streams.close()


@pytest.fixture
def page(site):
    return Page(site)


@pytest.fixture(scope="package")
def sharded_database(mongo_sharded):
    url = mongo_sharded.url()
    subprocess.run([*UNFURLD, "setup", "--tier", url], check=True, capture_output=True)
    return SimpleNamespace(url=url, database=mongo_sharded.database(url))


@pytest.fixture
def sharded(sharded_database):
    """It empties the shared database, because sharding new collections takes seconds."""
    for name in "watches", "pages", "states", "schedulers":
        sharded_database.database[name].delete_many({})
    return sharded_database


@pytest.fixture(params=["sqlite", "sharded"])
def store_url(request):
    return "sqlite://" if request.param == "sqlite" else request.getfixturevalue("sharded").url


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    """A box on SQLite with two frontends, so that a request may reach either process."""
    farm = Farm(tmp_path_factory.mktemp("box"), config=config(quota=5, keys=True), frontends=2)
    yield farm
    farm.stop()
