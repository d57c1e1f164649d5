import pytest

from tests.support import needs
from tests.support.farm import Farm
from tests.workers.browser.support import ALLOWED, browser_config
from unfurld.ops.bench.browser_apps import app_files

_FETCH = """[fetch]
deny_hosts = ["127.0.0.4"]
max_file_bytes = 1000000
[[fetch.sites]]
host = "127.0.0.3"
credentials = "reader:secret"
"""


@pytest.fixture(scope="package")
def browser_farm(tmp_path_factory):
    """It may fetch from 127.0.0.1, and from 127.0.0.3 with credentials. 127.0.0.2 is forbidden."""
    config = browser_config(settle_seconds=3, max_requests=100, max_download_bytes=5_000_000)
    config += _FETCH
    flags = "--browsers", "1", "--allow-network", "127.0.0.3/32", "--allow-network", "127.0.0.4/32"
    farm = Farm(tmp_path_factory.mktemp("farm"), *flags, config=config, allow=ALLOWED)
    yield farm
    farm.stop()


@pytest.fixture
def apps(site):
    modules = needs.TOOLS / "frameworks/node_modules"
    if not modules.exists():
        needs.missing("React and Vue")
    for path, (content_type, body) in app_files(modules).items():
        site.file(body, content_type, path)
    return site
