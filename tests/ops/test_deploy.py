import http.client
import json
import os
import re
import signal
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import cycle, takewhile
from pathlib import Path
from urllib.request import urlopen

import pytest

from tests.ops.test_admin_port import ask
from tests.support.needs import program
from tests.support.waiting import wait_until
from unfurld.errors import OperatorError
from unfurld.ops.local_servers.certificates import CertificateAuthority
from unfurld.ops.local_servers.processes import free_port
from unfurld.ops.process.reload import validated
from unfurld.settings.sources import Sources

DEPLOY = Path(__file__).parents[2] / "ops/deploy"


@contextmanager
def nginx(folder, *box_ports, retries=True):
    """Run the example with only its addresses and paths changed. Yield a connection to it."""
    port, boxes = free_port(), iter(box_ports)
    example = (DEPLOY / "nginx.conf").read_text().replace("listen 443", f"listen 127.0.0.1:{port}")
    example = re.sub(r"10\.0\.0\.\d+:8000", lambda _: f"127.0.0.1:{next(boxes)}", example)
    example = re.sub("/etc/ssl/unfurld|/var/log/nginx", str(folder), example)
    if not retries:
        example = example.replace("proxy_next_upstream error timeout", "proxy_next_upstream off")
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
            connection.request("GET", f"/key/hunter2/1/oembed?url={url}&key=hunter2")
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


@pytest.mark.slow
def test_a_rolling_update_behind_nginx_drops_nothing(tmp_path, start_farm, site):
    """nginx retries nothing here. As a platform would, we drop a box once it is not ready."""
    admin_port, config = free_port(), "farm.drain_delay_seconds = 3"
    old, new = start_farm("--admin-port", str(admin_port), config=config), start_farm()
    urls = [site.page(f"<title>Page {number}</title>") for number in range(20)]
    statuses, done = [], threading.Event()

    def send(port, trust):
        for url in takewhile(lambda _: not done.is_set(), cycle(urls)):
            with urlopen(f"https://127.0.0.1:{port}/1/oembed?url={url}", context=trust) as reply:
                statuses.append(reply.status)

    with nginx(tmp_path, old.port, new.port, retries=False) as proxy, ThreadPoolExecutor() as pool:
        trust = ssl.create_default_context(cafile=tmp_path / "ca.pem")
        clients = [pool.submit(send, proxy.port, trust) for _ in range(3)]
        try:
            wait_until(lambda: len(statuses) > 50)
            old.process.terminate()
            wait_until(lambda: ask(admin_port, "GET", "/ready")[0] == 503)
            wait_until(lambda: old.get("/health").status == 503)
            assert ask(admin_port, "GET", "/live")[0] == 200
            assert old.oembed(site.page("<title>Late</title>"))["title"] == "Late"
            path = tmp_path / "nginx.conf"
            path.write_text(path.read_text().replace(f":{old.port} ", f":{old.port} down "))
            os.kill(int((tmp_path / "pid").read_text()), signal.SIGHUP)
            assert old.process.wait(60) == 0
            sent = len(statuses)
            wait_until(lambda: len(statuses) > sent + 50)
        finally:
            done.set()

    assert [client.exception() for client in clients] == [None] * 3
    assert set(statuses) == {200}


def test_the_kubernetes_manifests_variables_and_probes_work(tmp_path, start_farm):
    manifest = (DEPLOY / "kubernetes.yaml").read_text()
    env = dict(re.findall(r'name: (UNFURLD_\w+), value: "?([^" ]+)', manifest))
    (tmp_path / "keys").write_text("app:0123")
    (tmp_path / "signing").write_text("0123456789abcdef")
    env = {name: text.replace("/run/secrets/unfurld", str(tmp_path)) for name, text in env.items()}
    env["UNFURLD_ADMIN_PORT"] = str(port := free_port())
    for name in "STATE_DIR", "ADMIN_HOST", "FARM_DRAIN_DELAY_SECONDS":
        del env[f"UNFURLD_{name}"]

    farm = start_farm(env=env | {"UNFURLD_PORT": "tcp://10.96.0.7:80", "https_proxy": "x"})

    assert [ask(port, "GET", path)[0] for path in re.findall(r"path: (/\w+)", manifest)] == [
        200
    ] * 2
    assert farm.oembed("", key="wrong")["error_code"] == 401
    assert "Ignoring https_proxy" in farm.log.read_text()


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
