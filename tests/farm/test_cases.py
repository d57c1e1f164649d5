"""Small invented sites, each one kind of fault that link previews are known for.

The expected answers in cases.json and cases2.json are model-labelled.
"""

import base64
import json
from functools import partial
from pathlib import Path

import pytest

from tests.support.site import picture

FILES = sorted(Path(__file__).parent.glob("cases*.json"))
CASES = [case for file in FILES for case in json.loads(file.read_text())]


def play(script, exchange):
    if script.get("needs_cookie", "") not in exchange.headers.get("Cookie", ""):
        script = script["otherwise"]
    if "image" in script:
        body = picture(*script["image"]["size"], script["image"]["format"])
    elif "base64" in script:
        body = base64.b64decode(script["base64"])
    else:
        body = script.get("text", "").replace("{{PAD}}", "x" * script.get("pad", 0))
    raw = {name: value.encode().decode("latin-1") for name, value in script["headers"].items()}
    exchange.reply(body, script["status"], raw)


def field(answer, path):
    try:
        for step in path.split("."):
            answer = answer[int(step) if step.isdigit() else step]
    except LookupError, TypeError:
        return None
    return answer


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_the_answer_is_right(case, web, web_farm):
    for url, script in case["web"].items():
        web.route(partial(play, script), url)

    reply = web_farm.get(f"/1/{case['endpoint']}", url=case["url"], **case.get("args", {}))

    expect, answer = case["expect"], reply.json
    assert reply.status == expect["http_status"], answer
    assert {path: field(answer, path) for path in expect.get("equal", {})} == expect.get(
        "equal", {}
    )
    assert not [path for path in expect.get("absent", []) if field(answer, path)]
    for path, part in expect.get("contains", {}).items():
        assert part in field(answer, path)
    for path, part in expect.get("lacks", {}).items():
        assert part not in (field(answer, path) or "")
