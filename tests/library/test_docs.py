"""Runs the examples in docs/library.md, with a local site and farm in place of the real ones."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.library.support import article

PAGE = (Path(__file__).parents[2] / "docs" / "library.md").read_text()


def examples(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


@pytest.fixture
def localised(site, farm, tmp_path, monkeypatch):
    url = site.page(article(), "/tides")
    (tmp_path / "saved.html").write_text(article())
    (tmp_path / "urls.txt").write_text(f"{url}\n")
    (tmp_path / "bookmarks.csv").write_text(f"Title,Link\nTides,{url}\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UNFURLD_ALLOW_NETWORK", "127.0.0.0/8")
    return lambda code: code.replace("https://example.com", site.base).replace(
        "http://farm:8000", farm.base
    )


@pytest.mark.parametrize("code", examples("python"), ids=lambda code: str(PAGE.index(code)))
def test_a_python_example_prints_what_its_comments_say(code, localised, capsys):
    exec(localised(code), {})

    expected = re.findall(r"print\(.*\)  # (.*)", code)
    assert expected and sorted(capsys.readouterr().out.splitlines()) == sorted(expected)


@pytest.mark.slow
def test_the_shell_examples_write_json_lines(localised):
    script = 'unfurld() { "$PYTHON" -m unfurld "$@"; }\n' + localised("".join(examples("sh")))
    env = os.environ | {"PYTHON": sys.executable}

    output = subprocess.check_output(["sh", "-ec", script], env=env, text=True)

    output += Path("articles.jsonl").read_text() + Path("cards.jsonl").read_text()
    titles = [json.loads(line).get("title") for line in output.splitlines()]
    assert titles == ["Tide tables", None, "Tide tables", "Tide tables", "Tide tables"]
