"""A web of any host names on loopback: a DNS server, a CA, and a proxy that plays every site."""

import datetime
import socket
import socketserver
import ssl
import struct
import threading
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.site import Exchange, Site

PEM = serialization.Encoding.PEM


class Dns(socketserver.UDPServer):
    """Every name is 127.0.0.1 unless `names` has a function that says otherwise.

    The function returns a list of addresses, which may be empty, or None to say nothing at all.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.names = {}
        self.setting = f'nameservers = ["127.0.0.1:{self.server_address[1]}"]'
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def finish_request(self, request, client):
        query, channel = request
        labels, at = [], 12
        while length := query[at]:
            labels.append(query[at + 1 : at + 1 + length].decode().lower())
            at += 1 + length
        answer = self.names.get(".".join(labels), lambda: ["127.0.0.1"])
        addresses = answer() if query[at + 1 : at + 3] == b"\0\1" else []
        if addresses is not None:
            head = query[:2] + struct.pack("!5H", 0x8180, 1, len(addresses), 0, 0)
            record = b"\xc0\x0c" + struct.pack("!HHIH", 1, 1, 0, 4)
            records = b"".join(record + socket.inet_aton(address) for address in addresses)
            channel.sendto(head + query[12 : at + 5] + records, client)

    def close(self):
        self.shutdown()
        self.server_close()


class Authority:
    """A throwaway CA. Give its `env` to a farm that should trust it."""

    def __init__(self, folder):
        self._folder = folder
        self._key = ec.generate_private_key(ec.SECP256R1())
        bundle = folder / "ca.pem"
        bundle.write_bytes(self._sign("CA", x509.BasicConstraints(True, None), 1))
        self.env = {"SSL_CERT_FILE": str(bundle)}

    def files(self, host, days=1):
        """A certificate with its key. A negative number of days makes it expired."""
        is_address = host.replace(".", "").isdigit()
        name = x509.IPAddress(ip_address(host)) if is_address else x509.DNSName(host)
        path = self._folder / f"{host}-{days}-{threading.get_ident()}.pem"
        key = self._key.private_bytes(
            PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        path.write_bytes(self._sign("site", x509.SubjectAlternativeName([name]), days) + key)
        return path

    def context(self, host, days=1):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.files(host, days))
        return context

    def _sign(self, subject, extension, days):
        def named(text):
            return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])

        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(
            named("CA"),
            named(subject),
            self._key.public_key(),
            x509.random_serial_number(),
            now - 9 * day,
            now + days * day,
        )
        signed = builder.add_extension(extension, False).sign(self._key, hashes.SHA256())
        return signed.public_bytes(PEM)


class Proxied(Exchange):
    tunnel_to = None

    def do_CONNECT(self):  # noqa: N802
        self.start()
        self.tunnel_to = self.path.rpartition(":")[0]
        context = self.server.authority.context(self.tunnel_to)
        self.request = context.wrap_socket(self.request, server_side=True)
        self.setup()
        self.close_connection = False

    def do_GET(self):  # noqa: N802
        if self.tunnel_to:
            self.path = f"https://{self.tunnel_to}{self.path}"
        super().do_GET()


class Web(Site):
    """A `Site` whose paths are whole URLs. Start a farm with its `config` and `env`."""

    def __init__(self, folder):
        super().__init__()
        self.RequestHandlerClass = Proxied
        self.authority, self.dns = Authority(folder), Dns()
        self.config = f'[fetch]\nproxy = "{self.base}"\n{self.dns.setting}\n'
        self.env = self.authority.env
        self.base = ""

    def close(self):
        super().close()
        self.dns.close()
