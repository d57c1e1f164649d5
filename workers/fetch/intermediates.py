"""AIA fetching: gets the intermediate certificates that a server should have sent, as browsers do.

libcurl can only be given extra certificates as part of its trust store. They are still no trust
anchors there: with `SSLOPT_NO_PARTIALCHAIN`, OpenSSL accepts a chain only if it ends in a
self-signed certificate of the store, and no fetched certificate that may be one is used.
"""

import re
import warnings
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID

_MAX_INTERMEDIATES, _MAX_URLS = 3, 2
_PEM_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_READERS: tuple[Callable[[bytes], list[x509.Certificate]], ...] = (
    lambda data: [x509.load_der_x509_certificate(data)],
    x509.load_pem_x509_certificates,
    pkcs7.load_der_pkcs7_certificates,
    pkcs7.load_pem_pkcs7_certificates,
)


async def complete_chain(
    sent: bytes, bundle: str | None, fetch: Callable[[str], Awaitable[bytes]]
) -> bytes | None:
    """Return the missing intermediates and their roots from `bundle`, or None if there are none.

    `sent` has the server's certificates in PEM. Other roots are left out, because libcurl parses
    the result again for each connection.
    """
    roots = _roots_by_name(bundle) if bundle else {}
    fetched: list[x509.Certificate] = []
    # These certificates are not verified yet, and a malformed one can raise almost anything.
    with suppress(ValueError, TypeError, x509.DuplicateExtension, x509.InvalidVersion):
        top, *others = x509.load_pem_x509_certificates(sent)
        while top.issuer not in roots and len(fetched) < _MAX_INTERMEDIATES:
            if issuer := _issuer_among(others, top):
                others.remove(issuer)
            elif issuer := await _fetch_issuer(top, fetch):
                fetched.append(issuer)
            else:
                break
            top = issuer
        if fetched:
            pems = [certificate.public_bytes(Encoding.PEM) for certificate in fetched]
            return b"\n".join([*pems, *roots.get(top.issuer, ())])
    return None


def _issuer_among(
    candidates: list[x509.Certificate], certificate: x509.Certificate
) -> x509.Certificate | None:
    issuers = (each for each in candidates if each.subject == certificate.issuer)
    return next((each for each in issuers if not _may_be_self_signed(each)), None)


def _may_be_self_signed(certificate: x509.Certificate) -> bool:
    """OpenSSL calls a certificate self-signed if its two names match in a canonical form.

    Taking such a certificate for an intermediate would make it a root. So this ignores at least
    what OpenSSL ignores: case, spacing, the order of the parts and their encoding.
    """

    def canonical(name: x509.Name) -> list[str]:
        return sorted(re.sub(r"[^!-~]", "", str(part.value)).lower() for part in name)

    return canonical(certificate.subject) == canonical(certificate.issuer)


async def _fetch_issuer(
    certificate: x509.Certificate, fetch: Callable[[str], Awaitable[bytes]]
) -> x509.Certificate | None:
    with suppress(x509.ExtensionNotFound):
        extension = certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess)
        urls = [
            str(access.access_location.value)
            for access in extension.value
            if access.access_method == AuthorityInformationAccessOID.CA_ISSUERS
        ]
        for url in [url for url in urls if url.startswith("http")][:_MAX_URLS]:
            if issuer := _issuer_among(_read_certificates(await fetch(url)), certificate):
                return issuer
    return None


def _read_certificates(data: bytes) -> list[x509.Certificate]:
    for read in _READERS:
        with suppress(ValueError):
            return read(data)
    return []


@cache
def _roots_by_name(bundle: str) -> dict[x509.Name, list[bytes]]:
    roots: dict[x509.Name, list[bytes]] = {}
    with warnings.catch_warnings(action="ignore"):  # Some old roots break today's rules.
        for pem in _PEM_CERTIFICATE.findall(Path(bundle).read_bytes()):
            with suppress(ValueError):
                roots.setdefault(x509.load_pem_x509_certificate(pem).subject, []).append(pem)
    return roots
