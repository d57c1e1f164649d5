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


def program(name):
    """Find a program on PATH or among those that .ci/install put in the tools folder."""
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, sorted(TOOLS.glob("*/bin")))]
    return shutil.which(name, path=os.pathsep.join(folders)) or missing(name)
