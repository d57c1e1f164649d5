import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageChops, ImageStat

from tests.workers.images.samples import RED, near, noise
from unfurld.workers.images.resample import resample

sides = st.integers(1, 80)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "CMYK"])
@pytest.mark.parametrize("size", [(40, 30), (150, 100), (500, 400)])
@pytest.mark.parametrize("box", [(0, 0, 400, 300), (40, 30, 360, 270)])
def test_the_result_is_close_to_pillows_lanczos(mode, size, box):
    image = noise(40, 30).resize((400, 300)).convert(mode)

    wanted = image.resize(size, Image.Resampling.LANCZOS, box)

    assert max(ImageStat.Stat(ImageChops.difference(resample(image, box, size), wanted)).rms) < 2


def test_a_transparent_colour_does_not_bleed_into_an_edge():
    image = Image.new("RGBA", (90, 90), (0, 255, 0, 0))
    image.paste(RED, (0, 0, 46, 90))

    edge = resample(image, (0, 0, 90, 90), (30, 30)).getpixel((15, 15))

    assert near(edge, RED)
    assert 0 < edge[3] < 255


@given(sides, sides, sides, sides, st.floats(0, 0.49))
def test_any_box_of_a_flat_image_stays_flat(width, height, new_width, new_height, margin):
    box = width * margin, height * margin, width * (1 - margin), height * (1 - margin)

    result = resample(Image.new("RGB", (width, height), RED), box, (new_width, new_height))

    assert result.getcolors() == [(new_width * new_height, RED)]
