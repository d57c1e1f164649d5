import http.client
import json
import re
import ssl
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.support.needs import program
from tests.support.waiting import wait_until
from unfurld.errors import OperatorError
from unfurld.ops.local_servers.certificates import CertificateAuthority
from unfurld.ops.local_servers.processes import free_port
from unfurld.ops.process.reload import validated
from unfurld.settings.sources import Sources

DEPLOY = Path(__file__).parents[2] / "ops/deploy"


@contextmanager
def nginx(folder, *box_ports):
    """Run the example with only its addresses and paths changed. Yield a connection to it."""
    port, boxes = free_port(), iter(box_ports)
    example = (DEPLOY / "nginx.conf").read_text().replace("listen 443", f"listen 127.0.0.1:{port}")
    example = re.sub(r"10\.0\.0\.\d+:8000", lambda _: f"127.0.0.1:{next(boxes)}", example)
    example = re.sub("/etc/ssl/unfurld|/var/log/nginx", str(folder), example)
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    paths = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; pid {folder}/pid; events {{}} http {{ access_log off; {paths}\n{example} }}"
    )
    pem = CertificateAuthority(folder).files("127.0.0.1")
    for name in "fullchain.pem", "key.pem":
        (folder / name).symlink_to(pem)
    trust = ssl.create_default_context(cafile=folder / "ca.pem")
    command = [program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"]
    subprocess.run([*command, "-t"], check=True)
    (folder / "pid").unlink()
    connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=30, context=trust)
    with subprocess.Popen(command) as server, closing(connection):
        try:
            wait_until((folder / "pid").exists)
            yield connection
        finally:
            server.terminate()


def test_nginx_skips_a_dead_box_and_logs_no_key(tmp_path, farm, site):
    pages = {f"Page {number}": site.page(f"<title>Page {number}</title>") for number in range(12)}

    with nginx(tmp_path, farm.port, free_port()) as connection:
        for title, url in pages.items():
            connection.request("GET", f"/1/oembed?url={url}&key=hunter2")
            assert json.load(connection.getresponse())["title"] == title

    log = (tmp_path / "unfurld.log").read_text()
    assert "/1/oembed 200" in log and "hunter2" not in log


def test_nginx_passes_an_event_on_while_its_stream_is_open(tmp_path, site):
    def stream(exchange):
        exchange.start(headers={"Content-Type": "text/event-stream", "Connection": "close"})
        exchange.wfile.write(b"data: first\n\n")
        site.closing.wait(60)

    site.route(stream, "/events")
    with nginx(tmp_path, site.port, site.port) as connection:
        connection.request("GET", "/events")

        assert connection.getresponse().readline() == b"data: first\n"


def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    unit = tmp_path / "unfurld.service"
    unit.write_text((DEPLOY / unit.name).read_text().replace("/opt/unfurld", sys.prefix))

    done = subprocess.run(
        [program("systemd-analyze"), "verify", unit], capture_output=True, text=True
    )

    assert done.returncode == 0 and unit.name not in done.stderr, done.stderr


def test_the_example_config_lacks_only_a_key():
    config = str(DEPLOY / "unfurld.toml")
    with pytest.raises(OperatorError, match=r"api\.keys"):
        validated(Sources({}, config).load())

    keyed = Sources({"api": {"keys": [{"name": "website", "key": "0123"}]}}, config)

    assert validated(keyed.load()).api.trusted_proxies
