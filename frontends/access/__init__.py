"""Access control: API keys, allow-lists, rate limits, signed URLs and cross-site checks."""

from ipaddress import ip_address

from unfurld.errors import OperatorError
from unfurld.settings import Settings


def check_exposure(settings: Settings) -> None:
    """Refuse to listen beyond loopback without keys, unless the operator has asked for that."""
    try:
        is_loopback = ip_address(settings.host.strip("[]")).is_loopback
    except ValueError:
        is_loopback = settings.host.lower() == "localhost"
    if not (is_loopback or settings.api.keys or settings.api.open_to_all):
        raise OperatorError(
            f"host: {settings.host!r} can be reached from other machines. Set a key in api.keys "
            "(UNFURLD_API_KEYS=SECRET), or set api.open_to_all = true to serve everyone without one"
        )
