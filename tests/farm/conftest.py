from contextlib import closing

import pytest

from tests.support.farm import Farm
from tests.support.web import Dns, Web


@pytest.fixture(scope="module")
def dns():
    with closing(Dns()) as server:
        yield server


@pytest.fixture(scope="package")
def web(tmp_path_factory):
    with closing(Web(tmp_path_factory.mktemp("web"))) as server:
        yield server


@pytest.fixture(scope="package")
def web_farm(web, tmp_path_factory):
    """A farm for which `web` is the whole internet."""
    farm = Farm(tmp_path_factory.mktemp("farm"), "--no-cache", config=web.config, env=web.env)
    yield farm
    farm.stop()
