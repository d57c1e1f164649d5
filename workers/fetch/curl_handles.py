"""Makes and reuses libcurl's easy handles, with the options that are the same for every request."""

import os
import re
import socket
from contextlib import suppress
from typing import Any

import pycurl

from unfurld.workers.fetch.ssrf_guard import SsrfGuard
from unfurld.workers.fetch.trust_store import TrustStore

_MAX_IDLE_HANDLES = 128
# Without a limit on its age, a busy connection would keep using a host's old address.
_MAX_CONNECTION_SECONDS = 120


class CurlHandles:
    """Its handles either all go through `proxy`, or all dial only what the guard allows."""

    def __init__(
        self, guard: SsrfGuard, trust: TrustStore, proxy: str = "", proxy_resolves: bool = False
    ) -> None:
        self.proxy, self.proxy_resolves = proxy, proxy_resolves
        self._guard, self._trust = guard, trust
        self._idle: list[pycurl.Curl] = []
        self._original: socket.socket | None = None

    def take(self) -> pycurl.Curl:
        return self._idle.pop() if self._idle else self.new()

    def give_back(self, curl: pycurl.Curl) -> None:
        if len(self._idle) < _MAX_IDLE_HANDLES:
            self._idle.append(curl)
        else:
            curl.close()

    def new(self) -> pycurl.Curl:
        curl = pycurl.Curl()
        curl.setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS)
        curl.setopt(pycurl.NOSIGNAL, True)
        curl.setopt(pycurl.DNS_CACHE_TIMEOUT, -1)  # `AddressPins` removes old entries.
        curl.setopt(pycurl.BUFFERSIZE, 65_536)
        curl.setopt(pycurl.MAXLIFETIME_CONN, _MAX_CONNECTION_SECONDS)
        curl.setopt(pycurl.SOCKOPTFUNCTION, self._on_socket_opened)
        for option in pycurl.CAINFO, pycurl.PROXY_CAINFO:
            curl.setopt(option, self._trust.bundle)
        for option in pycurl.CAPATH, pycurl.PROXY_CAPATH:
            curl.setopt(option, self._trust.folder)
        # With "socks5h", the proxy is sent the host's name instead of its address.
        proxy = re.sub("^socks5:", "socks5h:", self.proxy) if self.proxy_resolves else self.proxy
        # These two also make libcurl ignore the environment's proxy variables.
        curl.setopt(pycurl.PROXY, proxy)
        curl.setopt(pycurl.NOPROXY, "")
        if not proxy:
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
