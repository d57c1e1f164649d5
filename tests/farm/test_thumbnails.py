"""A thumbnail that reaches a reader exists, has its true size, and is at a public address."""

import threading

import pytest

from tests.support.farm import Farm
from tests.support.site import picture

TITLED = '<title>Tide tables</title><meta name="description" content="High water is at noon.">'


def declared(url, width=640, height=480):
    size = f'<meta property="og:image:width" content="{width}">'
    size += f'<meta property="og:image:height" content="{height}">'
    return f'<meta property="og:image" content="{url}">{size if width else ""}'


def thumbnail(reply):
    return tuple(reply.get(f"thumbnail_{name}") for name in ("url", "width", "height"))


@pytest.fixture(scope="module")
def unverified(tmp_path_factory):
    config = "embeds.verify_images = false"
    farm = Farm(tmp_path_factory.mktemp("farm"), config=config, allow="127.0.0.2/32")
    yield farm
    farm.stop()


def test_a_declared_size_is_corrected(farm, site):
    image = site.image(800, 420)

    assert thumbnail(farm.oembed(site.page(TITLED + declared(image)))) == (image, 800, 420)


@pytest.mark.parametrize("fault", ["missing", "a page", "a pixel", "forbidden address"])
def test_a_bad_image_gives_way_to_the_next(start_farm, start_site, fault):
    farm, site = start_farm(allow="127.0.0.2/32"), start_site("127.0.0.2")
    bad = {
        "missing": site.page(status=404),
        "a page": site.page(TITLED),
        "a pixel": site.image(1, 1),
        "forbidden address": start_site().image(),
    }[fault]
    good = site.image()

    reply = farm.oembed(site.page(TITLED + declared(bad) + declared(good)))

    assert thumbnail(reply) == (good, 800, 420)


def test_an_image_that_is_only_slow_keeps_its_declared_size(start_farm, site):
    farm = start_farm(config="fetch.extra_seconds = 0.3")
    slow = site.route(lambda _: site.closing.wait())

    assert thumbnail(farm.oembed(site.page(TITLED + declared(slow)))) == (slow, 640, 480)


@pytest.mark.parametrize("is_dead", [False, True])
def test_the_image_after_a_slow_one_is_still_probed(start_farm, site, is_dead):
    farm = start_farm(config="fetch.extra_seconds = 5")
    slow = site.route(lambda _: site.closing.wait())
    second = site.page(status=404) if is_dead else site.image()

    reply = farm.oembed(site.page(TITLED + declared(slow, None, None) + declared(second)))

    assert thumbnail(reply) == ((None, None, None) if is_dead else (second, 800, 420))


def test_an_image_that_there_was_no_time_to_probe_is_not_used(start_farm, site):
    farm = start_farm(config="fetch.extra_seconds = 0.3")
    slow = [declared(site.route(lambda _: site.closing.wait()), None, None) for _ in range(2)]

    reply = farm.oembed(site.page(TITLED + "".join(slow) + declared(site.page(status=404))))

    assert thumbnail(reply) == (None, None, None)


@pytest.mark.parametrize("sent_first", ["<body>", ""], ids=["whole head", "part of the head"])
def test_the_probe_starts_while_the_page_is_still_arriving(farm, site, sent_first):
    probed = threading.Event()
    image = site.route(lambda it: probed.set() or it.reply(picture()))

    def serve(exchange):
        exchange.start(headers={"Connection": "close"})
        exchange.wfile.write(f"<head>{declared(image)}{sent_first}{' ' * 2000}".encode())
        exchange.wfile.write(TITLED.encode() if probed.wait(5) else b"<title>Late</title>")

    reply = farm.oembed(site.route(serve))

    assert (reply["title"], thumbnail(reply), site.hits(image)) == (
        "Tide tables",
        (image, 800, 420),
        1,
    )


def test_an_article_fetches_each_of_its_images_once(farm, site):
    lead, other = site.image(), site.image(600, 400)
    text = "<p>" + "High water is at noon on most days. " * 30

    reply = farm.extract(site.page(f'{TITLED}{declared(lead)}<article><img src="{other}">{text}'))

    assert [(image["url"], bool(image["colors"])) for image in reply["images"]] == [
        (lead, True),
        (other, True),
    ]
    assert (site.hits(lead), site.hits(other)) == (1, 1)


@pytest.mark.parametrize("size", [(640, 480), (None, None)])
def test_without_verification_a_card_fetches_no_image(unverified, start_site, size):
    site = start_site("127.0.0.2")
    image = site.image()
    url = site.page(TITLED + declared("http://localhost/a.jpg") + declared(image, *size))

    assert (thumbnail(unverified.oembed(url)), site.hits(image)) == ((image, *size), 0)
    assert unverified.extract(url)["images"][0]["width"] == (size[0] or 800)
