"""Pages, feeds and images from servers that need something more than a plain request."""

from compression import zstd

import pytest

from tests.support.site import picture
from tests.workers.files.samples import RSS


def protected_image(site, origin):
    def reply(exchange):
        if exchange.headers.get("Referer") == f"{origin}/":
            exchange.reply(picture(), headers={"Content-Type": "image/jpeg"})
        else:
            exchange.reply("No hotlinking", 403)

    return site.route(reply)


def test_an_image_is_sent_its_pages_origin_as_the_referer(farm, site, start_site):
    image = protected_image(start_site(), site.base)
    url = site.page(f'<title>Tides</title><meta property="og:image" content="{image}">')

    assert farm.oembed(url)["thumbnail_url"] == image
    assert farm.extract(url)["images"][0]["colors"]


def test_an_image_without_a_page_is_sent_its_own_origin(farm, site):
    assert farm.get("/1/display", url=protected_image(site, site.base)).status == 200


def test_a_feed_behind_long_warnings_is_read(farm, site):
    warnings = "<br /><b>Deprecated</b>: an old call in <b>feed.php</b> on line 9<br />" * 100

    assert farm.extract(site.page(warnings + RSS))["entries"][0]["title"] == "Slugs again"


@pytest.mark.parametrize("padding", [0, 300_000])
def test_a_page_in_zstd_frames_is_read(farm, site, padding):
    parts = f"<script>{' ' * padding}</script><title>Ti", "des</title>"
    body = b"".join(zstd.compress(part.encode()) for part in parts)

    assert farm.oembed(site.page(body, headers={"Content-Encoding": "zstd"}))["title"] == "Tides"
