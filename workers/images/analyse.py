"""An image's main colours, and how busy it is."""

from collections import Counter
from math import dist

from PIL import Image

from unfurld.errors import Failure
from unfurld.records import Color
from unfurld.workers.images.decode import draft, in_srgb, opened, smooth

_SAMPLE_SIDE = 64
_SHADES = 128  # With too few, Pillow counts the pixels that fit none under the first.
_CLOSE = 48
_COLORS = 5
_LEAST_WEIGHT = 0.01


def analyse(data: bytes, max_pixels: int) -> tuple[list[Color], float] | None:
    """Colours, heaviest first, and the entropy of brightness in bits: 0 if flat, 8 at most."""
    try:
        with opened(data, max_pixels) as image:
            draft(image, data, (_SAMPLE_SIDE, _SAMPLE_SIDE))
            size = min(image.width, _SAMPLE_SIDE), min(image.height, _SAMPLE_SIDE)
            # Picking pixels, where blending would invent colours along every edge.
            sample = smooth(image.resize(size, Image.Resampling.NEAREST))
            sample = in_srgb(sample, image.info.get("icc_profile")).convert("RGBA")
    except Failure:
        return None
    visible = sample.getchannel("A").point(lambda alpha: 255 * (alpha >= 128))
    if not visible.getbbox():
        return [], 0.0
    return _colors(sample, visible), round(abs(sample.convert("L").entropy(visible)), 4)


def _colors(sample: Image.Image, visible: Image.Image) -> list[Color]:
    sample.putalpha(visible)
    reduced = sample.quantize(_SHADES, Image.Quantize.FASTOCTREE)
    palette, counts = reduced.getpalette() or [], reduced.histogram(visible)
    shades = zip(counts, zip(palette[::3], palette[1::3], palette[2::3], strict=True), strict=False)
    # Each shade joins the heaviest colour that it is close to, or starts a colour of its own.
    groups: Counter[tuple[int, int, int]] = Counter()
    for count, shade in sorted(shades, reverse=True):
        if count:
            groups[next((rgb for rgb in groups if dist(rgb, shade) < _CLOSE), shade)] += count
    return [
        Color(color=rgb, weight=weight)
        for rgb, count in groups.most_common(_COLORS)
        if (weight := round(count / groups.total(), 4)) >= _LEAST_WEIGHT
    ]
