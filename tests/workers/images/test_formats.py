"""Converts between formats, including those that browsers cannot show."""

import io
from importlib.util import find_spec

import pytest
from PIL import Image

from tests.support.needs import missing
from tests.support.site import picture
from unfurld.records import Transform
from unfurld.workers.files.sniff import sniff
from unfurld.workers.images.measure import measure
from unfurld.workers.images.transform import transform


def converted(data, **options):
    result = transform(data, Transform(**options), 50_000_000)
    return result.content_type, Image.open(io.BytesIO(result.data))


@pytest.mark.parametrize("form", ["TIFF", "HEIF"])
@pytest.mark.parametrize(
    ("options", "size"), [({}, (300, 200)), ({"method": "resize", "width": 150}, (150, 100))]
)
def test_a_format_that_browsers_cannot_show_becomes_a_jpeg(form, options, size):
    if form == "HEIF":
        if not find_spec("pillow_heif"):
            missing("pillow-heif")
        __import__("pillow_heif").register_heif_opener()
    data = picture(300, 200, form)

    content_type, image = converted(data, **options)

    assert (sniff("", data), content_type, image.size) == ("link", "image/jpeg", size)


def test_a_rotated_tiff_of_several_pages_gives_its_first_page_upright():
    out, exif, page = io.BytesIO(), Image.Exif(), Image.new("RGB", (300, 200))
    exif[0x112] = 6
    page.save(out, "TIFF", exif=exif, save_all=True, append_images=[page], compression="tiff_lzw")

    content_type, image = converted(out.getvalue(), method="resize", width=100)

    assert (content_type, image.size) == ("image/jpeg", (100, 150))


def test_a_bmp_is_an_image_like_any_other():
    data = picture(300, 200, "BMP")

    assert (sniff("", data), measure(data[:100])) == ("image", (300, 200))
    assert converted(data, method="crop", width=50, height=50)[1].size == (50, 50)
    assert sniff("text/plain", b"BMW sells more cars than ever before.") == "text"


@pytest.mark.parametrize("name", ["jpeg", "png", "webp", "avif"])
@pytest.mark.parametrize("method", ["plain", "resize"])
def test_the_format_that_is_asked_for_wins(name, method):
    out = io.BytesIO()
    Image.new("RGBA", (300, 200), (0, 0, 0, 0)).save(out, "PNG")

    content_type, image = converted(out.getvalue(), method=method, width=30, format=name, webp=True)

    assert (content_type, image.format.lower()) == (f"image/{name}", name)
    assert image.size == ((300, 200) if method == "plain" else (30, 20))
    pixel = image.convert("RGBA").getpixel((5, 5))
    assert pixel == (255, 255, 255, 255) if name == "jpeg" else pixel[3] == 0
