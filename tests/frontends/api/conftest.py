import json
import secrets
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.farm import Farm
from tests.support.servers import own_server, redis_cluster, redis_server  # noqa: F401
from tests.support.site import Site

ONLY_LOOPBACK = '[fetch]\nallow_hosts = ["127.0.0.1"]\n'
PUBLIC, FRAMES = "https://embeds.example", "https://frames.example"
ADDRESSES = f'public_url = "{PUBLIC}"\nframe_url = "{FRAMES}"\n'
PLAYER = '<iframe src="https://player.example/1?a=1&amp;b=2" width="1280" height="720"></iframe>'


class Provider(Site):
    """An origin that is also an oEmbed provider, for the URLs under /embed/."""

    def __init__(self):
        super().__init__()
        self.replies = {}
        self.route(self._answer, "/oembed")
        self.config = (
            f'[[embeds.providers]]\nname = "Tube"\nendpoint = "{self.base}/oembed"\n'
            f'schemes = ["{self.base}/embed/*"]\n'
        )

    def embed(self, **fields):
        url = self.page("<title>A film</title>", f"/embed/{secrets.token_hex(6)}")
        film = {"type": "video", "html": PLAYER, "width": 1280, "height": 720}
        self.replies[url] = {"version": "1.0", "title": "A film"} | film | fields
        return url

    def _answer(self, exchange):
        (url,) = parse_qs(urlsplit(exchange.path).query)["url"]
        reply = self.replies.get(url)
        headers = {"Content-Type": "application/json"}
        exchange.reply(json.dumps(reply), 200 if reply else 404, headers)


@pytest.fixture(scope="package")
def origin():
    provider = Provider()
    yield provider
    provider.close()


@pytest.fixture(scope="package")
def api(origin, tmp_path_factory):
    """A farm with no keys, a provider, and addresses for images and frames."""
    config = f"{ONLY_LOOPBACK}[api]\n{ADDRESSES}{origin.config}"
    farm = Farm(tmp_path_factory.mktemp("api"), config=config)
    yield farm
    farm.stop()


@pytest.fixture(scope="package")
def keyed(origin, tmp_path_factory):
    config = f"""{ONLY_LOOPBACK}
        [log]
        access = true
        [api]
        {ADDRESSES}
        trusted_proxies = ["127.0.0.1/32"]
        sample_urls = ["{origin.embed()}", "{origin.image()}", "{origin.page(article(origin))}"]
        keys = [
            {{name = "plain", key = "s3cret"}},
            {{name = "blog", key = "for-blog", referrers = ["*.blog.example"]}},
            {{name = "office", key = "for-office", addresses = ["192.0.2.*", "2001:db8::/32"]}},
            {{name = "slow", key = "for-slow", urls_per_second = 0.001, burst_urls = 10}},
            {{name = "batch", key = "for-batch", urls_per_second = 0.001, burst_urls = 5}},
            {{name = "narrow", key = "a/b c+d", defaults = {{maxwidth = 320, autoplay = true}}}},
            {{name = "cards", key = "for-cards", defaults = {{card = true}}}},
            {{name = "german", key = "for-german", defaults = {{lang = "de"}}}},
        ]
        {origin.config}"""
    farm = Farm(tmp_path_factory.mktemp("keyed"), config=config, frontends=2)
    yield farm
    farm.stop()


def card(title="Tide tables", description="When the sea comes in.", more=""):
    return (
        f'<html lang="en"><head><meta property="og:title" content="{title}">'
        f'<meta property="og:description" content="{description}">{more}</head><body></body></html>'
    )


def article(site):
    paragraph = "<p>The tide turns twice a day, and the harbour master writes down each turn. " * 3
    return (
        '<html lang="en"><head><title>Tide tables</title>'
        f'<meta property="og:image" content="{site.image()}">'
        '<meta property="og:type" content="article"><meta name="author" content="Ada Marsh">'
        '<meta property="article:published_time" content="2012-08-24T00:00:00-04:00">'
        f'<link rel="icon" href="{site.image(32, 32, "PNG")}"></head>'
        f"<body><article><h1>Tide tables</h1>{paragraph * 6}</article></body></html>"
    )


def repeated(farm, path, headers=None, **arguments):
    """Ask often enough that each frontend answers from its render cache and its reply cache."""
    replies = [farm.get(path, headers, **arguments) for _ in range(8)]
    assert len({reply.body for reply in replies}) == 1
    return replies[-1]


def target_of(url):
    """The path and query of a URL that the farm wrote."""
    return "/" + url.split("/", 3)[3]
