"""Sends metrics to statsd over UDP, without waiting for DNS or for the network."""

import logging
import random
import socket
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from statsd import StatsClient  # type: ignore[import-untyped]

from unfurld.settings.metrics import MetricsSettings, statsd_address

log = logging.getLogger(__name__)

_MAX_PACKET_BYTES = 1400  # This fits in an Ethernet frame.
_DNS_REFRESH_SECONDS = 15


class _Client:
    """The statsd library sends counters and peaks, and a non-blocking socket sends timings.

    The library cannot mark a timing as already sampled. Its socket would also block if its buffer
    filled while statsd's host is down. Timings could fill it, but the rest take only a few packets.
    """

    def __init__(self, address: str, port: int, prefix: str) -> None:
        self.address, self._port = address, port
        ipv6 = ":" in address
        self.library = StatsClient(address, port, prefix, _MAX_PACKET_BYTES, ipv6=ipv6)
        self._socket = socket.socket(socket.AF_INET6 if ipv6 else socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setblocking(False)

    def send_lines(self, lines: Iterable[str]) -> None:
        packets: list[str] = []
        for line in lines:
            if packets and len(packets[-1]) + len(line) < _MAX_PACKET_BYTES:
                packets[-1] += "\n" + line
            else:
                packets.append(line)
        for packet in packets:
            with suppress(OSError):
                self._socket.sendto(packet.encode(), (self.address, self._port))

    def close(self) -> None:
        self.library.close()
        self._socket.close()


class StatsdSender:
    def __init__(self, statsd: str, settings: MetricsSettings) -> None:
        self._host, self._port = statsd_address(statsd)
        self._settings = settings
        self._address: str | None = None  # The DNS thread keeps this up to date.
        self._client: _Client | None = None
        self._closed = threading.Event()
        # This is a daemon thread because a lookup that hangs in an executor would block exit.
        threading.Thread(target=self._refresh_address, name="statsd-dns", daemon=True).start()

    def _refresh_address(self) -> None:
        warned = False
        while not self._closed.is_set():
            try:
                found = socket.getaddrinfo(self._host, self._port, type=socket.SOCK_DGRAM)
                # `min` prefers IPv4, on which statsd listens, if the name has both kinds.
                self._address = str(min(found)[4][0])
            except (OSError, UnicodeError) as error:
                if not warned:
                    log.warning(
                        "statsd: cannot resolve %r; will keep trying: %s", self._host, error
                    )
                warned = True
            self._closed.wait(_DNS_REFRESH_SECONDS)

    def _current_client(self) -> _Client | None:
        address = self._address
        if self._client and self._client.address != address:
            self._client.close()
            self._client = None
        if address and not self._client:
            with suppress(OSError):  # There may be no free descriptor, or no IPv6 on this box.
                self._client = _Client(address, self._port, self._settings.prefix)
        return self._client

    def send(
        self,
        counts: Mapping[str, float],
        peaks: Mapping[str, float],
        timings: Mapping[str, Sequence[float]],
    ) -> bool:
        """Return False if statsd's address is not known yet. `timings` must be sorted."""
        client = self._current_client()
        if not client:
            return False
        step = self._settings.timing_step
        rate = f"|@{1 / step:.9f}".rstrip("0") if step > 1 else ""
        with client.library.pipeline() as pipe:
            for name, count in counts.items():
                pipe.incr(name, count)
            for name, value in peaks.items():
                pipe.timing(name, value)
        prefix = f"{self._settings.prefix}." if self._settings.prefix else ""
        # statsd ignores sample rates in percentiles, so all processes must use the same rate.
        # Every nth sorted value preserves the distribution better than random sampling does.
        client.send_lines(
            f"{prefix}{name}:{max(value, 0):.3f}|ms{rate}"
            for name, ordered in timings.items()
            for value in ordered[random.randrange(step) :: step]
        )
        return True

    def close(self) -> None:
        self._closed.set()
        if self._client:
            self._client.close()
