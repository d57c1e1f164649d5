"""The sample site's pictures and its PDF, drawn when first asked for."""

import io
import math
from functools import cache

from PIL import Image, ImageDraw, ImageOps

# The sky from top to horizon, the sun, and the sea from far to near.
_SCENES = {
    "dawn": ("#35507f", "#f9c59a", "#fff3d6", "#5f8fa8", "#12344d"),
    "dusk": ("#2a1a4a", "#f2785c", "#ffd98a", "#7a4a72", "#1b1638"),
    "noon": ("#2f8fd0", "#d5f0f5", "#ffffff", "#3fb5b8", "#0a4f68"),
}
_WAVES = 6
_OVERSAMPLING = 2  # Pillow draws no smooth edges, so draw large and shrink.


@cache
def seascape(scene: str, width: int, height: int, form: str = "JPEG", title: str = "") -> bytes:
    zenith, horizon, sun, far, near = _SCENES[scene]
    wide, high = width * _OVERSAMPLING, height * _OVERSAMPLING
    ramp = Image.linear_gradient("L")
    image = ImageOps.colorize(ramp, zenith, horizon, whitepoint=150).resize((wide, high))
    depths = ImageOps.colorize(ramp, far, near)
    draw = ImageDraw.Draw(image)
    draw.circle((wide * 0.3, high * 0.47), high * 0.14, sun)
    _lighthouse(draw, wide * 0.76, high * 0.6, high * 0.36, near, sun)
    for wave in range(_WAVES):
        level, swell = high * (0.58 + wave * 0.07), high * 0.005 * (wave + 1)
        crest = [
            (x, level + swell * math.sin(x / wide * (34 - wave * 4) + wave * 2))
            for x in range(0, wide + 4, 4)
        ]
        shade = depths.getpixel((0, wave * 255 // (_WAVES - 1)))
        draw.polygon([*crest, (wide, high), (0, high)], shade)
    out = io.BytesIO()
    image.reduce(_OVERSAMPLING).save(out, form, quality=88, title=title or None)
    return out.getvalue()


def _lighthouse(
    draw: ImageDraw.ImageDraw, x: float, ground: float, tall: float, stone: str, lamp: str
) -> None:
    unit, top = tall / 10, ground - tall
    draw.ellipse((x - 6 * unit, ground - 1.4 * unit, x + 7 * unit, ground + 3 * unit), stone)
    foot, neck = 1.2 * unit, 0.7 * unit
    draw.polygon([(x - foot, ground), (x - neck, top), (x + neck, top), (x + foot, ground)], stone)
    draw.rectangle((x - neck * 0.8, top - unit, x + neck * 0.8, top), lamp)
    draw.polygon([(x - unit, top - unit), (x, top - 2 * unit), (x + unit, top - unit)], stone)
