"""The tools that unfurld is measured against, each on one core and keeping nothing unasked."""

import json
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from unfurld.errors import OperatorError
from unfurld.ops.local_servers.processes import Service, free_port, running

UNFURL_JS, IFRAMELY, THUMBOR = "/?url={}", "/oembed?url={}", "/unsafe/400x0/{}"

_SERVE_UNFURL_JS = """
const { unfurl } = require("unfurl.js");
require("node:http").createServer(async (request, response) => {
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


def unfurl_js(folder: Path, core: int) -> AbstractContextManager[Service]:
    port = free_port()
    return running(["node", "-e", _SERVE_UNFURL_JS, str(port)], port, core=core, folder=folder)


def iframely(folder: Path, core: int, *, cache: bool) -> AbstractContextManager[Service]:
    port, home = free_port(), folder / "node_modules" / "iframely"
    (home / "node_modules").mkdir(exist_ok=True)  # It looks for plugins there.
    config = {
        "host": "127.0.0.1",
        "port": port,
        "CACHE_ENGINE": "node-cache" if cache else "no-cache",
        "WHITELIST_URL": None,
        "SHUTDOWN_TIMEOUT": 100,
    }
    (home / "config.local.js").write_text(f"export default {json.dumps(config)};")
    # It logs each request, which should cost it no more than it must.
    command = ["sh", "-c", "exec node server.js >/dev/null"]
    return running(command, port, core=core, folder=home, env={"NODE_ENV": "local"})


def thumbor(program: Path, core: int, scratch: Path) -> AbstractContextManager[Service]:
    port, config = free_port(), scratch / "thumbor.conf"
    config.write_text(_THUMBOR_CONFIG)
    return running([program, "-i", "127.0.0.1", "-p", str(port), "-c", config], port, core=core)


def trafilatura_cpu_ms(pages: Iterable[bytes]) -> float:
    """Per page, for text and metadata. Fetching and decoding are left out."""
    import trafilatura
    from w3lib.encoding import html_to_unicode

    texts = [html_to_unicode(None, page)[1] for page in pages]
    start = time.process_time()
    for text in texts:
        trafilatura.bare_extraction(text, with_metadata=True)
    return (time.process_time() - start) * 1000 / len(texts)
