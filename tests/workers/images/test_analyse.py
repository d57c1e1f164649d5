from itertools import product

import pytest
from PIL import Image

from tests.workers.images.samples import BLUE, RED, SVG, encoded, halves, near, noise, png_claiming
from unfurld.workers.images.analyse import analyse

PIXELS = 1_000_000


@pytest.mark.parametrize("form", ["JPEG", "PNG", "GIF", "WEBP", "AVIF", "ICO"])
def test_colours_come_commonest_first(form):
    image = halves(256, 256)
    image.paste(RED, (0, 0, 192, 256))

    colors, _ = analyse(encoded(image, form), PIXELS)

    assert near(colors[0].color, RED)
    assert near(colors[1].color, BLUE)
    assert [color.weight for color in colors[:2]] == pytest.approx([0.75, 0.25], abs=0.04)


def test_entropy_rises_from_a_flat_colour_to_a_logo_to_a_photo():
    images = Image.new("RGB", (9, 9)), halves(), noise()

    flat, logo, photo = (analyse(encoded(image, "PNG"), PIXELS)[1] for image in images)

    assert (flat, logo) == (0, 1)
    assert 5 < photo <= 8


def test_five_colours_at_most_are_given_each_with_its_true_share():
    image = Image.new("RGB", (8, 1))
    image.putdata(list(product((0, 255), repeat=3)))

    colors, _ = analyse(encoded(image, "PNG"), PIXELS)

    assert [color.weight for color in colors] == [0.125] * 5


def test_what_is_transparent_has_no_colour():
    image = Image.new("RGBA", (64, 64), (0, 255, 0, 0))
    assert analyse(encoded(image, "PNG"), PIXELS) == ([], 0)

    image.paste(RED, (0, 0, 8, 8))
    (only,), entropy = analyse(encoded(image, "PNG"), PIXELS)

    assert (only.color, only.weight, entropy) == (RED, 1, 0)


@pytest.mark.parametrize(
    "data",
    [b"", SVG % (b"", b""), png_claiming(2000, 2000), encoded(noise(), "JPEG")[:3000]],
    ids=["empty", "svg", "too large", "cut short"],
)
def test_what_cannot_be_decoded_has_no_analysis(data):
    assert analyse(data, PIXELS) is None
