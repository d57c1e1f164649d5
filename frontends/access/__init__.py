"""Who may call: keys, their limits, signed URLs, and other websites."""

from ipaddress import ip_address

from unfurld.errors import OperatorError
from unfurld.settings import Settings


def check_exposure(settings: Settings) -> None:
    """Refuse to serve strangers by accident."""
    try:
        private = ip_address(settings.host.strip("[]")).is_loopback
    except ValueError:
        private = settings.host.lower() == "localhost"
    if not (private or settings.api.keys or settings.api.open_to_all):
        raise OperatorError(
            f"host: {settings.host!r} can be reached from other machines. Add a key under "
            "[[api.keys]], or set api.open_to_all = true to serve everyone without one"
        )
