import asyncio
import http.client
import json
import secrets
import time
from urllib.parse import urlencode

from unfurld.runtime import control
from unfurld.runtime.rundir import RunDir

KEYS = "alice", "bob", "carol", "dave"


def config(keys=False, more="", **watch):
    lines = [f"{name} = {json.dumps(value)}" for name, value in watch.items()]
    tables = [f'[[api.keys]]\nname = "{key}-app"\nkey = "{key}"' for key in KEYS if keys]
    quick = "[cache]\nforce_interval_seconds = 0\n[watch]\nmin_interval_seconds = 1"
    return "\n".join([more, quick, *lines, *tables])


def statuses(farm, role):
    """Read the control sockets directly, because `unfurld status` is too slow to poll."""
    rundir, found = RunDir(farm.state_dir), []
    for pid in rundir.pids(role):
        try:
            found.append(asyncio.run(control.ask(rundir.path(role, pid, "control"), "status")))
        except control.Unreachable:
            continue
    return found


async def claim_due(store, slots, limit, until):
    return await store.claim([page.url for page in await store.due(slots, limit)], until)


class Page:
    """A page that a test edits. It has an ETag, and honours it."""

    def __init__(self, site):
        self.title, self.description, self.status, self.headers = "First", "As it was.", 200, {}
        self.not_modified = 0
        self.url = site.route(self._serve)

    def _serve(self, exchange):
        body = f'<title>{self.title}</title><meta name="description" content="{self.description}">'
        tag = f'"{hash(body)}"'
        if self.status == 200 and exchange.headers["If-None-Match"] == tag:
            self.not_modified += 1
            exchange.reply("", 304)
        else:
            exchange.reply(body, self.status, {"ETag": tag} | self.headers)

    def edit(self):
        self.title = f"Edition {secrets.token_hex(4)}"
        return self.title


class Events:
    """A client of /1/live. Its constructor reads up to the `ready` event."""

    def __init__(self, farm, urls, arguments):
        arguments = {"urls": urls, "interval": 3600} | arguments
        connection = http.client.HTTPConnection("127.0.0.1", farm.port, timeout=40)
        connection.request("GET", f"/1/live?{urlencode(arguments, doseq=True)}")
        self.response = connection.getresponse()
        assert self.response.status == 200, self.response.read()
        self.first = []
        while (event := self.next())[0] != "ready":
            self.first.append(event)
        self.ready = event[1]

    def next(self):
        """None at the end of the stream."""
        fields, deadline = {}, time.monotonic() + 30
        while line := self.response.readline():
            assert time.monotonic() < deadline, "no event arrived in time"
            name, _, value = line.decode().rstrip("\n").partition(": ")
            fields[name] = value
            if line == b"\n" and "event" in fields:
                return fields["event"], json.loads(fields["data"])
        return None

    def next_title(self):
        name, data = self.next()
        assert name == "changed", data
        return data["fields"]["title"]

    @property
    def title(self):
        ((name, data),) = self.first
        assert name == "added", data
        return data["fields"]["title"]

    def close(self):
        self.response.close()


class Streams:
    def __init__(self):
        self.streams = []

    def open(self, farm, *urls, **arguments):
        self.streams.append(Events(farm, urls, arguments))
        return self.streams[-1]

    def close(self):
        for stream in self.streams:
            stream.close()
