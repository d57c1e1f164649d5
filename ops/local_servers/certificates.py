"""A throwaway certificate authority, which signs for each host name that is asked for."""

import datetime
import ssl
from pathlib import Path
from typing import Any

import certifi
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_PEM = serialization.Encoding.PEM


def _named(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


class Authority:
    def __init__(self, bundle: Path) -> None:
        """Write the CAs to trust. The public ones are there too: loading them is a real cost."""
        self._leaf = bundle.with_name("leaf.pem")
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._leaf_key = ec.generate_private_key(ec.SECP256R1())
        self._name = _named("offline web CA")
        self._contexts: dict[str, ssl.SSLContext] = {}
        signs = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        own = self._sign(self._name, self._key, x509.BasicConstraints(True, None), signs)
        bundle.write_bytes(Path(certifi.where()).read_bytes() + own)

    def _sign(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType
    ) -> bytes:
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        for extension in (
            *extensions,
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM)

    def context(self, host: str) -> ssl.SSLContext:
        if host not in self._contexts:
            names = x509.SubjectAlternativeName([x509.DNSName(host)])
            key = self._leaf_key.private_bytes(
                _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
            self._leaf.write_bytes(self._sign(_named("site"), self._leaf_key, names) + key)
            self._contexts[host] = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._contexts[host].load_cert_chain(self._leaf)
        return self._contexts[host]

    def listener(self) -> ssl.SSLContext:
        def choose(connection: Any, host: str | None, _: ssl.SSLContext) -> None:
            connection.context = self.context(host or "localhost")

        context = self.context("offline.web")
        context.sni_callback = choose
        return context
