"""The HTTP client that uses the network. It makes single requests with libcurl."""

import asyncio
import math
import re
from base64 import b64encode
from collections.abc import Mapping
from contextlib import closing
from functools import lru_cache, partial

import pycurl

from unfurld import admission_policy as policy
from unfurld.fetch_policy import check_url
from unfurld.metrics.names import STAGE_TIME
from unfurld.settings import Settings
from unfurld.urls import host_matches, host_of
from unfurld.workers.fetch.address_pins import AddressPins
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.fetch.curl_errors import UntrustedIssuer, failure_of
from unfurld.workers.fetch.curl_handles import CurlHandles
from unfurld.workers.fetch.curl_multi import CurlMulti
from unfurld.workers.fetch.decompress import ACCEPT_ENCODING
from unfurld.workers.fetch.dns import AresBackend, DnsBackend, DnsResolver
from unfurld.workers.fetch.download import Download
from unfurld.workers.fetch.intermediate_cache import IntermediateCache
from unfurld.workers.fetch.trust_store import find_trust_store
from unfurld.workers.offload.loop_budget import LoopBudget
from unfurld.workers.queueing.fair_semaphore import FairSemaphore, Permit
from unfurld.workers.queueing.ticket import Ticket

# A resumed TLS session needs no certificate to be verified again. Each of libcurl's session
# caches holds only 25 hosts, so hosts are spread over several.
_SESSION_CACHES = 64
_HTTP_1_1, _ANY_HTTP_VERSION = pycurl.CURL_HTTP_VERSION_1_1, pycurl.CURL_HTTP_VERSION_NONE
_SCHEME_HOST_AND_PORT = re.compile(r"(https?)://(\[[^]]*]|[^/:]*)(?::(\d+))?")


class CurlClient(HttpClient):
    def __init__(self, settings: Settings, dns: DnsBackend | None = None) -> None:
        super().__init__(settings, LoopBudget())
        fetch, trust = settings.fetch, find_trust_store()
        self._dns = DnsResolver(dns or AresBackend(fetch.nameservers), self._guard)
        self._pins = AddressPins()
        self._direct = CurlHandles(self._guard, trust)
        self._proxied = fetch.proxy and CurlHandles(
            self._guard, trust, fetch.proxy, fetch.proxy_is_guard
        )
        self._host_slots: dict[str, FairSemaphore] = {}
        download_bytes = math.ceil(fetch.max_held_bytes * policy.DOWNLOAD_SHARE)
        self._memory = FairSemaphore(download_bytes, policy.BYTE_THRESHOLD)
        self._max_bytes = max(fetch.max_page_bytes, fetch.max_file_bytes)
        self._multi = CurlMulti(fetch.max_idle_connections)
        self._session_caches = [_new_session_cache() for _ in range(_SESSION_CACHES)]
        self._header_lines = lru_cache(maxsize=64)(self._make_header_lines)
        self._intermediates = IntermediateCache(self, trust.bundle)

    async def open(
        self,
        ticket: Ticket,
        url: str,
        headers: Mapping[str, str],
        large: bool = False,
        *,
        method: str = "GET",
        body: bytes = b"",
        anonymous: bool = False,
        completes_chain: bool = True,
    ) -> Download:
        check_url(url, self.settings)
        host, server = _host_and_server(url)
        handles = self._handles_for(host)
        addresses = ""
        if not handles.proxy_resolves:
            addresses = self._dns.cached(host) or await self._dns.look_up(host)
        if (slots := self._host_slots.get(host)) is None:
            slots = FairSemaphore(self.settings.max_per_host, policy.HOST_THRESHOLD)
            self._host_slots[host] = slots
            slots.on_idle = partial(self._host_slots.pop, host, None)
        permit = slots.try_acquire(ticket) or await slots.acquire(ticket)
        download = Download(url, self._max_bytes, self._memory, ticket)
        download.loop_budget = self.loop_budget
        intermediates = self._intermediates.get(server)
        # A handle with certificates or a method of its own is used only once.
        is_special = intermediates or method != "GET"
        curl, reuse = (handles.new(), None) if is_special else (handles.take(), handles)
        on_end = partial(self._finish, curl, reuse, download, server, slots, permit)
        try:
            if intermediates:
                curl.setopt(pycurl.CAINFO_BLOB, intermediates)
                curl.setopt(pycurl.SSL_OPTIONS, pycurl.SSLOPT_NO_PARTIALCHAIN)
            if method != "GET":
                _set_method(curl, method, body)
            curl.setopt(pycurl.RESOLVE, self._pins.pin(server, addresses))
            curl.setopt(pycurl.URL, url)
            curl.setopt(pycurl.REQUEST_TARGET, _request_target(url, handles.proxy))
            curl.setopt(pycurl.PIPEWAIT, url.startswith("https:"))  # HTTP/2 shares a connection.
            curl.setopt(pycurl.HTTP_VERSION, _HTTP_1_1 if large else _ANY_HTTP_VERSION)
            curl.unsetopt(pycurl.SHARE)
            curl.setopt(pycurl.SHARE, self._session_caches[hash(host) % _SESSION_CACHES])
            site = host if self.settings.sites and not anonymous else ""
            curl.setopt(pycurl.HTTPHEADER, self._header_lines(site, *headers.items()))
            curl.setopt(pycurl.HEADERFUNCTION, download.on_header)
            curl.setopt(pycurl.WRITEFUNCTION, download.on_data)
            if handles.proxy:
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
        except BaseException as error:
            download.close()
            may_lack_issuer = isinstance(error, UntrustedIssuer) and completes_chain
            read_sent = partial(self._sent_certificates, url, addresses)
            if may_lack_issuer and await self._intermediates.refresh(ticket, server, read_sent):
                again = partial(self.open, method=method, body=body, anonymous=anonymous)
                return await again(ticket, url, headers, large, completes_chain=False)
            raise
        return download

    async def close(self) -> None:
        self._multi.close()
        await self._dns.close()

    def _handles_for(self, host: str) -> CurlHandles:
        if self._proxied and not host_matches(host.rstrip("."), self.settings.proxy_bypass):
            return self._proxied
        return self._direct

    def _make_header_lines(self, host: str, *headers: tuple[str, str]) -> list[bytes]:
        agent, contact = self.settings.user_agent, self.settings.contact
        agent = f"{agent} ({contact})" if contact else agent
        sent = {"user-agent": agent, "accept-encoding": ACCEPT_ENCODING}
        sent.update(headers)
        for site in self.settings.sites:
            if host and host_matches(host.rstrip("."), (site.host,)):
                if site.user_agent:
                    sent["user-agent"] = site.user_agent
                if site.credentials:
                    sent["authorization"] = "Basic " + b64encode(site.credentials.encode()).decode()
                sent.update((name.lower(), value) for name, value in site.headers.items())
                break
        return [f"{name.title()}: {value}".encode() for name, value in sent.items()]

    def _finish(
        self,
        curl: pycurl.Curl,
        reuse: CurlHandles | None,
        download: Download,
        server: str,
        slots: FairSemaphore,
        permit: Permit,
        code: int,
        message: str,
    ) -> None:
        slots.release(permit)
        self._pins.release(server)
        if code:
            is_proxied = self._handles_for(host_of(download.url)) is self._proxied
            download.on_end(failure_of(curl, code, message, download, is_proxied))
        else:
            download.on_end(None)
        if curl.getinfo(pycurl.NUM_CONNECTS):
            STAGE_TIME.record(curl.getinfo(pycurl.PRETRANSFER_TIME) * 1000, "connect")
        if reuse:
            reuse.give_back(curl)
        else:
            curl.close()

    async def _sent_certificates(self, url: str, addresses: str) -> bytes:
        """Return the certificates that the server sends, in PEM.

        libcurl reports them only after a successful handshake, so this makes one without
        verification. No request is sent over that connection.
        """
        host, server = _host_and_server(url)
        ended = asyncio.Event()
        with closing(self._handles_for(host).new()) as curl:
            try:
                curl.setopt(pycurl.RESOLVE, self._pins.pin(server, addresses))
                curl.setopt(pycurl.URL, url)
                curl.setopt(pycurl.CONNECT_ONLY, True)
                curl.setopt(pycurl.SSL_VERIFYPEER, False)
                curl.setopt(pycurl.OPT_CERTINFO, True)
                self._multi.start(curl, lambda _code, _message: ended.set())
                await ended.wait()
                chain = curl.getinfo_raw(pycurl.INFO_CERTINFO)
                return b"".join(dict(fields).get(b"Cert", b"") for fields in chain)
            finally:
                self._multi.abort(curl)
                self._pins.release(server)


def _host_and_server(url: str) -> tuple[str, str]:
    """Return the host, and the host with its port."""
    parts = _SCHEME_HOST_AND_PORT.match(url)
    assert parts
    scheme, host, port = parts.groups()
    return host, f"{host}:{port or (443 if scheme == 'https' else 80)}"


def _request_target(url: str, proxy: str) -> str:
    """libcurl would write %c3 as %C3, which some sites redirect back and signatures notice."""
    is_relayed = proxy.startswith("http") and url.startswith("http:")
    return url if is_relayed else url[url.index("/", len("https://")) :]


def _set_method(curl: pycurl.Curl, method: str, body: bytes) -> None:
    if method == "POST":
        curl.setopt(pycurl.POSTFIELDS, body)
    else:
        curl.setopt(pycurl.CUSTOMREQUEST, method)
        curl.setopt(pycurl.NOBODY, method == "HEAD")


def _new_session_cache() -> pycurl.CurlShare:
    share = pycurl.CurlShare()
    share.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_SSL_SESSION)
    return share
