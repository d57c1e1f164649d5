"""Turns the error that ended one of libcurl's transfers into a failure that names the cause."""

import re

import pycurl

from unfurld.errors import Cause, Failure
from unfurld.urls import host_of
from unfurld.workers.fetch.download import Download

_NO_CLOSE_NOTIFY = re.compile("TLS EOF|unexpected eof")
_CAUSES = {
    pycurl.E_ABORTED_BY_CALLBACK: (Cause.TIMEOUT, "Gave up waiting for {}"),
    pycurl.E_URL_MALFORMAT: (Cause.BAD_URL, "{} cannot be fetched"),
    pycurl.E_COULDNT_CONNECT: (Cause.CONNECT, "Could not connect to {}"),
    pycurl.E_COULDNT_RESOLVE_PROXY: (Cause.CONNECT, "Could not resolve the proxy on the way to {}"),
    pycurl.E_SSL_CONNECT_ERROR: (Cause.TLS, "The TLS handshake with {} failed"),
    pycurl.E_PEER_FAILED_VERIFICATION: (Cause.TLS, "The TLS certificate of {} is not valid"),
    pycurl.E_SSL_CACERT_BADFILE: (Cause.TLS, "SSL_CERT_FILE is unreadable, so {} is unverified"),
}
# These are OpenSSL's X509_V_ERR codes for an issuer that is unknown or self-signed.
_UNTRUSTED_ISSUER = 2, 18, 19, 20, 21
_HOW_TO_TRUST = (
    ". To trust a private CA, add it to the system's certificates, or set SSL_CERT_FILE to a "
    "bundle that has it"
)


class UntrustedIssuer(Failure):
    """The server's certificates do not lead to a trusted root. It may have left one out."""


def failure_of(
    curl: pycurl.Curl, code: int, detail: str, download: Download, is_proxied: bool
) -> Failure | None:
    # Many servers close without TLS's close_notify, and browsers accept that as the end.
    if download.ends_at_close and _NO_CLOSE_NOTIFY.search(detail):
        return None
    host = host_of(download.url)
    if (status := curl.getinfo(pycurl.HTTP_CONNECTCODE)) in (403, 407):
        return Failure(Cause.REFUSED, f"The proxy refused to connect to {host}: HTTP {status}")
    if code == pycurl.E_COULDNT_CONNECT and is_proxied:
        return Failure(Cause.CONNECT, f"Could not connect to the proxy on the way to {host}")
    cause, message = _CAUSES.get(code, (Cause.ORIGIN, "{} sent no usable reply"))
    # libcurl's message about a failed connection is left out, since it names internal addresses.
    message = message.format(host) + (f": {detail}" if detail and cause != Cause.CONNECT else "")
    results = map(curl.getinfo, (pycurl.SSL_VERIFYRESULT, pycurl.PROXY_SSL_VERIFYRESULT))
    if code == pycurl.E_PEER_FAILED_VERIFICATION and any(r in _UNTRUSTED_ISSUER for r in results):
        return UntrustedIssuer(cause, message + _HOW_TO_TRUST)
    return Failure(cause, message)
