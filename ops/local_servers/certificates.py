"""A temporary certificate authority, so that a local server can use TLS under any host name."""

import secrets
import ssl
from datetime import UTC, datetime, timedelta
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

_ISSUER, _SITE = map(x509.Name.from_rfc4514_string, ("CN=Temporary CA", "CN=site"))


class CertificateAuthority:
    def __init__(self, folder: Path, other_roots: bytes = b"") -> None:
        """Write the CA bundle to `ca.pem`. A process that is started with `env` trusts it."""
        self._folder, self._key = folder, ec.generate_private_key(ec.SECP256R1())
        can_sign = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        root = self._sign(_ISSUER, self._key, 1, x509.BasicConstraints(True, None), can_sign)
        (folder / "ca.pem").write_bytes(other_roots + root)
        self.env = {"SSL_CERT_FILE": str(folder / "ca.pem")}

    def files(self, host: str, days: int = 1) -> Path:
        """Write a certificate and its key to one PEM file. Negative `days` make it expired."""
        is_address = host.replace(".", "").isdigit()
        name = x509.IPAddress(ip_address(host)) if is_address else x509.DNSName(host)
        key = ec.generate_private_key(ec.SECP256R1())
        pem = self._sign(_SITE, key, days, x509.SubjectAlternativeName([name]))
        path = self._folder / f"{secrets.token_hex(8)}.pem"
        path.write_bytes(pem + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        return path

    def context(self, host: str, days: int = 1) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.files(host, days))
        return context

    def context_for_any_host(self) -> ssl.SSLContext:
        """Return a server context that has a certificate for whichever host SNI names."""
        context, context_for = self.context("localhost"), cache(self.context)

        def on_sni(connection: Any, host: str | None, _: ssl.SSLContext) -> None:
            connection.context = context_for(host or "localhost")

        context.sni_callback = on_sni
        return context

    def _sign(
        self, name: x509.Name, key: ec.EllipticCurvePrivateKey, days: int, *extensions: Any
    ) -> bytes:
        now, public_key = datetime.now(UTC), key.public_key()
        validity = now - timedelta(days=9), now + timedelta(days=days)
        serial = x509.random_serial_number()
        builder = x509.CertificateBuilder(_ISSUER, name, public_key, serial, *validity)
        for extension in (
            *extensions,
            x509.SubjectKeyIdentifier.from_public_key(public_key),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM)
