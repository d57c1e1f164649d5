"""An image's main colours, and how busy it is."""

from PIL import Image

from unfurld.errors import Failure
from unfurld.records import Color
from unfurld.workers.images.decode import draft, in_srgb, opened, smooth

_SAMPLE_SIDE = 64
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
    clear = Image.new("RGBA", sample.size)
    sample.putalpha(255)
    # What cannot be seen is made one colour, which takes one place in the palette.
    places = _COLORS + (visible.getextrema() != (255, 255))
    reduced = Image.composite(sample, clear, visible).quantize(places, Image.Quantize.FASTOCTREE)
    palette, counts = reduced.getpalette("RGBA") or [], reduced.histogram(visible)
    total = sum(counts)
    colors = [
        Color(
            color=(palette[at * 4], palette[at * 4 + 1], palette[at * 4 + 2]),
            weight=round(count / total, 4),
        )
        for at, count in enumerate(counts)
        if count / total >= _LEAST_WEIGHT
    ]
    return sorted(colors, key=lambda color: -color.weight)[:_COLORS]
