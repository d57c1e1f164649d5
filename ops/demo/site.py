"""Serves the sample site on loopback, from a thread."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from string import Template
from typing import Any

from unfurld.ops.demo.pictures import seascape

HOST = "127.0.0.1"

# These are an article, a photo, a video, a feed, a PDF, a page that changes, a page that
# is written right to left, a page that script draws, a redirect, a dead link and a bot challenge.
SAMPLE_PATHS = (
    "/tides",
    "/pictures/dusk.jpg",
    "/watch/harbour",
    "/feed.xml",
    "/almanac.pdf",
    "/now",
    "/arabic",
    "/app",
    "/latest",
    "/broken-link",
    "/bot-wall",
)

_HTML = "text/html; charset=utf-8"
_DOCUMENTS = {
    "/tides": ("article.html", _HTML),
    "/watch/harbour": ("video.html", _HTML),
    "/now": ("now.html", _HTML),
    "/arabic": ("arabic.html", _HTML),
    "/app": ("app.html", _HTML),
    "/app.js": ("app.js", "text/javascript"),
    "/player": ("player.html", _HTML),
    "/bot-wall": ("bot-challenge.html", _HTML),
    "/oembed.json": ("oembed.json", "application/json"),
    "/feed.xml": ("feed.xml", "application/rss+xml"),
    "/site.css": ("site.css", "text/css"),
}
_DRAWINGS: dict[str, tuple[tuple[Any, ...], str]] = {
    "/pictures/dawn.jpg": (("dawn", 1200, 630), "image/jpeg"),
    "/pictures/dusk.jpg": (("dusk", 1200, 800), "image/jpeg"),
    "/pictures/noon.jpg": (("noon", 1280, 720), "image/jpeg"),
    "/icon.png": (("dusk", 64, 64, "PNG"), "image/png"),
    "/almanac.pdf": (("noon", 842, 595, "PDF", "The Harbour Almanac"), "application/pdf"),
}


class _Handler(BaseHTTPRequestHandler):
    server: _SampleServer

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path in _DOCUMENTS:
            name, content_type = _DOCUMENTS[path]
            template = Template((files(__package__) / "static" / name).read_text("utf-8"))
            body = template.substitute(base=self.server.base, time=time.strftime("%H:%M")).encode()
            self._reply(200, {"Content-Type": content_type}, body)
        elif path in _DRAWINGS:
            arguments, content_type = _DRAWINGS[path]
            self._reply(200, {"Content-Type": content_type}, seascape(*arguments))
        elif path in ("/", "/latest"):
            self._reply(302, {"Location": "/tides"})
        else:
            self.send_error(404)

    def _reply(self, status: int, headers: dict[str, str], body: bytes = b"") -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def handle(self) -> None:
        with suppress(ConnectionError):  # A worker disconnects once it has read enough.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:  # noqa: A002
        pass


class _SampleServer(ThreadingHTTPServer):
    request_queue_size = 128

    @property
    def base(self) -> str:
        return f"http://{HOST}:{self.server_port}"


@contextmanager
def sample_site() -> Iterator[str]:
    """Serve the site until the block ends, and yield its base URL."""
    with _SampleServer((HOST, 0), _Handler) as site:
        threading.Thread(target=site.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield site.base
        finally:
            site.shutdown()
