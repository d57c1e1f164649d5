"""Finds an image's dominant colours and entropy from a small sample, which keeps the cost low."""

from math import dist

from PIL import Image

from unfurld.errors import Failure
from unfurld.records import Color
from unfurld.workers.images.decode import open_image, resamplable, set_draft_scale, to_srgb

_SAMPLE_SIDE = 64
_PALETTE_SIZE = 128  # With too small a palette, Pillow assigns the leftover pixels to entry 0.
_SIMILAR_DISTANCE = 48
_MAX_COLORS = 5
_MIN_WEIGHT = 0.01
_ALPHA_THRESHOLD = [0] * 128 + [255] * 128  # A pixel is visible if it is at least half opaque.


def analyse(data: bytes, max_pixels: int) -> tuple[list[Color], float] | None:
    """Return the colours, commonest first, and the entropy of brightness, from 0 to 8 bits."""
    try:
        with open_image(data, max_pixels) as image:
            set_draft_scale(image, data, (_SAMPLE_SIDE, _SAMPLE_SIDE))
            size = min(image.width, _SAMPLE_SIDE), min(image.height, _SAMPLE_SIDE)
            # Use nearest-neighbour sampling, because blending would invent colours along edges.
            sample = resamplable(image.resize(size, Image.Resampling.NEAREST))
            sample = to_srgb(sample, image.info.get("icc_profile")).convert("RGBA")
    except Failure:
        return None
    visible = sample.getchannel("A").point(_ALPHA_THRESHOLD)
    if not visible.getbbox():
        return [], 0.0
    return _dominant_colors(sample, visible), round(abs(sample.convert("L").entropy(visible)), 4)


def _dominant_colors(sample: Image.Image, visible: Image.Image) -> list[Color]:
    # Without alpha, Pillow quantises in half the time, and finds other but equally good shades.
    if visible.getextrema()[0]:
        sample = sample.convert("RGB")
    else:
        sample.putalpha(visible)
    reduced = sample.quantize(_PALETTE_SIZE, Image.Quantize.FASTOCTREE)
    palette, counts = reduced.getpalette() or [], reduced.histogram(visible)
    shades = zip(counts, zip(palette[::3], palette[1::3], palette[2::3], strict=True), strict=False)
    # Cluster greedily: each shade joins the commonest similar colour, or starts a new cluster.
    clusters: dict[tuple[int, int, int], int] = {}
    for count, shade in sorted(shades, reverse=True):
        if not count:
            break
        for rgb in clusters:
            if dist(rgb, shade) < _SIMILAR_DISTANCE:
                clusters[rgb] += count
                break
        else:
            clusters[shade] = count
    total = sum(counts)
    return [
        Color(color=rgb, weight=weight)
        for rgb in sorted(clusters, key=clusters.__getitem__, reverse=True)[:_MAX_COLORS]
        if (weight := round(clusters[rgb] / total, 4)) >= _MIN_WEIGHT
    ]
