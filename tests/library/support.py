import threading
import time

LOOPBACK = {"allow_network": ["127.0.0.0/8"]}
PROSE = (
    "<p>The tide comes in <b>twice</b> a day, and the harbour master writes down its height.</p>"
    * 6
)


def article(title="Tide tables", head=""):
    return (
        f"<!doctype html><html><head><title>{title}</title>{head}</head>"
        f"<body><article><h1>{title}</h1>{PROSE}</article></body></html>"
    )


def with_image(url):
    return f'<meta property="og:image" content="{url}">'


def numbered_pages(site, count):
    url = site.route(lambda ask: ask.reply(f"<title>Page {ask.path.rpartition('=')[2]}</title>"))
    return [f"{url}?n={number}" for number in range(count)]


def held_page(site):
    """Return the URL of a page, and the event that lets the site answer for it."""
    release = threading.Event()
    return site.route(lambda ask: release.wait(30) and ask.reply(article("Held"))), release


class ConcurrencyMeter:
    """A route that takes a moment to answer, and records how many requests it had at once."""

    def __init__(self):
        self.peak, self._running, self._lock = 0, 0, threading.Lock()

    def __call__(self, ask):
        with self._lock:
            self._running += 1
            self.peak = max(self.peak, self._running)
        time.sleep(0.02)
        with self._lock:
            self._running -= 1
        ask.reply("<title>Busy</title>")
