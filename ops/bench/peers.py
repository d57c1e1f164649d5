"""Starts the tools that unfurld is compared with. One that was not asked for is None."""

import json
import time
from collections.abc import Iterable
from pathlib import Path

from unfurld.errors import OperatorError
from unfurld.ops.bench.harness import Harness
from unfurld.ops.local_servers.processes import Service, free_port, running_service

UNFURL_JS, IFRAMELY, THUMBOR = "/?url={}", "/oembed?url={}", "/unsafe/400x0/{}"

_SERVE_UNFURL_JS = """
const { unfurl } = require("unfurl.js");
const http = require("node:http");
// Node closes an idle connection after 5 s, so a slow pass over the pages would reuse none.
for (const scheme of [http, require("node:https")]) {
  scheme.globalAgent = new scheme.Agent({ keepAlive: true, timeout: 120000 });
}
http.createServer(async (request, response) => {
  try {
    const url = new URL(request.url, "http://localhost").searchParams.get("url");
    response.end(JSON.stringify(await unfurl(url, { oembed: false })));
  } catch {
    response.writeHead(502).end("{}");
  }
}).listen(Number(process.argv[1]), "127.0.0.1");
"""
_THUMBOR_CONFIG = 'STORAGE = "thumbor.storages.no_storage"\nQUALITY = 80\n'


def check_installed(folder: Path) -> None:
    if not all((folder / "node_modules" / name).is_dir() for name in ("unfurl.js", "iframely")):
        raise OperatorError(f"--peers: run `npm install unfurl.js iframely` in {folder} first")


def start_unfurl_js(bench: Harness) -> Service | None:
    if not bench.peers:
        return None
    port = free_port()
    command = ["node", "-e", _SERVE_UNFURL_JS, str(port)]
    service = running_service(command, port, core=bench.core, cwd=bench.peers)
    return bench.stack.enter_context(service)


def start_iframely(bench: Harness, *, cache: bool) -> Service | None:
    if not bench.peers:
        return None
    port, folder = free_port(), bench.peers / "node_modules" / "iframely"
    (folder / "node_modules").mkdir(exist_ok=True)  # Iframely looks for plugins there.
    config = {
        "host": "127.0.0.1",
        "port": port,
        "CACHE_ENGINE": "node-cache" if cache else "no-cache",
        "WHITELIST_URL": None,
        "SHUTDOWN_TIMEOUT": 100,
    }
    (folder / "config.local.js").write_text(f"export default {json.dumps(config)};")
    # Iframely logs every request. Discarding that output keeps the comparison fair.
    command = ["sh", "-c", "exec node server.js >/dev/null"]
    service = running_service(command, port, core=bench.core, cwd=folder, env={"NODE_ENV": "local"})
    return bench.stack.enter_context(service)


def start_thumbor(bench: Harness) -> Service | None:
    if not bench.thumbor:
        return None
    port, config = free_port(), bench.scratch / "thumbor.conf"
    config.write_text(_THUMBOR_CONFIG)
    command = [str(bench.thumbor), "-i", "127.0.0.1", "-p", str(port), "-c", str(config)]
    return bench.stack.enter_context(running_service(command, port, core=bench.core))


def trafilatura_cpu_ms(pages: Iterable[bytes]) -> float:
    """Return the time per page to extract text and metadata, without fetching or decoding."""
    import trafilatura
    from w3lib.encoding import html_to_unicode

    texts = [html_to_unicode(None, page)[1] for page in pages]
    start = time.process_time()
    for text in texts:
        trafilatura.bare_extraction(text, with_metadata=True)
    return (time.process_time() - start) * 1000 / len(texts)
