"""Finds the programs that tests need, and skips a test whose program is missing."""

import os
import shutil
from pathlib import Path

import pytest

TOOLS = Path(os.environ.get("TEST_TOOLS", Path(__file__).parents[2] / ".tools"))


def missing(what):
    """Skip the test, or fail it in CI, where everything must be installed."""
    if os.environ.get("REQUIRE_SERVERS"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed; .ci/install installs it")


def program(name, *alternatives):
    """Find a program on PATH or among those that .ci/install put in the tools folder."""
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, sorted(TOOLS.glob("*/bin")))]
    found = (shutil.which(each, path=os.pathsep.join(folders)) for each in (name, *alternatives))
    return next(filter(None, found), None) or missing(name)


def chromium():
    """The headless shell is the same browser without its windows, and takes a third less CPU."""
    return program("chromium-headless-shell", "chromium")
