import itertools
import signal
from contextlib import ExitStack

import pytest
from hypothesis import settings

from tests.support.farm import Farm
from tests.support.servers import mongo, mongo_sharded, own_server  # noqa: F401
from tests.support.site import Site

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, which the processes under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A sharded MongoDB cluster is four servers, so every test that needs one counts as slow."""
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if any(name in ("sharded", "mongo_sharded") for name in (*item.fixturenames, *parameters)):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def start_site():
    with ExitStack() as stack:

        def start(*arguments, **options):
            site = Site(*arguments, **options)
            stack.callback(site.close)
            return site

        yield start


@pytest.fixture
def site(start_site):
    return start_site()


@pytest.fixture
def start_farm(tmp_path):
    """Start farms of a test's own, for tests that configure or disturb one."""
    numbers = itertools.count()
    with ExitStack() as stack:

        def start(*flags, **options):
            farm = Farm(tmp_path / f"farm{next(numbers)}", *flags, **options)
            stack.callback(farm.stop)
            return farm

        yield start


@pytest.fixture(scope="session")
def farm(tmp_path_factory):
    """One farm with default settings, which may fetch from loopback. Leave it as you found it."""
    farm = Farm(tmp_path_factory.mktemp("farm"))
    yield farm
    farm.stop()
