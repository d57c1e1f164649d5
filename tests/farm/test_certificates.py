"""A site that leaves out its intermediate certificate works, and nothing else becomes trusted."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from typing import NamedTuple

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    pkcs7,
)

import unfurld
from unfurld.errors import Cause
from unfurld.workers.fetch.trust_store import find_trust_store


class Issued(NamedTuple):
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    def encoded(self, encoding=Encoding.DER):
        return self.certificate.public_bytes(encoding)


def name(text):
    return x509.Name.from_rfc4514_string(f"CN={text}")


def issue(subject, by=None, issuer_url=None, is_ca=True, issuer_name=None, address="127.0.0.1"):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    issuer = by.certificate.subject if by else name(issuer_name or subject)
    validity = now - timedelta(days=1), now + timedelta(days=1)
    builder = x509.CertificateBuilder(issuer, name(subject), key.public_key(), 1, *validity)
    builder = builder.add_extension(x509.BasicConstraints(is_ca, None), True)
    names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))])
    builder = builder.add_extension(names, False)
    if issuer_url:
        method = x509.AuthorityInformationAccessOID.CA_ISSUERS
        access = x509.AccessDescription(method, x509.UniformResourceIdentifier(issuer_url))
        builder = builder.add_extension(x509.AuthorityInformationAccess([access]), False)
    return Issued(builder.sign(by.key if by else key, hashes.SHA256()), key)


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = issue("Root")
    (tmp_path / "roots.pem").write_bytes(root.encoded(Encoding.PEM))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "roots.pem"))
    return root


@pytest.fixture
async def client(root):
    async with unfurld.Client(settings={"allow_network": ["127.0.0.1/32"]}) as client:
        yield client


@pytest.fixture
def serve(start_site, tmp_path):
    """Start a site that sends only its own certificate, and return the URL of a page."""

    def start(issuer, issuer_url, **options):
        leaf = issue("Site", issuer, issuer_url, is_ca=False, **options)
        key = leaf.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        (tmp_path / "site.pem").write_bytes(leaf.encoded(Encoding.PEM) + key)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / "site.pem")
        return start_site(tls=context).page("<title>Tides</title>")

    return start


def publish(site, data):
    return site.file(data, "application/pkix-cert")


@pytest.mark.parametrize(
    "encode",
    [
        Issued.encoded,
        lambda issued: issued.encoded(Encoding.PEM),
        lambda issued: pkcs7.serialize_certificates([issued.certificate], Encoding.DER),
    ],
    ids=["der", "pem", "pkcs7"],
)
async def test_missing_intermediates_are_fetched_once(encode, root, client, site, serve):
    upper = issue("CA 12", root)
    lower = issue("CA 21", upper, site.redirect(publish(site, encode(upper))))
    lower_url = publish(site, encode(lower))
    url = serve(lower, lower_url)

    titles = [(await client.oembed(url))["title"] for _ in range(2)]

    assert (titles, site.hits(lower_url)) == (["Tides", "Tides"], 1)


@pytest.mark.parametrize(
    "make_issuer",
    [
        lambda root, site: issue("Stranger"),
        lambda root, site: issue("Stranger", issuer_name="STRANGER"),
        lambda root, site: issue("Forged", issue("Root")),
        lambda root, site: issue("No CA", root, is_ca=False),
        lambda root, site: issue("Lower", own := issue("Own"), publish(site, own.encoded())),
    ],
    ids=["self-signed", "another spelling", "forged", "no CA", "its own root"],
)
async def test_a_fetched_certificate_is_never_a_root(make_issuer, root, client, site, serve):
    issuer = make_issuer(root, site)
    issuer_url = publish(site, issuer.encoded())

    with pytest.raises(unfurld.Error) as raised:
        await client.oembed(serve(issuer, issuer_url))

    assert (raised.value.cause, site.hits(issuer_url)) == (Cause.TLS, 1)


async def test_the_host_name_is_still_checked(root, client, site, serve):
    issuer = issue("Lower", root)

    with pytest.raises(unfurld.Error, match="certificate"):
        await client.oembed(serve(issuer, publish(site, issuer.encoded()), address="127.0.0.9"))


async def test_the_guard_judges_the_certificates_address(root, client, start_site, serve):
    issuer, forbidden = issue("Lower", root), start_site("127.0.0.2")

    with pytest.raises(unfurld.Error, match="add it to the system's certificates"):
        await client.oembed(serve(issuer, publish(forbidden, issuer.encoded())))

    assert forbidden.connections == 0


def test_the_systems_certificates_are_the_default(monkeypatch):
    for variable in "SSL_CERT_FILE", "SSL_CERT_DIR":
        monkeypatch.delenv(variable, raising=False)
    system = ssl.get_default_verify_paths()
    if not system.cafile:
        pytest.skip("this system has no bundle of certificates")

    assert find_trust_store() == (system.cafile, None)
