"""The SSRF guard: a pure function that says whether an IP address may be dialled."""

import re
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from unfurld.errors import Cause, Failure

# Listed here because `is_global` differs between Python releases, and has been wrong in some.
_NOT_PUBLIC = tuple(
    map(
        ip_network,
        (
            "0.0.0.0/8",
            "10.0.0.0/8",
            "100.64.0.0/10",
            "127.0.0.0/8",
            "168.63.129.16/32",  # Azure's host agent, which sits in public space.
            "169.254.0.0/16",
            "172.16.0.0/12",
            "192.0.0.0/24",
            "192.0.2.0/24",
            "192.88.99.0/24",
            "192.168.0.0/16",
            "198.18.0.0/15",
            "198.51.100.0/24",
            "203.0.113.0/24",
            "224.0.0.0/3",
            "::/3",  # This and the next two are all that lies outside global unicast.
            "4000::/2",
            "8000::/1",
            "2001::/23",  # Teredo, among others.
            "2001:db8::/32",
            "3fff::/20",
        ),
    )
)
_NAT64 = ip_network("64:ff9b::/96")
# URL parsing has already turned every other spelling of an address into one of these.
_LITERAL = re.compile(r"\d+(?:\.\d+){3}|\[.*]")


def literal_address(host: str) -> str | None:
    return host.strip("[]") if _LITERAL.fullmatch(host) else None


def _unwrap_ipv4(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


class SsrfGuard:
    def __init__(self, allow_network: Iterable[str] = ()) -> None:
        self._allowed_networks = [ip_network(network, strict=False) for network in allow_network]
        self.allows = lru_cache(maxsize=4096)(self._allows)

    def _allows(self, text: str) -> bool:
        address = _unwrap_ipv4(ip_address(text))
        return any(address in network for network in self._allowed_networks) or not any(
            address in network for network in _NOT_PUBLIC
        )

    def allows_name(self, host: str) -> bool:
        """Without a lookup, only a literal address and `localhost` can be judged."""
        address = "127.0.0.1" if f".{host}".endswith(".localhost") else literal_address(host)
        return address is None or self.allows(address)

    def permitted(self, host: str, addresses: Iterable[str]) -> list[str]:
        """The addresses of a host that may be dialled. It is a failure if there are none."""
        if allowed := list(filter(self.allows, addresses)):
            return allowed
        # The address stays out of the message: it would let callers map an intranet.
        raise Failure(
            Cause.REFUSED,
            f"{host} is not a public address. To fetch it, open its range with"
            " --allow-network CIDR (the setting allow_network)",
        )
