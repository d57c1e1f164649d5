"""A minimal DNS server, so that tests and benchmarks can give any host name a loopback address."""

import socket
import socketserver
import struct
import threading
from collections.abc import Callable
from typing import Any

_HEADER_BYTES = 12
_TYPE_A = b"\0\1"


class DnsServer(socketserver.UDPServer):
    """Resolves every name to 127.0.0.1, unless `names` has a function for that name.

    The function returns a list of addresses, which may be empty, or None to send no reply.
    """

    def __init__(self, port: int = 0, ttl_seconds: int = 0) -> None:
        super().__init__(("127.0.0.1", port), socketserver.BaseRequestHandler)
        self.names: dict[str, Callable[[], list[str] | None]] = {}
        # An A record, up to its address. The first two bytes point at the name in the question.
        self._record = b"\xc0\x0c" + struct.pack("!HHIH", 1, 1, ttl_seconds, 4)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def finish_request(self, request: Any, client_address: Any) -> None:
        query, labels, at = request[0], [], _HEADER_BYTES
        while length := query[at]:
            labels.append(query[at + 1 : at + 1 + length].decode().lower())
            at += 1 + length
        resolve = self.names.get(".".join(labels), lambda: ["127.0.0.1"])
        addresses = resolve() if query[at + 1 : at + 3] == _TYPE_A else []
        if addresses is not None:
            header = query[:2] + struct.pack("!5H", 0x8180, 1, len(addresses), 0, 0)
            records = b"".join(self._record + socket.inet_aton(each) for each in addresses)
            self.socket.sendto(header + query[_HEADER_BYTES : at + 5] + records, client_address)

    def close(self) -> None:
        self.shutdown()
        self.server_close()
