import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.workers.images.samples import SVG, encoded, halves, noise, png_claiming
from unfurld.workers.images.measure import measure

SAMPLES = {
    "jpeg": encoded(noise(), "JPEG"),
    "progressive": encoded(noise(), "JPEG", progressive=True),
    "png": encoded(noise(), "PNG"),
    "gif": encoded(noise(), "GIF"),
    "webp": encoded(noise(), "WEBP"),
    "lossless": encoded(noise(), "WEBP", lossless=True, method=0),
    "extended": encoded(noise(), "WEBP", xmp=b"<x/>"),
    "avif": encoded(noise(), "AVIF", speed=10),
    "svg": SVG % (b'width="400" height="300"', b"<g/>" * 500),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_first_kilobyte_gives_the_size_and_fewer_bytes_never_give_a_wrong_one(name):
    assert measure(SAMPLES[name][:1024]) == (400, 300)
    assert {measure(SAMPLES[name][:length]) for length in range(1024)} == {None, (400, 300)}


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "AVIF"])
@pytest.mark.parametrize(("orientation", "size"), [(3, (40, 20)), (5, (20, 40)), (6, (20, 40))])
def test_a_rotated_image_has_the_size_at_which_it_is_shown(form, orientation, size):
    data = encoded(halves(40, 20), form, orientation)

    assert {measure(data[:length]) for length in range(len(data) + 1)} == {None, size}


def test_an_icon_is_as_large_as_its_largest_image():
    assert measure(encoded(halves(256, 256), "ICO")[:200]) == (256, 256)


@pytest.mark.parametrize(
    ("attributes", "size"),
    [
        (b"width='120px' height='60.2'", (120, 60)),
        (b'viewBox="-5,-5, 640 480"', (640, 480)),
        (b'width="100%" height="100%" viewBox="0 0 64 32"', (64, 32)),
        (b'height="100" viewBox="0 0 64 32" stroke-width="3"', (200, 100)),
        (b'width="1in" height="72pt" title="a > b"', (96, 96)),
        (b"", (300, 150)),
        (b'width="1e999" height="5"', None),
    ],
)
def test_an_svg_is_sized_by_its_lengths_or_its_view_box(attributes, size):
    prologue = b'\xef\xbb\xbf<?xml version="1.0"?>\n<!-- <b> --><!DOCTYPE svg [<!ENTITY a "b">]>'

    assert measure(prologue + SVG % (attributes, b"")) == size


def test_a_huge_image_is_measured_since_nothing_is_decoded():
    assert measure(png_claiming(60_000, 60_000)) == (60_000, 60_000)


def test_damaged_exif_costs_only_the_rotation():
    assert measure(encoded(halves(), "JPEG", exif=b"Exif\0\0nonsense")) == (400, 200)


def test_a_header_of_countless_parts_is_given_up_on():
    jpeg = SAMPLES["jpeg"]

    assert measure(jpeg[:2] + b"\xff\xfe\0\2" * 100_000 + jpeg[2:]) is None


@pytest.mark.parametrize("data", [b"<html><svg>", encoded(halves(), "TIFF"), b"%!PS-Adobe-3.0"])
def test_other_formats_are_no_image(data):
    assert measure(data) is None


@given(st.sampled_from(sorted(SAMPLES)), st.integers(0, 400), st.binary(min_size=1, max_size=8))
def test_a_damaged_header_gives_a_real_size_or_none(name, at, junk):
    data = SAMPLES[name]

    size = measure(data[:at] + junk + data[at + len(junk) : 1024])

    assert size is None or min(size) > 0
