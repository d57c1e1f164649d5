import json
import subprocess
import sys

import pytest

FORGERY = "café\n2026-01-01 ERROR forged\r\x1b[2J\u2028\x85"

PROGRAM = """
import logging, sys
from unfurld.runtime import logs
from unfurld.settings.logs import LogSettings

logs.configure(LogSettings(format=sys.argv[1]), "worker")
try:
    raise ValueError(sys.argv[2])
except ValueError:
    logging.getLogger("unfurld.test").exception("Read %s", sys.argv[2])
"""


def logged(form):
    command = [sys.executable, "-c", PROGRAM, form, FORGERY]
    return subprocess.run(command, capture_output=True, check=True).stderr.decode()


@pytest.mark.parametrize("form", ["text", "json"])
def test_an_event_is_one_line_whatever_it_quotes(form):
    (line,) = logged(form).splitlines()

    assert line.isprintable() and "ValueError" in line


def test_a_json_line_keeps_the_text_exactly():
    event = json.loads(logged("json"))

    assert event["message"].startswith(f"Read {FORGERY}\nTraceback")
    assert (event["level"], event["role"]) == ("error", "worker")
