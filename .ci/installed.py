"""Check the unfurld that this interpreter has installed against a clone of its source."""

import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import unfurld

installed = Path(unfurld.__file__).parent
assert installed.is_relative_to(sys.prefix), f"{installed} is not the installed copy"

folders = ["cache", "frontends", "metrics", "ops", "workers", "unfurld", ":!ops/deploy"]
tracked = subprocess.check_output(["git", "-C", sys.argv[1], "ls-files", *folders], text=True)
absent = [
    path for path in tracked.split() if not (installed / path.removeprefix("unfurld/")).exists()
]
assert not absent, f"Not packaged; see package_data in setup.cfg: {absent}"

command = [Path(sys.executable).with_name("unfurld"), "demo", "--port", "0"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
    try:
        url = next(found[1] for line in demo.stdout if (found := re.search(r"curl '(.*)'", line)))
        fetch = build_opener(ProxyHandler({})).open
        embed = json.load(fetch(url, timeout=30))
        assert embed["title"] and embed["thumbnail_width"], embed
        assert json.load(fetch(url.replace("/1/oembed", "/1/extract"), timeout=30))["content"]
        assert b"<html" in fetch(url.partition("1/oembed")[0], timeout=30).read()
    finally:
        demo.terminate()
assert demo.returncode == 0
