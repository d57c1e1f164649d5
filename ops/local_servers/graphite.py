"""Runs statsd, carbon and graphite-web on loopback, with the configuration that unfurld ships."""

import json
import os
import secrets
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from unfurld.errors import OperatorError
from unfurld.metrics.graphite_dashboard import PIPELINE, dashboard_page
from unfurld.ops.local_servers.processes import Service, free_port, running_service

DASHBOARD = "static/unfurld.html"

# In a checkout, .ci/install puts statsd here.
_CHECKOUT_TOOLS = Path(__file__).resolve().parents[2] / ".tools/statsd/node_modules/.bin"
_DEBIAN_STATIC = "/usr/share/graphite-web/static"
_INSTALL_GRAPHITE = "apt-get install graphite-carbon graphite-web"
_INSTALL_COMMANDS = {
    "statsd": "npm install -g statsd",
    "carbon-cache": _INSTALL_GRAPHITE,
    "graphite-manage": _INSTALL_GRAPHITE,
}


def _find_program(name: str) -> str:
    found = shutil.which(name) or shutil.which(name, path=_CHECKOUT_TOOLS)
    if not found:
        raise OperatorError(f"{name} is not on PATH; `{_INSTALL_COMMANDS[name]}` installs it")
    return os.path.abspath(found)


def _check_port_free(option: str, port: int, kind: socket.SocketKind) -> None:
    with socket.socket(type=kind) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, kind == socket.SOCK_STREAM)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError as error:
            raise OperatorError(f"{option}: cannot use {port}: {error.strerror}") from None


def _configure_carbon(folder: Path, line_port: int, query_port: int, flush_seconds: int) -> None:
    settings = {
        **dict.fromkeys(("STORAGE_DIR", "CONF_DIR", "PID_DIR", "LOG_DIR"), folder),
        **dict.fromkeys(("LINE_RECEIVER_INTERFACE", "CACHE_QUERY_INTERFACE"), "127.0.0.1"),
        "LOCAL_DATA_DIR": folder / "whisper",
        "LINE_RECEIVER_PORT": line_port,
        "CACHE_QUERY_PORT": query_port,
        "PICKLE_RECEIVER_PORT": 0,
        "ENABLE_TAGS": False,
        "MAX_CREATES_PER_MINUTE": "inf",
        "WHISPER_SPARSE_CREATE": True,
        "CARBON_METRIC_INTERVAL": 0,
    }
    text = "".join(f"{name} = {value}\n" for name, value in settings.items())
    (folder / "carbon.conf").write_text("[cache]\n" + text.replace("%", "%%"))
    shutil.copyfile(PIPELINE / "storage-aggregation.conf", folder / "storage-aggregation.conf")
    schemas = (PIPELINE / "storage-schemas.conf").read_text()
    (folder / "storage-schemas.conf").write_text(schemas.replace("= 10s:", f"= {flush_seconds}s:"))


def _configure_web(folder: Path, query_port: int) -> None:
    settings = {
        **dict.fromkeys(("STORAGE_DIR", "CONF_DIR", "LOG_DIR"), str(folder)),
        "WHISPER_DIR": str(folder / "whisper"),
        "SECRET_KEY": secrets.token_hex(),
        "ALLOWED_HOSTS": ["127.0.0.1", "localhost"],
        "CARBONLINK_HOSTS": [f"127.0.0.1:{query_port}"],
        "TIME_ZONE": "UTC",
    }
    text = "".join(f"{name} = {value!r}\n" for name, value in settings.items())
    (folder / "web_settings.py").write_text(text)
    # Graphite overwrites STATICFILES_DIRS, so it is extended after Graphite's settings have loaded.
    static = (_DEBIAN_STATIC, str(folder / "static"))
    (folder / "django_settings.py").write_text(
        f"from graphite.settings import *\nSTATICFILES_DIRS += {static!r}\n"
    )


@contextmanager
def running_pipeline(
    folder: Path, web_port: int, statsd_port: int, flush_seconds: int, prefix: str
) -> Iterator[dict[str, Service]]:
    statsd, carbon, manage = map(_find_program, _INSTALL_COMMANDS)
    _check_port_free("--port", web_port, socket.SOCK_STREAM)
    _check_port_free("--statsd-port", statsd_port, socket.SOCK_DGRAM)
    for name in ("whisper", "static"):
        (folder / name).mkdir(exist_ok=True)
    (folder / DASHBOARD).write_text(dashboard_page(f"http://127.0.0.1:{web_port}", prefix))
    line_port, query_port, admin_port = free_port(), free_port(), free_port()
    _configure_carbon(folder, line_port, query_port, flush_seconds)
    _configure_web(folder, query_port)
    overrides = {"port": statsd_port, "mgmt_port": admin_port, "graphitePort": line_port}
    shipped = json.loads((PIPELINE / "statsd.json").read_text())
    (folder / "statsd.json").write_text(
        json.dumps(shipped | overrides | {"flushInterval": flush_seconds * 1000})
    )
    web = {"PYTHONPATH": str(folder), "GRAPHITE_SETTINGS_MODULE": "web_settings"}
    migration = subprocess.run(
        [manage, "migrate", "--run-syncdb"], env=os.environ | web, capture_output=True, text=True
    )
    if migration.returncode:
        raise OperatorError(f"graphite-manage migrate failed:\n{migration.stderr[-2000:]}")
    run_carbon = [carbon, f"--config={folder}/carbon.conf", "--nodaemon", "start"]
    run_web = [manage, "runserver", "--insecure", "--noreload", "--settings=django_settings"]
    run_web.append(f"127.0.0.1:{web_port}")
    preload = json.dumps(str(PIPELINE / "restore_util_log.cjs"), ensure_ascii=False)
    node = {"NODE_OPTIONS": f"--require {preload}"}
    services = {
        "carbon": running_service(run_carbon, line_port, env={"GRAPHITE_ROOT": str(folder)}),
        "graphite-web": running_service(run_web, web_port, health_path="/version", env=web),
        "statsd": running_service([statsd, folder / "statsd.json"], admin_port, env=node),
    }
    with ExitStack() as stack:
        yield {name: stack.enter_context(service) for name, service in services.items()}
