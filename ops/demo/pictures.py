"""Draws the sample site's images and its PDF, so that no binary files need to be shipped."""

import io
import math
from functools import cache

from PIL import Image, ImageDraw, ImageOps

# The colours are those of the upper sky, the horizon, the sun, the far sea and the near sea.
_SCENES = {
    "dawn": ("#35507f", "#f9c59a", "#fff3d6", "#5f8fa8", "#12344d"),
    "dusk": ("#2a1a4a", "#f2785c", "#ffd98a", "#7a4a72", "#1b1638"),
    "noon": ("#2f8fd0", "#d5f0f5", "#ffffff", "#3fb5b8", "#0a4f68"),
}
_WAVES = 6
_OVERSAMPLING = 2  # Pillow does not anti-alias shapes, so they are drawn large and scaled down.


@cache
def seascape(scene: str, width: int, height: int, kind: str = "JPEG", title: str = "") -> bytes:
    zenith, horizon, sun, far, near = _SCENES[scene]
    w, h = width * _OVERSAMPLING, height * _OVERSAMPLING
    gradient = Image.linear_gradient("L")
    image = ImageOps.colorize(gradient, zenith, horizon, whitepoint=150).resize((w, h))
    sea_colours = ImageOps.colorize(gradient, far, near)
    draw = ImageDraw.Draw(image)
    draw.circle((w * 0.3, h * 0.47), h * 0.14, sun)
    _lighthouse(draw, w * 0.76, h * 0.6, h * 0.36, near, sun)
    for wave in range(_WAVES):
        level, swell = h * (0.58 + wave * 0.07), h * 0.005 * (wave + 1)
        crest = [
            (x, level + swell * math.sin(x / w * (34 - wave * 4) + wave * 2))
            for x in range(0, w + 4, 4)
        ]
        shade = sea_colours.getpixel((0, wave * 255 // (_WAVES - 1)))
        draw.polygon([*crest, (w, h), (0, h)], shade)
    out = io.BytesIO()
    image.reduce(_OVERSAMPLING).save(out, kind, quality=88, title=title or None)
    return out.getvalue()


def _lighthouse(
    draw: ImageDraw.ImageDraw, x: float, ground: float, height: float, stone: str, lamp: str
) -> None:
    unit, top = height / 10, ground - height
    draw.ellipse((x - 6 * unit, ground - 1.4 * unit, x + 7 * unit, ground + 3 * unit), stone)
    foot, neck = 1.2 * unit, 0.7 * unit
    draw.polygon([(x - foot, ground), (x - neck, top), (x + neck, top), (x + foot, ground)], stone)
    draw.rectangle((x - neck * 0.8, top - unit, x + neck * 0.8, top), lamp)
    draw.polygon([(x - unit, top - unit), (x, top - 2 * unit), (x + unit, top - unit)], stone)
