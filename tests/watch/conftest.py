import pytest

from tests.support.farm import Farm
from tests.watch.support import Page, Streams, config


@pytest.fixture
def listen():
    streams = Streams()
    yield streams.open
    streams.close()


@pytest.fixture
def page(site):
    return Page(site)


@pytest.fixture(scope="package")
def box(tmp_path_factory):
    """A box on SQLite, whose two frontends leave it to chance which one a request meets."""
    farm = Farm(tmp_path_factory.mktemp("box"), config=config(quota=5, keys=True), frontends=2)
    yield farm
    farm.stop()
