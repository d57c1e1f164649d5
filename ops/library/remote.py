"""Answers a call by sending it to a running farm, over connections that are kept alive."""

import asyncio
import io
from urllib.parse import quote, urlencode

import pycurl
from msgspec import DecodeError, Struct, json

from unfurld import __version__
from unfurld.errors import Cause, Failure, OperatorError
from unfurld.ops.library.backend import Call, FarmUnreachable
from unfurld.urls import origin_of, parse_target
from unfurld.wire import MAX_WAIT_SECONDS, SuppliedPage
from unfurld.workers.fetch.curl_multi import CurlMulti
from unfurld.workers.fetch.trust_store import TrustStore, find_trust_store

_CONNECT_SECONDS = 10
_REPLY_SECONDS = 3 * MAX_WAIT_SECONDS  # This allows for the farm's queue and its fetch deadline.
_MAX_IDLE_CONNECTIONS = 1024


class _ErrorReply(Struct):
    error_message: str


def farm_address(text: str) -> str:
    try:
        return parse_target(text).url.partition("?")[0].rstrip("/")
    except Failure:
        raise OperatorError("A farm's address must look like http://farm:8000") from None


class RemoteBackend:
    """`address` comes from `farm_address`. The caller chose it, so no SSRF guard applies."""

    def __init__(self, address: str, key: str | None) -> None:
        self._address = address
        # These come first in the query, so that a call's own arguments override them.
        self._defaults = urlencode({"wait": MAX_WAIT_SECONDS} | ({"key": key} if key else {}))
        self._multi, self._trust = CurlMulti(_MAX_IDLE_CONNECTIONS), find_trust_store()
        self._idle: list[pycurl.Curl] = []
        self._has_answered = False

    async def send(self, call: Call) -> bytes:
        query = f"{self._defaults}&{call.query}&url={quote(call.url, safe='')}"
        status, head, body = await self._request(f"/1/{call.endpoint}?{query}", call.page)
        if status != 200 or not body.startswith(b"{"):
            raise self._failure_from(status, head, body)
        self._has_answered = True
        return body

    async def aclose(self) -> None:
        self._multi.close()
        while self._idle:
            self._idle.pop().close()

    async def _request(self, target: str, page: SuppliedPage | None) -> tuple[int, bytes, bytes]:
        curl = self._idle.pop() if self._idle else _new_handle(self._trust)
        head, body = io.BytesIO(), io.BytesIO()
        ended: asyncio.Queue[int] = asyncio.Queue()
        curl.setopt(pycurl.URL, self._address + target)
        curl.setopt(pycurl.HEADERFUNCTION, head.write)
        curl.setopt(pycurl.WRITEFUNCTION, body.write)
        if page:
            curl.setopt(pycurl.POSTFIELDS, page.body)
            curl.setopt(pycurl.HTTPHEADER, [f"Content-Type: {page.content_type}"])
        self._multi.start(curl, lambda code, _: ended.put_nowait(code))
        try:
            if await ended.get():
                raise self._unreachable(f"did not answer: {curl.errstr()}")
            return curl.getinfo(pycurl.RESPONSE_CODE), head.getvalue(), body.getvalue()
        finally:
            self._multi.abort(curl)  # The transfer is still running if the caller was cancelled.
            if page:  # The handle would keep the page in memory, and would POST it again.
                curl.close()
            else:
                self._idle.append(curl)

    def _failure_from(self, status: int, head: bytes, body: bytes) -> Failure:
        lines = (line.partition(":") for line in head.decode("latin-1").lower().splitlines())
        headers = {name: value.strip() for name, _, value in lines}
        try:
            cause = Cause(headers.get("x-error-cause", ""))
            message = json.decode(body, type=_ErrorReply).error_message
        except ValueError, DecodeError:  # It may come from a proxy in front of the farm.
            return self._unreachable(f"answered HTTP {status}, but not as unfurld does")
        self._has_answered = True
        retry_after = headers.get("retry-after", "")
        return Failure(cause, message, int(retry_after) if retry_after.isdecimal() else None)

    def _unreachable(self, problem: str) -> FarmUnreachable:
        """A farm that has answered before may be restarting. Any other has a wrong address."""
        message = f"The farm at {origin_of(self._address + '/')} {problem}"
        return FarmUnreachable(Cause.UNAVAILABLE, message, 1 if self._has_answered else None)


def _new_handle(trust: TrustStore) -> pycurl.Curl:
    curl = pycurl.Curl()
    curl.setopt(pycurl.NOSIGNAL, True)
    curl.setopt(pycurl.USERAGENT, f"unfurld/{__version__}")
    curl.setopt(pycurl.ACCEPT_ENCODING, "gzip")
    curl.setopt(pycurl.CONNECTTIMEOUT, _CONNECT_SECONDS)
    curl.setopt(pycurl.TIMEOUT, _REPLY_SECONDS)
    curl.setopt(pycurl.PROXY, "")  # As for any fetch, the environment's proxies are ignored.
    curl.setopt(pycurl.CAINFO, trust.bundle)
    curl.setopt(pycurl.CAPATH, trust.folder)
    return curl
