"""A cookie jar for one chain of redirects. Some sites set a cookie and redirect to check it."""

from email.message import Message
from http.client import HTTPResponse
from http.cookiejar import CookieJar
from types import SimpleNamespace
from typing import cast
from urllib.request import Request

from unfurld.workers.fetch.download import Download

_MAX_PER_REPLY = 50


class Cookies:
    def __init__(self) -> None:
        self._jar: CookieJar | None = None

    def store(self, download: Download) -> None:
        if "set-cookie" not in download.headers:
            return
        headers = Message()
        for line in download.header_lines:
            name, _, value = line.decode(errors="replace").partition(":")
            if name.lower() == "set-cookie" and len(headers) < _MAX_PER_REPLY:
                headers[name] = value.strip()
        if self._jar is None:
            self._jar = CookieJar()
        reply = cast(HTTPResponse, SimpleNamespace(info=lambda: headers))
        self._jar.extract_cookies(reply, Request(download.url))

    def header_for(self, url: str) -> str | None:
        if not self._jar:
            return None
        request = Request(url)
        self._jar.add_cookie_header(request)
        header = request.get_header("Cookie")
        return header if header and header.isprintable() else None
