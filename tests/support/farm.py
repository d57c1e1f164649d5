"""A real farm, started as a user would start it."""

import http.client
import json
import os
import signal
import subprocess
import sys
from contextlib import closing, suppress
from typing import NamedTuple
from urllib.parse import urlencode

from tests.support.waiting import wait_until
from unfurld.ops.local_servers.processes import free_port

UNFURLD = [sys.executable, "-m", "unfurld"]


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Farm:
    def __init__(
        self, folder, *flags, config="", frontends=1, workers=1, allow="127.0.0.0/8", env=None
    ):
        folder.mkdir(exist_ok=True)
        self.port = free_port()
        self.base = f"http://127.0.0.1:{self.port}"
        self.state_dir = folder / "state"
        self.config = folder / "unfurld.toml"
        self.config.write_text(config)
        self.log = folder / "farm.log"
        self.env = os.environ | {"UNFURLD_STATE_DIR": str(self.state_dir)} | (env or {})
        self.flags = [
            *("--port", str(self.port), "--config", str(self.config)),
            *("--frontends", str(frontends), "--workers", str(workers)),
            *(("--allow-network", allow) if allow else ()),
            *flags,
        ]
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*UNFURLD, "serve", *self.flags],
                env=self.env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            wait_until(self._healthy, 60, "the farm to be healthy")
        except BaseException:
            self.stop()
            raise

    def _healthy(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(OSError):
            return self.get("/health").status == 200
        return False

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(20)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            raise

    def request(self, method, path, headers=None, **arguments):
        target = f"{path}?{urlencode(arguments, doseq=True)}" if arguments else path
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=40)) as connection:
            connection.request(method, target, headers=headers or {})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def get(self, path, headers=None, **arguments):
        return self.request("GET", path, headers, **arguments)

    def oembed(self, url, **arguments):
        return self.get("/1/oembed", url=url, **arguments).json

    def extract(self, url, **arguments):
        return self.get("/1/extract", url=url, **arguments).json

    def command(self, *words, check=True):
        """Run an `unfurld` command against this farm."""
        done = subprocess.run([*UNFURLD, *words], env=self.env, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done

    def status(self):
        return json.loads(self.command("status", "--json").stdout)

    def pids(self, role):
        """`role` is "frontends" or "workers"."""
        return [member["pid"] for member in self.status()[role]]
