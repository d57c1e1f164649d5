"""The script that browser workers are compared with, behind an HTTP server that returns the title.

For each URL it opens a new context in a warm browser, and waits for the network to be idle.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import Browser, sync_playwright


def _read_title(browser: Browser, url: str) -> str:
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(url, wait_until="networkidle")
        page.content()  # A real script would take its card from this.
        return page.title()


def main(port: str, chromium: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self) -> None:
                (url,) = parse_qs(urlsplit(self.path).query)["url"]
                body = json.dumps({"title": _read_title(browser, url)}).encode()
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        HTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
