"""Splits a connection's bytes into HTTP/1 requests, which llhttp (httptools) parses.

llhttp cannot be paused, and does not say where a request ended. It is therefore given one head
at a time, so that limits are exact and a pipelined request waits unparsed for its turn.
"""

import re
from collections.abc import Callable, Mapping
from urllib.parse import quote_from_bytes

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser

from unfurld.errors import Cause, Failure

Headers = Mapping[str, str]  # Names are in Http-Header-Case.

_MAX_HEADERS = 200
_SHORTEST_HEADER = len(b"a:\r\n")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_LINE_BREAKS = re.compile(rb"[\r\n]*")
_ASCII = bytes(range(128))
_CHUNKED_HEAD = b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"


def _malformed() -> Failure:
    return Failure(
        Cause.BAD_REQUEST,
        "The request is not valid HTTP: check for a raw space in its URL, a broken header, "
        f"over {_MAX_HEADERS} headers, or a line that does not end in CRLF",
    )


class HeadParser:
    """Reads the request line and the headers. Its attributes describe the latest request."""

    def __init__(self, max_bytes: int) -> None:
        self.method = self.target = ""
        self.headers: dict[str, str] = {}
        self.is_http_1_0 = self.keep_alive = self.has_body = False
        self.size = 0
        self._max_bytes, self._searched = max_bytes, 0
        self._complete = False
        self._llhttp = HttpRequestParser(self)

    def read_whole(self, data: bytes) -> bool:
        """Parse `data` if it is exactly one head, as nearly every read from a socket is."""
        end = _BLANK_LINE.search(data)
        if end and end.end() == len(data) <= self._max_bytes and data[0] not in b"\r\n":
            self._parse(data)
            return True
        return False

    def read(self, buffer: bytearray) -> bool:
        """Remove the next head from the buffer and parse it, if all of it has arrived."""
        if not self._searched and (breaks := _LINE_BREAKS.match(buffer)):
            del buffer[: breaks.end()]  # Some clients send a line break after a body.
        end = _BLANK_LINE.search(buffer, self._searched, self._max_bytes)
        if end is None:
            if len(buffer) >= self._max_bytes:
                message = f"The request is longer than {self._max_bytes} bytes"
                raise Failure(Cause.BAD_REQUEST, message)
            self._searched = max(len(buffer) - 2, 0)  # A blank line may begin in the last two.
            return False
        head, self._searched = bytes(buffer[: end.end()]), 0
        del buffer[: len(head)]
        self._parse(head)
        return True

    def close(self) -> None:
        """llhttp holds our callbacks, so this breaks a reference cycle to free memory at once."""
        del self._llhttp

    def on_url(self, target: bytes) -> None:
        self.target = target.decode("latin-1")

    def on_header(self, raw_name: bytes, raw_value: bytes) -> None:
        name, value = raw_name.title().decode(), raw_value.rstrip().decode("latin-1")
        headers = self.headers
        headers[name] = f"{headers[name]},{value}" if name in headers else value

    def on_headers_complete(self) -> None:
        self._complete, self.keep_alive = True, self._llhttp.should_keep_alive()

    def _parse(self, head: bytes) -> None:
        size = self.size = len(head)
        if size > _MAX_HEADERS * _SHORTEST_HEADER and head.count(b"\n") > _MAX_HEADERS + 2:
            raise _malformed()
        if not head.isascii():  # llhttp refuses the raw UTF-8 that curl sends in a query.
            line, line_break, rest = head.partition(b"\n")
            head = quote_from_bytes(line, _ASCII).encode() + line_break + rest
        llhttp = self._llhttp
        headers = self.headers = {}
        self._complete = self.is_http_1_0 = False
        try:
            llhttp.feed_data(head)
        except HttpParserUpgrade:  # A server may ignore an offer to switch protocols.
            self._llhttp = HttpRequestParser(self)
        except HttpParserError:
            raise _malformed() from None
        if not self._complete:
            raise _malformed()
        if "Connection" in headers or not self.keep_alive:  # Otherwise it can only be HTTP/1.1.
            version = llhttp.get_http_version()
            if version not in ("1.0", "1.1"):
                raise _malformed()
            self.is_http_1_0 = version == "1.0"
        self.method = llhttp.get_method().decode()
        self.has_body = "Content-Length" in headers or "Transfer-Encoding" in headers
        if self.has_body:  # This llhttp now expects the body, but a `BodyParser` reads that.
            self._llhttp = HttpRequestParser(self)


class BodyParser:
    """Reads one request's body, and passes each part of it to `on_body`."""

    def __init__(self, headers: Headers, max_bytes: int, on_body: Callable[[bytes], object]):
        self.on_body = on_body
        self.size = 0  # The bytes read so far, including the framing of chunks.
        self._max_bytes = max_bytes
        self._llhttp: HttpRequestParser | None = None
        self._length = int(headers.get("Content-Length", "").lstrip("0") or 0)
        if self._length > max_bytes:
            raise self._too_long()
        if (encoding := headers.get("Transfer-Encoding")) is not None:
            if encoding.lower() != "chunked" or "Content-Length" in headers:
                raise _malformed()
            self._llhttp = HttpRequestParser(self)
            self._llhttp.feed_data(_CHUNKED_HEAD)
        self.complete = not (self._length or self._llhttp)

    def read(self, buffer: bytearray) -> bool:
        """Remove the next part of the body from the buffer. Return whether there was one."""
        if self._llhttp:
            # A chunked body ends at a blank line, which may begin in the buffer's last two bytes.
            end = _BLANK_LINE.search(buffer)
            count = min(end.end() if end else len(buffer) - 2, self._max_bytes - self.size)
        else:
            count = min(len(buffer), self._length - self.size)
        if count <= 0:
            return False
        part = bytes(buffer[:count])
        del buffer[:count]
        self.size += count
        if not self._llhttp:
            self.on_body(part)
            self.complete = self.size == self._length
            return True
        try:
            self._llhttp.feed_data(part)
        except HttpParserError:
            raise _malformed() from None
        if self.complete:
            self._llhttp = None  # This breaks a reference cycle, to free the body at once.
        elif self.size == self._max_bytes:
            raise self._too_long()
        return True

    def on_message_complete(self) -> None:
        self.complete = True

    def _too_long(self) -> Failure:
        message = f"The request's body is longer than {self._max_bytes} bytes"
        return Failure(Cause.BAD_REQUEST, message)
