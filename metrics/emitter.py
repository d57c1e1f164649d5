"""The way to statsd. It never waits: not for DNS, and not for the network."""

import logging
import random
import socket
import threading
from collections.abc import Mapping, Sequence

from statsd import StatsClient  # type: ignore[import-untyped]

from unfurld.settings.metrics import MetricsSettings, statsd_address

log = logging.getLogger(__name__)

_PACKET_BYTES = 1400  # Fits an Ethernet frame.
_LOOKUP_SECONDS = 15


class _Client(StatsClient):  # type: ignore[misc]
    def __init__(self, address: str, port: int, prefix: str) -> None:
        super().__init__(address, port, prefix, _PACKET_BYTES, ipv6=":" in address)
        self._sock.setblocking(False)


class Emitter:
    def __init__(self, statsd: str, settings: MetricsSettings) -> None:
        self._host, self._port = statsd_address(statsd)
        self._settings = settings
        self._address: str | None = None  # Kept current by the thread.
        self._clients: dict[str, _Client] = {}
        self._closed = threading.Event()
        # A daemon, since a lookup that hangs in an executor would hold up the process's exit.
        threading.Thread(target=self._follow_dns, name="statsd-dns", daemon=True).start()

    def _follow_dns(self) -> None:
        warned = False
        while not self._closed.is_set():
            try:
                found = socket.getaddrinfo(self._host, self._port, type=socket.SOCK_DGRAM)
                # IPv4 first: `localhost` has both kinds, and statsd listens on that one.
                self._address = str(min(found)[4][0])
            except (OSError, UnicodeError) as error:
                if not warned:
                    log.warning(
                        "statsd: cannot resolve %r; will keep trying: %s", self._host, error
                    )
                warned = True
            self._closed.wait(_LOOKUP_SECONDS)

    def _client(self) -> _Client | None:
        address = self._address
        if address and address not in self._clients:
            self._close_clients()
            try:
                self._clients[address] = _Client(address, self._port, self._settings.prefix)
            except OSError:  # Out of descriptors, or a box without IPv6.
                return None
        return self._clients.get(address or "")

    def send(
        self,
        counts: Mapping[str, float],
        peaks: Mapping[str, float],
        timings: Mapping[str, Sequence[float]],
    ) -> bool:
        """Return False if there is nowhere to send to yet. `timings` are in order of size."""
        client = self._client()
        if not client:
            return False
        step = self._settings.timing_step
        rate = f"|@{1 / step:.9f}".rstrip("0") if step > 1 else ""
        with client.pipeline() as pipe:
            for name, count in counts.items():
                pipe.incr(name, count)
            for name, value in peaks.items():
                pipe.timing(name, value)
            # statsd pools samples without weighing them by their rate, so every process must send
            # the same share. Every nth by size keeps the shape better than the client's own dice.
            for name, ordered in timings.items():
                for value in ordered[random.randrange(step) :: step]:
                    pipe._send_stat(name, f"{max(value, 0):.3f}|ms{rate}", 1)
        return True

    def _close_clients(self) -> None:
        while self._clients:
            self._clients.popitem()[1].close()

    def close(self) -> None:
        self._closed.set()
        self._close_clients()
