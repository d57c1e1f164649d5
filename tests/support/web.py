"""A fake web on loopback: a DNS server, a CA, and a proxy that answers for every host name."""

from tests.support.site import Exchange, Site
from unfurld.ops.local_servers.certificates import CertificateAuthority as Authority
from unfurld.ops.local_servers.dns import DnsServer


class Dns(DnsServer):
    @property
    def setting(self):
        """The line for a farm's `[fetch]` table that makes it use this server."""
        return f'nameservers = ["127.0.0.1:{self.server_address[1]}"]'


class Proxied(Exchange):
    """Ends each CONNECT tunnel itself, so that HTTPS requests reach the site's routes too."""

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
