"""Finds the root certificates that TLS connections are verified against."""

import os
import ssl
from pathlib import Path
from typing import NamedTuple

import certifi


class TrustStore(NamedTuple):
    """Only one of these is set. Given both, libcurl parses the bundle for every handshake."""

    bundle: str | None = None
    folder: str | None = None


def find_trust_store() -> TrustStore:
    """The system's store comes before certifi's, because a company installs its own CA there."""
    if bundle := os.environ.get("SSL_CERT_FILE"):
        return TrustStore(bundle=bundle)
    if folder := os.environ.get("SSL_CERT_DIR"):
        return TrustStore(folder=folder)
    system = ssl.get_default_verify_paths()
    if system.cafile and os.path.getsize(system.cafile):
        return TrustStore(bundle=system.cafile)
    if system.capath and any(Path(system.capath).glob("*.0")):
        return TrustStore(folder=system.capath)
    return TrustStore(bundle=certifi.where())
