import base64
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from PIL import Image, ImageChops, ImageCms, ImageOps, ImageSequence

from tests.workers.images.samples import (
    BLUE,
    RED,
    SVG,
    decoded,
    encoded,
    halves,
    near,
    noise,
    png_claiming,
)
from unfurld.errors import Cause, Failure
from unfurld.records import Transform
from unfurld.workers.images.transform import transform

pytestmark = pytest.mark.filterwarnings("ignore:::PIL.Image")

FORMS = ["JPEG", "PNG", "GIF", "WEBP", "AVIF", "ICO"]


def shown(data, method="resize", width=100, height=100, max_pixels=50_000_000, **options):
    how = Transform(method=method, width=width, height=height, **options)
    return transform(data, how, max_pixels)


def refusal(data, **options):
    with pytest.raises(Failure) as caught:
        shown(data, **options)
    return caught.value.cause


def animation(form, frames=3):
    first, *rest = (Image.new("RGB", (200, 100), (RED, BLUE)[n % 2]) for n in range(frames))
    return encoded(first, form, save_all=True, append_images=rest, duration=70, loop=0)


@pytest.mark.parametrize("form", FORMS)
def test_with_no_size_the_bytes_are_unchanged_and_typed_by_what_they_are(form):
    data = encoded(halves(64, 64), form)

    for picture in shown(data, "plain", webp=True), shown(data, width=None, height=None):
        assert picture.data == data
        assert picture.content_type == f"image/{form.lower().replace('ico', 'x-icon')}"


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({}, (100, 50)),
        ({"width": None, "height": 20}, (40, 20)),
        ({"width": 800, "height": None}, (400, 200)),
        ({"width": 800, "height": None, "grow": True}, (800, 400)),
        ({"width": 1, "height": 1}, (1, 1)),
        ({"method": "crop", "width": 30, "height": 500}, (30, 500)),
        ({"method": "fill", "width": 30, "height": 500}, (30, 500)),
        ({"method": "crop", "width": 99_999, "height": 2}, (4096, 2)),
    ],
)
def test_each_method_gives_the_promised_size(options, size):
    assert decoded(shown(encoded(halves(), "JPEG"), **options)).size == size


def test_crop_trims_both_sides_equally():
    image = Image.new("RGB", (400, 100), BLUE)
    image.paste(RED, (140, 0, 260, 100))

    assert decoded(shown(encoded(image, "PNG"), "crop", 50, 50)).getcolors() == [(2500, RED)]


def test_fill_centres_the_image_on_the_colour():
    image = decoded(shown(encoded(halves(), "PNG"), "fill", color=(0, 255, 0)))

    assert [image.getpixel((10, y)) for y in (24, 25, 74, 75)] == [
        (0, 255, 0),
        RED,
        RED,
        (0, 255, 0),
    ]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("form", ["JPEG", "PNG"])
def test_a_rotated_photo_comes_out_upright(form, orientation):
    image = halves(800, 400)
    image.paste("white", (0, 0, 400, 200))
    data = encoded(image, form, orientation)
    upright = ImageOps.exif_transpose(decoded(shown(data, "plain")))

    result, wanted = decoded(shown(data, "crop", 60, 80)), ImageOps.fit(upright, (60, 80))

    assert result.size == (60, 80)
    for corner in (5, 5), (55, 5), (5, 75), (55, 75):
        assert near(result.getpixel(corner), wanted.getpixel(corner))


@pytest.mark.parametrize("webp", [False, True])
@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP"])
def test_metadata_is_stripped(form, webp):
    exif = Image.Exif()
    exif[0x013B] = "secret"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    data = encoded(halves(), form, exif=exif, comment="secret", xmp=b"secret", icc_profile=profile)

    picture = shown(data, webp=webp)

    assert b"secret" in data
    assert b"secret" not in picture.data
    assert not decoded(picture).info.get("icc_profile")


@pytest.mark.parametrize("webp", [False, True])
@pytest.mark.parametrize("form", ["PNG", "GIF", "WEBP", "AVIF"])
def test_transparency_is_kept(form, webp):
    image = Image.new("RGBA", (400, 200))
    image.paste(RED, (0, 0, 200, 200))

    picture = shown(encoded(image, form), webp=webp)

    assert picture.content_type == ("image/webp" if webp else "image/png")
    assert near(decoded(picture).getpixel((10, 25)), (*RED, 255))
    assert decoded(picture).getpixel((90, 25))[3] == 0


@pytest.mark.parametrize(
    ("image", "form", "color"),
    [
        (Image.new("CMYK", (200, 200), (0, 255, 255, 0)), "JPEG", (255, 0, 0)),
        (Image.new("I;16", (200, 200), 0x8000), "PNG", (128, 128, 128)),
        (Image.new("L", (200, 200), 90), "JPEG", (90, 90, 90)),
        (Image.new("LA", (200, 200), (90, 255)), "PNG", (90, 90, 90)),
        (Image.new("1", (200, 200), 1), "PNG", (255, 255, 255)),
        (Image.new("RGB", (200, 200), RED).quantize(), "PNG", RED),
    ],
)
@pytest.mark.parametrize("method", ["resize", "fill"])
def test_every_pixel_mode_keeps_its_colour(image, form, color, method):
    assert near(
        decoded(shown(encoded(image, form), method)).convert("RGB").getpixel((50, 50)), color
    )


def test_a_colour_profile_is_applied_before_it_is_dropped():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))

    assert near(
        decoded(shown(encoded(halves(), "PNG", icc_profile=swapped))).getpixel((9, 9)), BLUE
    )
    assert near(decoded(shown(encoded(halves(), "PNG", icc_profile=b"junk"))).getpixel((9, 9)), RED)


def test_a_lower_quality_gives_a_smaller_file():
    data = encoded(noise(), "JPEG")

    assert (
        len(shown(data, quality=20).data)
        < len(shown(data).data)
        < len(shown(data, quality=95).data)
    )


@pytest.mark.parametrize("webp", [False, True])
@pytest.mark.parametrize("form", ["GIF", "WEBP", "PNG"])
def test_an_animation_keeps_moving(form, webp):
    result = decoded(shown(animation(form), webp=webp))

    frames = [frame.convert("RGB") for frame in ImageSequence.Iterator(result)]

    assert (result.size, result.info["duration"], result.info["loop"]) == ((100, 50), 70, 0)
    for frame, color in zip(frames, (RED, BLUE, RED), strict=True):
        assert near(frame.getpixel((50, 25)), color)


def test_an_animation_over_the_budget_gives_its_first_frame():
    result = decoded(shown(animation("GIF", 9), max_pixels=100_000))

    assert (result.format, result.getpixel((5, 5))) == ("PNG", RED)


@pytest.mark.parametrize("width", [50, 120])
@pytest.mark.parametrize(
    "options", [{"subsampling": 0}, {"subsampling": 1}, {}, {"restart_marker_blocks": 3}]
)
def test_a_progressive_jpeg_gives_the_same_pixels_as_a_baseline_one(options, width):
    image = noise(61, 45).resize((483, 357))
    both = (encoded(image, "JPEG", progressive=flag, **options) for flag in (False, True))

    baseline, progressive = (decoded(shown(data, width=width)) for data in both)

    assert ImageChops.difference(baseline, progressive).getbbox() is None


def test_a_jpeg_of_countless_scans_is_refused():
    data = encoded(halves(), "JPEG", progressive=True)

    assert (
        refusal(data[:-2] + data[data.rindex(b"\xff\xda") : -2] * 500 + data[-2:])
        == Cause.NOT_AN_IMAGE
    )


@pytest.mark.parametrize("size", [(7072, 7072), (60_000, 60_000), (1, 40_000_000)])
def test_too_many_pixels_are_refused_before_decoding(size):
    assert refusal(png_claiming(*size)) == Cause.TOO_LARGE


def test_an_icon_cannot_hide_a_huge_image():
    inner = png_claiming(9000, 9000)
    icon = struct.pack("<3H4B2H2I", 0, 1, 1, 16, 16, 0, 0, 1, 32, len(inner), 22) + inner

    assert refusal(icon) == Cause.TOO_LARGE


@pytest.mark.parametrize("form", FORMS)
def test_an_image_that_is_cut_short_is_refused(form):
    data = encoded(noise(128, 128), form)

    assert refusal(data[: len(data) // 2]) == Cause.NOT_AN_IMAGE


@pytest.mark.parametrize("method", ["plain", "resize"])
@pytest.mark.parametrize(
    "data", [b"", b"<html><script>", b"GIF89a<script>", encoded(halves(9, 9), "PPM")]
)
def test_what_is_no_image_is_refused(data, method):
    assert refusal(data, method=method) == Cause.NOT_AN_IMAGE


@pytest.mark.parametrize(("method", "size"), [("plain", ("400", "200")), ("crop", ("100", "100"))])
def test_an_svg_is_only_ever_shown_inside_an_image_element(method, size):
    hostile = SVG % (b'width="400" height="200" onload="alert(1)"', b"<script>alert(1)</script>")

    picture = shown(hostile, method)

    root = etree.fromstring(picture.data)
    assert (picture.content_type, root.get("width"), root.get("height")) == ("image/svg+xml", *size)
    assert [etree.QName(element).localname for element in root.iter()] == ["svg", "rect", "image"]
    assert b"alert" not in picture.data
    assert base64.b64decode(root[1].get("href").partition(",")[2]) == hostile


SMALL = [encoded(noise(32, 32), form) for form in FORMS] + [animation("GIF")]


@given(st.sampled_from(SMALL), st.integers(0, 700), st.binary(min_size=1, max_size=4))
def test_a_damaged_image_gives_a_picture_or_a_clear_refusal(data, at, junk):
    try:
        picture = shown(data[:at] + junk + data[at + len(junk) :], "crop", 9, 7, 100_000)
    except Failure as failure:
        assert failure.cause in (Cause.NOT_AN_IMAGE, Cause.TOO_LARGE)
    else:
        assert decoded(picture).size == (9, 7)
