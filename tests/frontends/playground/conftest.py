from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.frontends.playground.support import Playground
from tests.support.needs import chromium

expect.set_options(timeout=30_000)

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="package")  # While Playwright is open, no other event loop can run.
def browser():
    path = chromium()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Open a farm's playground in a browser profile of its own."""
    opened = []
    with ExitStack() as stack:

        def start(farm, path="/", **options):
            context = stack.enter_context(browser.new_context(ignore_https_errors=True, **options))
            opened.append(Playground(context.new_page(), farm.base + path))
            return opened[-1]

        yield start
    assert [error for playground in opened for error in playground.errors] == []


@pytest.fixture
def playground(visit, farm):
    return visit(farm)
