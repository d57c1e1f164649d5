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

_MAX_FETCHES = 3
_PEM_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_READERS: tuple[Callable[[bytes], list[x509.Certificate]], ...] = (
    lambda data: [x509.load_der_x509_certificate(data)],
    x509.load_pem_x509_certificates,
    pkcs7.load_der_pkcs7_certificates,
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
        while top.issuer not in roots and len(fetched) < _MAX_FETCHES:
            if issuer := _issuer_among(others, top):
                others.remove(issuer)
            elif (url := _issuer_url(top)) and (
                issuer := _issuer_among(_read_certificates(await fetch(url)), top)
            ):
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
    return next((each for each in issuers if not may_be_self_signed(each)), None)


def may_be_self_signed(certificate: x509.Certificate) -> bool:
    """OpenSSL compares names regardless of case, spacing and encoding, so this is looser still."""

    def letters(name: x509.Name) -> list[str]:
        return sorted(re.findall("[a-z0-9]", _ascii("".join(str(part.value) for part in name))))

    return letters(certificate.subject) == letters(certificate.issuer)


def _ascii(text: str) -> str:
    return text.encode("ascii", "ignore").decode().lower()


def _issuer_url(certificate: x509.Certificate) -> str | None:
    with suppress(x509.ExtensionNotFound):
        extension = certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess)
        for access in extension.value:
            url = str(access.access_location.value)
            is_issuer = access.access_method == AuthorityInformationAccessOID.CA_ISSUERS
            if is_issuer and url.startswith("http"):
                return url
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
