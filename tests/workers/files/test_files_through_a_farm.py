import pytest

from tests.workers.files.samples import ATOM, JSON_FEED, RSS, mp4, pdf
from tests.workers.images.samples import RED, SVG, encoded, halves, near

UNTYPED = "application/octet-stream"


@pytest.mark.parametrize("form", ["JPEG", "PNG", "GIF", "WEBP", "AVIF", "ICO", "SVG"])
def test_an_image_is_a_photo_whatever_its_content_type(farm, site, form):
    is_svg = form == "SVG"
    body = SVG % (b'viewBox="0 0 64 32"', b"") if is_svg else encoded(halves(64, 32), form)
    size = (32, 16) if form == "ICO" else (64, 32)
    url = site.file(body, UNTYPED)

    reply = farm.oembed(url)

    assert (reply["type"], reply["url"], reply["width"], reply["height"]) == ("photo", url, *size)


def test_an_extracted_photo_is_upright_and_has_colours_and_entropy(farm, site):
    photo = halves()
    photo.paste(RED, (0, 0, 300, 200))

    (image,) = farm.extract(site.file(encoded(photo, "JPEG", 6), "image/jpeg"))["images"]

    assert (image["width"], image["height"]) == (200, 400)
    assert near(image["colors"][0]["color"], RED)
    assert 0.5 < image["entropy"] < 2


def test_a_video_gets_a_player_without_being_downloaded(farm, site):
    def never_ending(exchange):
        exchange.start(headers={"Content-Type": UNTYPED, "Content-Length": str(10**10)})
        exchange.wfile.write(mp4().ljust(4096, b"\0"))
        site.closing.wait()

    reply = farm.oembed(site.route(never_ending), maxwidth=480)

    assert (reply["type"], reply["width"], reply["height"]) == ("video", 480, 270)
    assert 'width="480" height="270"' in reply["html"]


def test_a_pdf_gives_its_title_and_author_and_a_broken_one_its_name(farm, site):
    body = pdf(Title="Tide tables", Author="Ann Lee")

    whole = farm.oembed(site.file(body, UNTYPED))
    broken = farm.oembed(site.file(body[:60], "application/pdf", "/files/Tides%202.pdf"))

    assert (whole["type"], whole["title"], whole["author_name"]) == (
        "link",
        "Tide tables",
        "Ann Lee",
    )
    assert (broken["type"], broken["title"]) == ("link", "Tides 2.pdf")


@pytest.mark.parametrize(
    ("body", "kind"), [(RSS, "rss"), (ATOM, "atom"), (JSON_FEED, "json")], ids=range(3)
)
def test_a_feed_served_as_a_page_is_still_a_feed(farm, site, body, kind):
    reply = farm.extract(site.page(body))

    assert (reply["type"], reply["title"]) == (kind, "Café notes")
    assert [entry["title"] for entry in reply["entries"]] == ["Slugs again"]


def test_plain_text_is_described_by_its_start(farm, site):
    reply = farm.extract(site.file("High water\n<at> noon.", "text/plain"))

    assert (reply["type"], reply["description"]) == ("text", "High water <at> noon.")
