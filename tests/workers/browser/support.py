import json
import socket
from contextlib import suppress

from tests.support import needs

ALLOWED, FORBIDDEN = "127.0.0.1/32", "127.0.0.2"
DESCRIPTION = "This description was written by a script, some time after the page had loaded."


def browser_config(executable=None, **settings):
    # CI runs as root, where Chromium cannot use its sandbox.
    settings |= {"executable": executable or needs.chromium(), "sandbox": False}
    return "[browser]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in settings.items())


def shell(script, title="React App", head=""):
    """An empty page whose script may use `await`, and calls `draw(title)` to show a card."""
    return f"""<!doctype html><html><head><title>{title}</title>{head}</head><body>
    <div id="root"></div><script>
    const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
    function draw(title) {{
      document.title = title;
      document.head.innerHTML += '<meta name="description" content="{DESCRIPTION}">';
      root.innerHTML = `<h1>${{title}}</h1><p>{DESCRIPTION}</p>`;
    }}
    (async () => {{ {script} }})();
    </script></body></html>"""


class Listener:
    """TCP and UDP sockets on one port of the forbidden address, which note any contact."""

    def __init__(self):
        self._tcp = socket.create_server((FORBIDDEN, 0))
        self.port = self._tcp.getsockname()[1]
        self._udp = socket.socket(type=socket.SOCK_DGRAM)
        self._udp.bind((FORBIDDEN, self.port))
        self.address = f"{FORBIDDEN}:{self.port}"
        self._contacts = set()
        for each in self._tcp, self._udp:
            each.setblocking(False)

    @property
    def contacts(self):
        with suppress(BlockingIOError):
            self._tcp.accept()[0].close()
            self._contacts.add("tcp")
        with suppress(BlockingIOError):
            self._udp.recv(1)
            self._contacts.add("udp")
        return self._contacts

    def close(self):
        self._tcp.close()
        self._udp.close()
