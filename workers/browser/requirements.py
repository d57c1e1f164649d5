"""Checks that a box can run browser workers. It works without importing Playwright."""

import os
import shutil
from importlib.util import find_spec

from unfurld.errors import OperatorError
from unfurld.settings.browser import BrowserSettings

# The headless shell is the same browser without its windows, and takes a third less CPU.
_NAMES = "chromium-headless-shell", "chrome-headless-shell", "chromium", "chromium-browser"
SANDBOX_ADVICE = (
    "Run unfurld as an ordinary user who may create user namespaces. If something else isolates "
    "this box from hostile pages, set browser.sandbox = false"
)


def find_chromium(settings: BrowserSettings) -> str:
    """Return Chromium's path, or raise an error that says what the operator must do first."""
    if not find_spec("playwright"):
        raise OperatorError(
            "browsers: Playwright is missing; in a checkout, run `pip install '.[browser]'`"
        )
    names = [settings.executable] if settings.executable else _NAMES
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        missing = f"{settings.executable} is not a program" if settings.executable else None
        raise OperatorError(
            f"browser.executable: {missing or 'Chromium is not on PATH'}. Install Chromium (on "
            "Debian, apt-get install chromium-headless-shell), or give its path in this setting"
        )
    if settings.sandbox and os.geteuid() == 0:
        raise OperatorError(f"Chromium cannot use its sandbox as root. {SANDBOX_ADVICE}")
    return path
