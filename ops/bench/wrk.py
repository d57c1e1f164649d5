"""Sends a list of requests again and again with wrk. Cache hits are too fast for a Python client.

wrk checks only the status of a reply, so check the bodies before you replay the requests.
"""

import asyncio
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from unfurld.errors import OperatorError
from unfurld.ops.load.driver import LoadStats
from unfurld.ops.load.traffic import LoadRequest

_SCRIPT = """
local requests, last = {}, 0
function init(arguments)
  for path in io.lines() do
    -- Behind a proxy, no two requests in a row have the same headers.
    local n = #requests + 1
    requests[n] = wrk.format("GET", path, {
      ["Accept"] = arguments[1],
      ["X-Forwarded-For"] = "192.0.2." .. n % 256,
      ["X-Request-Id"] = "r" .. n,
    })
  end
end
function request()
  last = last % #requests + 1
  return requests[last]
end
function done(summary)
  local errors = summary.errors
  local broken = errors.connect + errors.read + errors.write
  print(summary.requests, errors.status, broken, summary.duration)
end
"""


class Replay(NamedTuple):
    requests: Sequence[LoadRequest]  # Each of them names the same number of URLs.
    accept: str = "*/*"


def can_use_wrk(seconds: float) -> bool:
    return seconds >= 1 and shutil.which("wrk") is not None  # It runs for whole seconds only.


async def run_wrk(port: int, replay: Replay, clients: int, seconds: float) -> LoadStats:
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(_SCRIPT)
        script.flush()
        process = await asyncio.create_subprocess_exec(
            *("wrk", "-t1", f"-c{clients}", f"-d{max(1, round(seconds))}s", "-s", script.name),
            *(f"http://127.0.0.1:{port}", "--", replay.accept),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        paths = "\n".join(request.path for request in replay.requests)
        output, _ = await process.communicate(paths.encode())
    if process.returncode:
        raise OperatorError(f"wrk failed: {output.decode(errors='replace')}")
    replies, failed, broken, microseconds = map(int, output.split()[-4:])
    good, first = replies - failed, replay.requests[0]
    return LoadStats(
        microseconds / 1e6,
        Counter({"good": good, "failed": failed, "broken": broken}),
        +Counter({first.label: good * len(first.markers)}),
    )
