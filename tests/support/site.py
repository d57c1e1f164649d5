"""A scriptable origin on loopback."""

import io
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

HTML = "text/html; charset=utf-8"


def picture(width=800, height=420, form="JPEG", color="teal"):
    out = io.BytesIO()
    Image.new("RGB", (width, height), color).save(out, form)
    return out.getvalue()


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server
        site.requests.append((self.path, self.headers))
        handle = site.routes.get(self.path) or site.routes.get(self.path.partition("?")[0])
        if handle:
            handle(self)
        else:
            self.reply("Not found", status=404)

    def start(self, status=200, headers=None):
        """Send only the head of a reply. Write its body to `wfile`."""
        self.send_response(status)
        for name, value in ({"Content-Type": HTML} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()

    def reply(self, body="", status=200, headers=None):
        body = body.encode() if isinstance(body, str) else body
        self.start(status, {"Content-Length": str(len(body))} | (headers or {}))
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, host="127.0.0.1", tls=None):
        super().__init__((host, 0), Exchange)
        if tls:
            self.socket = tls.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        self.port = self.server_address[1]
        self.base = f"{'https' if tls else 'http'}://{host}:{self.port}"
        self.routes = {}
        self.requests = []
        self.connections = 0
        self.closing = threading.Event()  # A handler that should hang waits for this event.
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def route(self, handle, path=None):
        """Let `handle(exchange)` answer a path, with any query, and return its URL."""
        # The default is random, because ports are reused and a shared farm caches earlier URLs.
        path = path or f"/page/{secrets.token_hex(6)}"
        self.routes[path] = handle
        return self.base + path

    def page(self, body="", path=None, status=200, headers=None):
        return self.route(lambda exchange: exchange.reply(body, status, headers), path)

    def file(self, body, content_type, path=None):
        return self.page(body, path, headers={"Content-Type": content_type})

    def image(self, width=800, height=420, form="JPEG", path=None):
        return self.file(picture(width, height, form), f"image/{form.lower()}", path)

    def redirect(self, target, path=None, status=302):
        return self.page("", path, status, {"Location": target})

    def asked(self, url):
        """Return the headers of each request for exactly this URL."""
        return [headers for path, headers in self.requests if self.base + path == url]

    def hits(self, url):
        return len(self.asked(url))

    def verify_request(self, *_):
        self.connections += 1
        return True

    def handle_error(self, *_):
        pass  # Clients that disconnect early are expected.

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()
