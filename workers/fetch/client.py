"""The HTTP client: single requests by libcurl. Every fetch of a worker passes through `open`."""

import math
import os
import re
import socket
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import certifi
import pycurl

from unfurld import admission_policy as policy
from unfurld.errors import Cause, Failure
from unfurld.fetch_policy import check_host
from unfurld.metrics.names import STAGE_TIME
from unfurld.settings import Settings
from unfurld.urls import host_matches, host_of
from unfurld.workers.fetch.address_pins import AddressPins
from unfurld.workers.fetch.curl_multi import CurlMulti
from unfurld.workers.fetch.decompress import ACCEPT_ENCODING
from unfurld.workers.fetch.dns import DnsResolver
from unfurld.workers.fetch.download import Download
from unfurld.workers.fetch.ssrf_guard import SsrfGuard
from unfurld.workers.offload.loop_budget import LoopBudget
from unfurld.workers.queueing.fair_semaphore import FairSemaphore, Permit
from unfurld.workers.queueing.ticket import Ticket

_IDLE_HANDLES = 128
# A resumed TLS session needs no certificate to be verified again. Each of libcurl's session
# caches holds only 25 hosts, so hosts are spread over several.
_SESSION_CACHES = 64
# Without a limit on its age, a busy connection would keep using a host's old address.
_MAX_CONNECTION_SECONDS = 120
_HTTP_1_1, _ANY_HTTP_VERSION = pycurl.CURL_HTTP_VERSION_1_1, pycurl.CURL_HTTP_VERSION_NONE
_NO_CLOSE_NOTIFY = re.compile("TLS EOF|unexpected eof")
_SCHEME_HOST_AND_PORT = re.compile(r"(https?)://(\[[^]]*]|[^/:]*)(?::(\d+))?")
_CAUSES = {
    pycurl.E_ABORTED_BY_CALLBACK: (Cause.TIMEOUT, "Gave up waiting for {}"),
    pycurl.E_URL_MALFORMAT: (Cause.BAD_URL, "{} cannot be fetched"),
    pycurl.E_COULDNT_CONNECT: (Cause.CONNECT, "Could not connect to {}"),
    pycurl.E_COULDNT_RESOLVE_PROXY: (Cause.CONNECT, "Could not resolve the proxy on the way to {}"),
    pycurl.E_SSL_CONNECT_ERROR: (Cause.TLS, "The TLS handshake with {} failed"),
    pycurl.E_PEER_FAILED_VERIFICATION: (Cause.TLS, "The TLS certificate of {} is not valid"),
    pycurl.E_SSL_CACERT_BADFILE: (Cause.TLS, "SSL_CERT_FILE is unreadable, so {} is unverified"),
}


class HttpClient:
    def __init__(self, settings: Settings) -> None:
        self.settings = fetch = settings.fetch
        self._guard = SsrfGuard(settings.allow_network)
        self._dns, self._pins = DnsResolver(fetch.nameservers, self._guard), AddressPins()
        self._host_slots: dict[str, FairSemaphore] = {}
        self.loop_budget = LoopBudget()
        download_bytes = math.ceil(fetch.max_held_bytes * policy.DOWNLOAD_SHARE)
        self._memory = FairSemaphore(download_bytes, policy.BYTE_THRESHOLD)
        self._max_bytes = max(fetch.max_page_bytes, fetch.max_file_bytes)
        self._idle: list[pycurl.Curl] = []
        self._original: socket.socket | None = None
        self._multi = CurlMulti(fetch.max_idle_connections)
        self._session_caches = [_new_session_cache() for _ in range(_SESSION_CACHES)]
        self._header_lines = lru_cache(maxsize=64)(self._make_header_lines)

    def may_be_permitted(self, url: str) -> bool:
        """Whether a URL passes the checks that need no DNS lookup."""
        with suppress(Failure):
            check_host(url, self.settings)
            return self._guard.allows_name(host_of(url))
        return False

    async def open(
        self, ticket: Ticket, url: str, headers: Mapping[str, str], large: bool = False
    ) -> Download:
        """Request a normalised URL and wait for the reply's headers. The caller closes it.

        A `large` body may have to wait for memory, so it is fetched over HTTP/1.1, where pausing
        stops the sender. For a paused HTTP/2 stream, libcurl goes on buffering up to 10 MB.
        """
        check_host(url, self.settings)
        parts = _SCHEME_HOST_AND_PORT.match(url)
        assert parts
        scheme, host, port = parts.groups()
        addresses = self._dns.cached(host) or await self._dns.look_up(host)
        if (slots := self._host_slots.get(host)) is None:
            slots = FairSemaphore(self.settings.max_per_host, policy.HOST_THRESHOLD)
            self._host_slots[host] = slots
            slots.on_idle = partial(self._host_slots.pop, host, None)
        permit = slots.try_acquire(ticket) or await slots.acquire(ticket)
        download = Download(url, self._max_bytes, self._memory, ticket)
        download.loop_budget = self.loop_budget
        curl = self._idle.pop() if self._idle else self._new_handle()
        pin = f"{host}:{port or (443 if scheme == 'https' else 80)}"
        on_end = partial(self._finish, curl, download, pin, slots, permit)
        try:
            curl.setopt(pycurl.RESOLVE, self._pins.pin(pin, addresses))
            curl.setopt(pycurl.URL, url)
            curl.setopt(pycurl.REQUEST_TARGET, self._request_target(url))
            curl.setopt(pycurl.PIPEWAIT, scheme == "https")  # Share a connection if it is HTTP/2.
            curl.setopt(pycurl.HTTP_VERSION, _HTTP_1_1 if large else _ANY_HTTP_VERSION)
            curl.unsetopt(pycurl.SHARE)
            curl.setopt(pycurl.SHARE, self._session_caches[hash(host) % _SESSION_CACHES])
            site = host if self.settings.sites else ""
            curl.setopt(pycurl.HTTPHEADER, self._header_lines(site, *headers.items()))
            curl.setopt(pycurl.HEADERFUNCTION, download.on_header)
            curl.setopt(pycurl.WRITEFUNCTION, download.on_data)
            if self.settings.proxy:
                curl.setopt(pycurl.PREREQFUNCTION, download.on_request)
            else:
                download.on_request()
            self._multi.start(curl, on_end)
        except BaseException:
            on_end(pycurl.E_ABORTED_BY_CALLBACK, "")
            raise
        download.abort = partial(self._multi.abort, curl)
        download.resume = partial(self._multi.resume, curl)
        try:
            await download.start()
        except BaseException:
            download.close()
            raise
        return download

    async def close(self) -> None:
        self._multi.close()
        await self._dns.close()

    def _request_target(self, url: str) -> str:
        """libcurl would write %c3 as %C3, which some sites redirect back and signatures notice."""
        relayed = url.startswith("http:") and (self.settings.proxy or "").startswith("http")
        return url if relayed else url[url.index("/", len("https://")) :]

    def _make_header_lines(self, host: str, *headers: tuple[str, str]) -> list[bytes]:
        sent = {"user-agent": self.settings.user_agent, "accept-encoding": ACCEPT_ENCODING}
        sent.update(headers)
        for site in self.settings.sites:
            if host_matches(host.rstrip("."), (site.host,)):
                if site.user_agent:
                    sent["user-agent"] = site.user_agent
                if site.credentials:
                    sent["authorization"] = "Basic " + b64encode(site.credentials.encode()).decode()
                sent.update((name.lower(), value) for name, value in site.headers.items())
                break
        return [f"{name.title()}: {value}".encode() for name, value in sent.items()]

    def _new_handle(self) -> pycurl.Curl:
        curl = pycurl.Curl()
        curl.setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS)
        curl.setopt(pycurl.NOSIGNAL, True)
        curl.setopt(pycurl.DNS_CACHE_TIMEOUT, -1)  # `AddressPins` removes old entries.
        curl.setopt(pycurl.BUFFERSIZE, 65_536)
        curl.setopt(pycurl.MAXLIFETIME_CONN, _MAX_CONNECTION_SECONDS)
        curl.setopt(pycurl.SOCKOPTFUNCTION, self._on_socket_opened)
        bundle, folder = _trust_store()
        for option in pycurl.CAINFO, pycurl.PROXY_CAINFO:
            curl.setopt(option, bundle)
        for option in pycurl.CAPATH, pycurl.PROXY_CAPATH:
            curl.setopt(option, folder)
        # These two also make libcurl ignore the environment's proxy variables.
        curl.setopt(pycurl.PROXY, self.settings.proxy or "")
        curl.setopt(pycurl.NOPROXY, "")
        if not self.settings.proxy:
            curl.setopt(pycurl.OPENSOCKETFUNCTION, self._open_socket)
        return curl

    def _open_socket(self, _purpose: int, address: Any) -> socket.socket | int:
        """The guard's final check, on the address that is really dialled."""
        if self._guard.allows(address.addr[0]):
            with suppress(OSError):  # This box may lack IPv6; libcurl tries the next address.
                self._original = socket.socket(address.family, address.socktype, address.protocol)
                return self._original
        return pycurl.SOCKET_BAD

    def _on_socket_opened(self, descriptor: int, _purpose: int) -> int:
        """pycurl has duplicated our socket. A pool process must not inherit the duplicate."""
        os.set_inheritable(descriptor, False)
        if self._original:
            self._original.close()
        return pycurl.SOCKOPT_OK

    def _finish(
        self,
        curl: pycurl.Curl,
        download: Download,
        pin: str,
        slots: FairSemaphore,
        permit: Permit,
        code: int,
        message: str,
    ) -> None:
        slots.release(permit)
        self._pins.release(pin)
        failed = code and not _is_normal_close(message, download)
        download.on_end(_failure_of(code, message, host_of(download.url)) if failed else None)
        if curl.getinfo(pycurl.NUM_CONNECTS):
            STAGE_TIME.record(curl.getinfo(pycurl.PRETRANSFER_TIME) * 1000, "connect")
        if len(self._idle) < _IDLE_HANDLES:
            self._idle.append(curl)
        else:
            curl.close()


def _new_session_cache() -> pycurl.CurlShare:
    share = pycurl.CurlShare()
    share.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_SSL_SESSION)
    return share


def _trust_store() -> tuple[str | None, str | None]:
    """Return a bundle or a folder. Given both, libcurl parses the bundle for every handshake."""
    bundle, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    return (None, folder) if folder and not bundle else (bundle or certifi.where(), None)


def _is_normal_close(message: str, download: Download) -> bool:
    """Many servers close without TLS's close_notify, and browsers accept that as the end."""
    return download.ends_at_close and bool(_NO_CLOSE_NOTIFY.search(message))


def _failure_of(code: int, detail: str, host: str) -> Failure:
    cause, message = _CAUSES.get(code, (Cause.ORIGIN, "{} sent no usable reply"))
    # libcurl's message about a failed connection is left out, since it names internal addresses.
    detail = f": {detail}" if detail and cause is not Cause.CONNECT else ""
    return Failure(cause, message.format(host) + detail)
