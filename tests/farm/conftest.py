import subprocess
from contextlib import closing

import pytest

from tests.support.farm import Farm
from tests.support.needs import program
from tests.support.waiting import wait_until
from tests.support.web import Authority, Dns, Web
from unfurld.ops.local_servers.processes import free_port


@pytest.fixture(scope="module")
def dns():
    with closing(Dns()) as server:
        yield server


@pytest.fixture(scope="package")
def web(tmp_path_factory):
    with closing(Web(tmp_path_factory.mktemp("web"))) as server:
        yield server


@pytest.fixture(scope="package")
def web_farm(web, tmp_path_factory):
    """A farm for which `web` is the whole internet."""
    farm = Farm(tmp_path_factory.mktemp("farm"), "--no-cache", config=web.config, env=web.env)
    yield farm
    farm.stop()


@pytest.fixture
def http2(tmp_path):
    """nginx, which offers HTTP/2, serves `tmp_path` under /files/ and logs each protocol."""
    authority, port = Authority(tmp_path), free_port()
    pem = authority.files("127.0.0.1")
    folders = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    (tmp_path / "nginx.conf").write_text(
        f"""daemon off; master_process off; pid nginx.pid; events {{}}
        http {{ log_format short "$uri $server_protocol"; access_log access.log short;
        {" ".join(f"{name}_temp_path .;" for name in folders)}
        server {{ listen 127.0.0.1:{port} ssl http2; default_type text/html;
            ssl_certificate {pem}; ssl_certificate_key {pem};
            location /files/ {{ alias {tmp_path}/; }}
            location / {{ return 200 "<title>By $server_protocol</title>"; }} }} }}"""
    )
    command = [program("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as nginx:
        try:
            wait_until((tmp_path / "nginx.pid").exists)
            yield f"https://127.0.0.1:{port}", authority.env
        finally:
            nginx.terminate()
