"""Pins each host's checked addresses in libcurl's DNS cache, which defeats DNS rebinding.

If its entries could expire, libcurl would walk the whole cache after every transfer. They are
permanent instead, and we remove those that no transfer has used for a while.
"""

from collections import OrderedDict

_MAX_UNUSED = 64


class AddressPins:
    def __init__(self) -> None:
        self._users: dict[str, int] = {}
        self._unused: OrderedDict[str, None] = OrderedDict()

    def pin(self, host_and_port: str, addresses: str) -> list[str]:
        """Return the value of CURLOPT_RESOLVE for a transfer, which later calls `release`."""
        if host_and_port[0] == "[" or not addresses:  # It is an IPv6 literal, or a proxy's job.
            return []
        self._users[host_and_port] = self._users.get(host_and_port, 0) + 1
        self._unused.pop(host_and_port, None)
        entries = [f"{host_and_port}:{addresses}"]
        if len(self._unused) > _MAX_UNUSED:
            entries.append(f"-{self._unused.popitem(last=False)[0]}")
        return entries

    def release(self, host_and_port: str) -> None:
        users = self._users.pop(host_and_port, 0)
        if users > 1:
            self._users[host_and_port] = users - 1
        elif users:
            self._unused[host_and_port] = None
